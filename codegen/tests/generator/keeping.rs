//! An update never breaks a user: what is dropped stays, and what changes gets a second name.

use crate::support::{Case, Output};
use crate::updates::with_new_extension;

const DROPPED: &str = "#[deprecated(note = \"dropped from the registry in v2\")]";

fn unnamed(output: &Output) -> Vec<&str> {
    output.unnamed.keys().map(String::as_str).collect()
}

fn with_shades() -> Case {
    with_new_extension().row(
        "queries.toml",
        "results",
        "CL_LAMP_SHADE_NEW = 'cl_shade_new[]'",
    )
}

#[test]
fn a_dropped_extension_stays_deprecated_with_or_without_its_rows_until_it_returns() {
    let old = with_shades().output();
    let with_row = Case::small().row(
        "queries.toml",
        "results",
        "CL_LAMP_SHADE_NEW = 'cl_shade_new[]'",
    );
    let dropped = with_row.after(&old);
    for output in [&dropped, &Case::small().after(&dropped)] {
        assert_eq!(unnamed(output), [""; 0]);
        for (package, item) in [
            (
                "cl-sys",
                "pub const CL_SHADE_TORN_NEW: cl_shade_flags_new = 2;",
            ),
            ("cl-sys", "pub const CL_NEW_SHADE_EXTENSION_NAME"),
            ("cl-sys", "pub const NO_SHADE_NEW: Self"),
            ("cl-sys", "#[inline] pub unsafe fn clShadeNEW("),
            ("cl-sys", "pub type cl_shade_flags_new"),
            ("cl-sys", "ShadeNew }"),
            ("cl", "SILK_NEW = CL_SHADE_SILK_NEW"),
            (
                "cl",
                "#[doc(alias = \"CL_LAMP_SHADE_NEW\")] #[inline] #[track_caller]
              pub fn shade_new(&self) -> Result<Vec<crate::info::ShadeNew>>",
            ),
        ] {
            output.assert_has(package, &[&format!("{DROPPED} {item}")]);
        }
    }
    assert!(with_shades().after(&dropped).files == old.files);
}

#[test]
fn a_constant_that_only_leaves_its_set_keeps_its_place_there() {
    let old = Case::small().output();
    for listed in [
        "",
        "</require><require comment='cl_uint'><enum name='CL_LAMP_NAME'/>",
    ] {
        let new = Case::small()
            .edit("<enum name=\"CL_LAMP_NAME\"/>", listed)
            .after(&old);
        let note = "dropped from the values of `cl_lamp_info` in v2\")]";
        new.assert_has("cl", &[&format!("{note} #[doc(alias = \"CL_LAMP_NAME\")]")]);
        new.assert_has("cl-sys", &["CL_LAMP_NAME) pub const CL_LAMP_NAME"]);
        assert_eq!(unnamed(&new), [""; 0]);
    }
}

#[test]
fn a_changed_command_keeps_its_name_and_each_new_form_gets_its_own() {
    let second = Case::small().edit("const char* text", "int code");
    let guessed = second.after(&Case::small().output());
    assert_eq!(unnamed(&guessed), ["clWatchLamps_v2"]);
    let named = second.row("names.toml", "changed", "clWatchCodes = 'clWatchLamps'");
    let output = named.after(&Case::small().output());
    assert!(
        unnamed(&output).is_empty() && output.todos.is_empty(),
        "{:?}",
        output.todos
    );
    let third = named.edit("int code", "float level").after(&output);
    assert_eq!(unnamed(&third), ["clWatchLamps_v2"]);
    for (name, first) in [
        ("clWatchLamps", "text: *const c_char"),
        ("clWatchCodes", "code: i32"),
        ("clWatchLamps_v2", "level: f32"),
    ] {
        third.assert_has("cl-sys", &[
            &format!("{name}: transmute(find(c\"clWatchLamps\"))"),
            &format!("fn {name}(&self, lamps: *mut *mut c_void, notify: Option<unsafe extern \"system\" fn({first}"),
        ]);
    }
    assert!(!third.has("cl-sys", "#[deprecated"));
}

#[test]
fn a_changed_type_gives_new_forms_to_all_that_shows_it_and_to_nothing_else() {
    let old = with_shades().output();
    let grown = with_shades().edit(
        "flags</name></member>",
        "flags</name></member><member>int more</member>",
    );
    let second = grown.after(&old);
    assert_eq!(
        unnamed(&second),
        ["CL_LAMP_SHADE_NEW_V2", "clShadeNEW_v2", "cl_shade_new_v2"]
    );
    grown
        .edit("int more", "float more")
        .after(&second)
        .assert_has(
            "cl",
            &[
                "fn shade_new(&self) -> Result<Vec<crate::info::ShadeNew>>",
                "fn shade_new_v2(&self) -> Result<Vec<crate::info::ShadeNewV2>>",
                "fn shade_new_v3(&self) -> Result<Vec<crate::info::ShadeNewV3>>",
            ],
        );
}

#[test]
fn a_query_gets_another_type_only_as_a_new_form() {
    let old = Case::small().output();
    let edited = Case::small().edit_rules("queries.toml", "char[]", "char[] as words");
    let (broken, row) = &edited.try_after(&old).unwrap().breaks[0].clone();
    assert_eq!(broken.path, "cl::Lamp::name");
    assert!(
        row.as_ref()
            .unwrap()
            .to_string()
            .starts_with("registry/queries.toml:3: ")
    );
    let second = Case::small()
        .row("names.toml", "changed", "CL_LAMP_NAME_V2 = 'CL_LAMP_NAME'")
        .row(
            "queries.toml",
            "results",
            "CL_LAMP_NAME_V2 = 'char[] as words'",
        );
    second.after(&old).assert_has(
        "cl",
        &[
            "fn name(&self) -> Result<String>",
            "fn name_v2(&self) -> Result<Vec<String>>",
        ],
    );
}

#[test]
fn a_newcomer_does_not_take_a_released_short_name() {
    let first = Case::small().members("cl_lamp_info", &["CL_SIZE"]);
    let both = first
        .clone()
        .edit(
            "<!-- more values -->",
            "<enum name='CL_LAMP_SIZE' value='77'/>",
        )
        .edit(
            "<enum name='CL_SIZE'/>",
            "<enum name='CL_SIZE'/><enum name='CL_LAMP_SIZE'/>",
        );
    let getter =
        |constant, name| format!("\"{constant}\")] #[inline] #[track_caller] pub fn {name}(");
    both.output()
        .assert_has("cl", &[&getter("CL_LAMP_SIZE", "size")]);
    let updated = both.after(&first.output());
    updated.assert_has(
        "cl",
        &[
            &getter("CL_SIZE", "size"),
            &getter("CL_LAMP_SIZE", "lamp_size"),
        ],
    );
}

#[test]
fn a_new_experimental_extension_is_outside_the_promise_until_it_is_final() {
    let old = Case::small().output();
    let experimental = with_shades().edit("revision='1.0.0'", "experimental='true'");
    let beta = experimental.after(&old);
    assert_eq!(beta.surface.write(), old.surface.write());
    beta.assert_has(
        "cl-sys",
        &["#[cfg(feature = \"beta\")] pub type clShadeNEW"],
    );
    // The one that was released stays visible.
    assert_eq!(
        Vec::from_iter(&beta.layers.history.beta_providers),
        ["cl_new_shade"]
    );

    let changed = experimental.clone().edit("0x5000", "0x5001").after(&beta);
    assert_eq!(unnamed(&changed), [""; 0]);
    assert!(Case::small().after(&changed).files == old.files);
    let listed = experimental.edit_rules(
        "names.toml",
        "[aliases]",
        "visible = ['cl_new_shade']\n[aliases]",
    );
    for visible in [with_shades(), listed] {
        assert!(!visible.after(&changed).has("cl-sys", "beta"));
    }
}

#[test]
fn what_a_visible_item_needs_is_visible() {
    let experimental = with_shades()
        .edit("revision='1.0.0'", "experimental='true'")
        .members("cl_shade_flags_new", &["CL_SHADE_WET"]);
    let beta = experimental
        .after(&Case::small().output())
        .update
        .layers
        .history
        .beta;
    assert!(
        beta.contains("cl_shade_new") && !beta.contains("cl_shade_flags_new"),
        "{beta:?}"
    );
}
