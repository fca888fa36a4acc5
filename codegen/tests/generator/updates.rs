//! What happens when the registry changes: new things, to-dos, breaks and aliases.

use codegen::diff::Diff;
use codegen::surface::Surface;

use crate::support::Case;

/// What would break if nothing were kept.
fn breaks(old: &Case, new: &Case) -> Vec<String> {
    let [old, new] = [old, new].map(|case| Surface::of(&case.output().model));
    let stored = Surface::read("public.lock", old.write().as_bytes()).unwrap();
    stored
        .breaks(&new)
        .iter()
        .map(ToString::to_string)
        .collect()
}

fn diff(old: &Case, new: &Case) -> String {
    let old = old.output();
    Diff::between(&old, &new.try_after(&old).unwrap()).to_string()
}

pub fn with_new_extension() -> Case {
    Case::small()
        .add("types", "<type category='define'>typedef <type>cl_bitfield</type> <name>cl_shade_flags_new</name>;</type>")
        .add("types", "<type category='struct' name='cl_shade_new'><member><type>cl_shade_flags_new</type> <name>flags</name></member></type>")
        .add("values", "<enum name='CL_SHADE_SILK_NEW' bitpos='0'/><enum name='CL_SHADE_TORN_NEW' bitpos='1'/>")
        .add("values", "<enum name='CL_LAMP_SHADE_NEW' value='0x5000'/><enum name='CL_NO_SHADE_NEW' value='-9'/>")
        .add("commands", "<command><proto><type>cl_int</type> <name>clShadeNEW</name></proto><param>const <type>cl_shade_new</type>* <name>shade</name></param></command>")
        .add("extensions", "<extension name='cl_new_shade' revision='1.0.0' supported='opencl'>
            <require><type name='cl_shade_new'/><type name='cl_shade_flags_new'/><command name='clShadeNEW'/></require>
            <require comment='cl_shade_flags_new - bitfield'><enum name='CL_SHADE_SILK_NEW'/><enum name='CL_SHADE_TORN_NEW'/></require>
            <require comment='cl_lamp_info'><enum name='CL_LAMP_SHADE_NEW'/></require>
            <require comment='Error codes'><enum name='CL_NO_SHADE_NEW'/></require>
        </extension>")
}

#[test]
fn a_new_extension_comes_through_with_no_new_row() {
    let output = with_new_extension().output();
    output.assert_has(
        "cl-sys",
        &[
            "pub struct cl_shade_new",
            "pub unsafe fn clShadeNEW(&self, shade: *const cl_shade_new)",
            "pub const CL_SHADE_TORN_NEW: cl_shade_flags_new = 2;",
            "pub const NO_SHADE_NEW: Self = Self(-9);",
            "Self::ShadeNew",
        ],
    );
    output.assert_has(
        "cl",
        &[
            "SILK_NEW = CL_SHADE_SILK_NEW",
            "pub fn shade_new(&self) -> Result<Vec<u8>>",
        ],
    );
    output.assert_todo("the query `CL_LAMP_SHADE_NEW` has no result type");
    output.assert_todo("the error `CL_NO_SHADE_NEW` has no explanation");
    output.assert_todo("add `cl_shade_flags_new = \"CL_SHADE_\"` to [prefixes]");
    assert_eq!(breaks(&Case::small(), &with_new_extension()), [""; 0]);
}

#[test]
fn one_row_gives_a_new_query_a_struct_of_its_own() {
    let case = with_new_extension().row(
        "queries.toml",
        "results",
        "CL_LAMP_SHADE_NEW = 'cl_shade_new[]'",
    );
    let expected = [
        "-> Result<Vec<crate::info::ShadeNew>>",
        "pub flags: crate::flags::ShadeFlagsNew",
    ];
    case.output().assert_has("cl", &expected);
}

#[test]
fn what_the_generator_does_not_understand_is_a_to_do() {
    let output = Case::small()
        .edit("<command>", "<command threadsafe='no'>")
        .add(
            "values",
            "<range from='1'/><enum name='CL_STRAY' value='7'/>",
        )
        .add(
            "types",
            "<type category='define'>#define <name>CL_TEXT</name> \"text\"</type>",
        )
        .edit("<type name=\"cl_lamp\"/>", "<type name='cl_absent'/>")
        .row("types.toml", "constants", "CL_GONE = 'cl_uint'")
        .row("errors.toml", "codes", "CL_GONE = 'text'")
        .output();
    output.assert_todo("cl.xml:52: unknown attribute `threadsafe` of <command> is ignored");
    output.assert_todo("unknown element `range` in <enums>");
    output.assert_todo("nothing gives `CL_STRAY` a type");
    output.assert_todo("the macro `CL_TEXT` is left out");
    output.assert_todo("requires `cl_absent`, which is not defined");
    output.assert_todo("registry/types.toml:11: the row `CL_GONE` no longer applies");
    output.assert_todo("registry/errors.toml:3: the row `CL_GONE` no longer applies");
}

fn renamed() -> Case {
    Case::small()
        .edit("CL_LAMP_NAME", "CL_LAMP_TITLE")
        .edit("CL_INVALID_LAMP", "CL_BAD_LAMP")
        .edit("_FLAG_HOT", "_FLAG_WARM")
        .edit("cl_lamp_colour", "cl_lamp_hue")
        .edit("cl_lamp_info", "cl_lamp_query")
        .edit("clWatchLamps", "clObserveLamps")
        .edit("CL_LOW<", "CL_BOTTOM<")
        .edit("cl_bulb", "cl_globe")
}

#[test]
fn a_rename_breaks_every_rust_name_that_is_made_from_it() {
    let renamed = Case::small().edit("CL_LAMP_NAME", "CL_LAMP_TITLE");
    let expected = [
        "`cl::Lamp::name` vanishes",
        "`cl_sys::CL_LAMP_NAME` vanishes",
        "`cl_sys::info::LampInfo::Name` vanishes",
    ];
    assert_eq!(breaks(&Case::small(), &renamed), expected);
}

#[test]
fn one_row_keeps_a_renamed_item_as_a_deprecated_alias() {
    let rows =
        "CL_LAMP_NAME = 'CL_LAMP_TITLE'\nCL_INVALID_LAMP = 'CL_BAD_LAMP'\nCL_LOW = 'CL_BOTTOM'
        cl_bulb = 'cl_globe'
        CL_LAMP_FLAG_HOT = 'CL_LAMP_FLAG_WARM'\ncl_lamp_colour = 'cl_lamp_hue'
        cl_lamp_info = 'cl_lamp_query'\nclWatchLamps = 'clObserveLamps'";
    let aliased = renamed().row("names.toml", "aliases", rows);
    assert_eq!(breaks(&Case::small(), &aliased), [""; 0]);
    let output = aliased.after(&Case::small().output());
    assert_eq!(output.layers.kept, Default::default());
    output.assert_has(
        "cl-sys",
        &["#[deprecated(note = \"renamed to `CL_LAMP_TITLE`\")] pub const CL_LAMP_NAME"],
    );
    output.assert_has(
        "cl",
        &[
            "pub const HOT: Self = Self::WARM;",
            "pub type LampColour = LampHue;",
            "pub fn name(&self) -> Result<String>",
        ],
    );
    assert!(
        breaks(&aliased, &renamed())
            .contains(&"`cl_sys::Extensions::clWatchLamps` vanishes".into())
    );
}

#[test]
fn a_new_member_cannot_shift_a_released_prefix() {
    let with_newcomer = |case: &Case| {
        case.clone()
            .members("cl_lamp_colour", &["CL_COLOUR_DARK_RED"])
    };
    assert_eq!(
        breaks(&Case::small(), &with_newcomer(&Case::small())),
        [""; 0]
    );
    let unpinned = Case::small().edit_rules("names.toml", "cl_lamp_colour =", "#");
    let expected = [
        "`cl::enums::LampColour::BLUE` vanishes",
        "`cl::enums::LampColour::RED` vanishes",
    ];
    assert_eq!(breaks(&unpinned, &with_newcomer(&unpinned)), expected);
    let kept = with_newcomer(&unpinned).after(&unpinned.output());
    kept.assert_has(
        "cl",
        &[
            "RED = CL_COLOUR_LIGHT_RED",
            "COLOUR_DARK_RED = CL_COLOUR_DARK_RED",
        ],
    );
}

#[test]
fn only_what_the_compiler_or_the_driver_can_tell_apart_is_a_break() {
    let after = |from, to| breaks(&Case::small(), &Case::small().edit(from, to));
    assert_eq!(after("<name>lamps<", "<name>lights<"), [""; 0]);
    assert_eq!(
        after(
            "cl_ulong</type> <name>hours",
            "cl_bitfield</type> <name>hours"
        ),
        [""; 0]
    );
    assert_eq!(
        after("0.5f", "0.25f"),
        ["`cl_sys::CL_DIM` changes from `f32 = 0.5` to `f32 = 0.25`"]
    );
    assert_eq!(after("const char* text", "char* text").len(), 1);
    assert_eq!(after("cl_uint index;", "cl_ulong index;").len(), 1);
    let retyped = Case::small().edit_rules("queries.toml", "char[]", "char[] as words");
    assert_eq!(
        breaks(&Case::small(), &retyped),
        ["`cl::Lamp::name` changes from `-> String` to `-> Vec<String>`"]
    );
}

#[test]
fn the_diff_groups_changes_by_origin_and_says_what_is_kept() {
    assert_eq!(diff(&Case::small(), &Case::small()), "No changes.\n");
    let new = Case::small()
        .edit("0.9.1", "0.9.2")
        .edit("value=\"-1\"", "value='-2'")
        .edit("CL_DIM", "CL_DIMMED");
    let expected = "\
| Kind | Added | Removed | Changed |
|---|--:|--:|--:|
| Extension | 0 | 0 | 1 |
| Error | 0 | 0 | 1 |
| Constant | 1 | 1 | 0 |

No public name vanishes or changes.

### OpenCL 1.0

- changed error `CL_INVALID_LAMP`: value was `-1`, is `-2`
  - `CL_INVALID_LAMP` keeps its meaning, and the new form is `CL_INVALID_LAMP_V2`

### cl_acme_watch (experimental)

- changed extension `cl_acme_watch`: revision was `0.9.1`, is `0.9.2`

### In no version or extension

- added constant `CL_DIMMED`: `0.5`
- removed constant `CL_DIM`
  - `CL_DIM` stays, deprecated
";
    assert_eq!(diff(&Case::small(), &new), expected);
    let beta = with_new_extension().edit("revision='1.0.0'", "experimental='true'");
    let heading = "### cl_new_shade (experimental, behind the feature `beta`)";
    assert!(diff(&Case::small(), &beta).contains(heading));
}
