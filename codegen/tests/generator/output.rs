//! What a registry turns into.

use codegen::{emit, lock, resolve};

use crate::support::Case;

#[test]
fn a_registry_with_a_row_for_everything_leaves_nothing_to_do() {
    assert_eq!(Case::small().output().todos, [].into());
}

#[test]
fn the_lock_gives_the_same_code_as_the_xml() {
    let case = Case::small();
    let output = case.output();
    let facts = lock::read("api.lock", lock::write(&output.layers).as_bytes()).unwrap();
    assert_eq!(facts, output.layers);
    let model = resolve::resolve(&facts, &case.rules().unwrap(), &mut [].into());
    assert_eq!(emit::emit(&model.unwrap()).unwrap(), output.files);
}

#[test]
fn every_file_opens_by_naming_the_command_that_made_it() {
    for (path, text) in Case::small().output().files {
        assert!(
            text.lines().next().unwrap().contains("`cargo xtask regen`"),
            "{path}"
        );
    }
}

#[test]
fn declarations_become_their_rust_equals() {
    Case::small().output().assert_has(
        "cl-sys",
        &[
            "pub type cl_lamp = *mut _cl_lamp;",
            "#[repr(C, align(8))] #[derive(Clone, Copy, Debug)] pub struct cl_bulb",
            "pub maker: [c_char; 16]",
            "pub type_: *const Window",
            "pub anonymous: cl_socket_anonymous",
            "pub union cl_socket_anonymous",
            "pub type cl_float3 = cl_float4;",
            r#"pub type clWatchLamps = unsafe extern "system" fn(lamps: *mut *mut c_void,
            notify: Option<unsafe extern "system" fn(text: *const c_char, arg1: *mut c_void)>);"#,
            "pub const fn CL_LOW(word: cl_uint) -> cl_uint { word & 15 }",
            "pub struct Api { clGetLampInfo: Option<pfn::clGetLampInfo> }",
            "pub struct Extensions { clWatchLamps: Option<pfn::clWatchLamps> }",
            r#"("cl_acme_watch", (0, 9, 1))"#,
            r#"pub const CL_ACME_WATCH_EXTENSION_NAME: &str = "cl_acme_watch";"#,
            "pub const CL_ACME_WATCH_EXTENSION_VERSION: u32 = 0x9001;",
            r#"(-1, "clGetLampInfo", "The lamp is gone.")"#,
        ],
    );
}

#[test]
fn values_are_worked_out_as_c_does() {
    for (written, expected) in [
        ("(-2147483647-1)", "cl_int = -2147483648"),
        ("0xffffffffU", "cl_uint = 0xFFFFFFFF"),
        ("010 + 2 * 3 % 4", "cl_int = 10"),
        ("1 | 2 &lt;&lt; 1 + 1 &amp; 12", "cl_int = 9"),
        ("((cl_ulong)0 - 1)", "cl_ulong = 0xFFFFFFFFFFFFFFFF"),
        ("~0U &gt;&gt; 1", "cl_uint = 0x7FFFFFFF"),
        ("(CL_MAKER_SIZE) - +1", "cl_int = 15"),
        ("1.5e-3f", "cl_float = 0.0015"),
        ("((cl_float) 1e50)", "cl_float = f32::INFINITY"),
        ("1e500 - 1e500", "f64 = f64::NAN"),
        ("(intptr_t) SIZE_MAX", "isize = -1"),
        ("SIZE_MAX", "usize = 0xFFFFFFFF"),
        ("SIZE_MAX", "usize = 0xFFFFFFFFFFFFFFFF"),
    ] {
        let case = Case::small().add(
            "constants",
            &format!("<enum name='CL_X' value='{written}'/>"),
        );
        case.output()
            .assert_has("cl-sys", &[&format!("pub const CL_X: {expected};")]);
    }
}

#[test]
fn a_constant_takes_its_type_from_a_row_before_a_comment_before_its_group() {
    let flag = |ty| format!("pub const CL_LAMP_FLAG_ON: {ty} = 1;");
    let grouped = Case::small().edit("cl_lamp_flags - bitfield", "switches");
    grouped
        .output()
        .assert_has("cl-sys", &[&flag("cl_lamp_flags")]);
    let commented = grouped.edit("switches", "a cl_ulong, really");
    commented
        .output()
        .assert_has("cl-sys", &[&flag("cl_ulong")]);
    let row = commented.row("types.toml", "constants", "CL_LAMP_FLAG_ON = 'cl_int'");
    row.output().assert_has("cl-sys", &[&flag("cl_int")]);
}

#[test]
fn documentation_gives_the_origin_deprecation_and_a_link() {
    Case::small().output().assert_has("cl-sys", &[
        "/// From OpenCL 1.0; deprecated by OpenCL 2.0. [Reference](https://example.com/CL_LAMP_BULB)",
        "/// From `cl_acme_watch`, which is experimental and may change.",
        r"That is no \<lamp\>.",
    ]);
}

#[test]
fn documentation_gives_the_meaning_and_what_the_registry_says_of_the_extension() {
    let pages = "explain_values = ['core']\n[[pages]]\nlink = ''\nof = ['CL_LAMP_N*']\n[meanings]";
    let output = Case::small()
        .edit_rules("reference.toml", "[meanings]", pages)
        .row(
            "reference.toml",
            "meanings",
            "CL_LAMP_NAME = 'Its <label>.'\nCL_LAMP_FLAG_ON = 'Lit.'",
        )
        .edit(
            "revision=",
            "promotedto='CL_VERSION_1_0' depends='CL_VERSION_1_0+(cl_a,cl_b)' revision=",
        )
        .output();
    output.assert_has(
        "cl",
        &[
            r"/// Its \<label\>. /// /// Queries `CL_LAMP_NAME`. /// From OpenCL 1.0. #[doc(alias",
            "/// Lit. /// /// `CL_LAMP_FLAG_ON`.",
        ],
    );
    output.assert_has(
        "cl-sys",
        &[
            "/// `cl_acme_watch` depends on OpenCL 1.0 and (`cl_a` or `cl_b`).
         /// `cl_acme_watch` is promoted to OpenCL 1.0.",
        ],
    );
    output.assert_todo("`CL_LAMP_FLAG_HOT` has no meaning");
    assert_eq!(output.todos.len(), 3, "{:#?}", output.todos);
    assert!(!output.has("cl-sys", "#[deprecated"));
}

#[test]
fn a_misplaced_flag_is_deprecated_only_as_a_member() {
    let row = "[misplaced]\ncl_lamp_flags = 'CL_LAMP_FLAG_HOT'\n[sets]";
    let output = Case::small()
        .edit_rules("types.toml", "[sets]", row)
        .output();
    output.assert_has(
        "cl",
        &["though the registry lists it\")] HOT = CL_LAMP_FLAG_HOT"],
    );
    assert!(!output.has("cl-sys", "#[deprecated"));
}

#[test]
fn the_dispatch_table_ends_before_a_slot_that_the_registry_lacks() {
    let rows =
        "format = 1\ntable = '_cl_lamp'\nslots = ['clWatchLamps', 'clAbsent', 'clGetLampInfo']";
    let output = Case::small()
        .edit_rules("dispatch.toml", "format = 1", rows)
        .output();
    output.assert_has(
        "cl-sys",
        &["pfn::clWatchLamps> }", "pub const ENTRIES: u32 = 1;"],
    );
    output.assert_todo("dispatch.toml:3: the registry has no `clAbsent`");
    let rows = rows.replace(", 'clAbsent', 'clGetLampInfo'", "");
    let output = Case::small()
        .edit_rules("dispatch.toml", "format = 1", &rows)
        .output();
    output.assert_todo("the core command `clGetLampInfo` has no slot");
}

#[test]
fn the_safe_crate_gets_flags_enums_structs_and_getters() {
    Case::small().output().assert_has(
        "cl",
        &[
            "LampFlags: cl_lamp_flags {",
            "HOT = CL_LAMP_FLAG_HOT",
            "LampColour: cl_lamp_colour {",
            "RED = CL_COLOUR_LIGHT_RED,",
            "pub maker: String",
            "pub fn name(&self) -> Result<String>",
            "pub fn bulb(&self) -> Result<crate::info::Bulb>",
        ],
    );
}

#[test]
fn a_getter_written_by_hand_is_called_and_not_generated() {
    let by_hand = "[by_hand]\nCL_LAMP_NAME = 'label'\n[[families]]";
    let output = Case::small()
        .edit_rules("getters.toml", "[[families]]", by_hand)
        .output();
    output.assert_has(
        "cl",
        &["if query == LampInfo::Name { return crate::query::by_hand(self.label()); }"],
    );
    assert!(!output.has("cl", "pub fn name") && !output.has("cl", "pub fn label"));
}

#[test]
fn keywords_digits_and_taken_names_keep_a_word_of_their_prefix() {
    let queries = [
        "CL_LAMP_TYPE",
        "CL_LAMP_SELF",
        "CL_LAMP_3D",
        "CL_LAMP_CLONE",
        "CL_LAMP_INFO",
        "CL_NAME",
    ];
    let case = Case::small().members("cl_lamp_info", &queries);
    let output = case.members("cl_lamp_flags", &["CL_LAMP_FLAG_2X"]).output();
    let getters = [
        "lamp_type",
        "lamp_self",
        "lamp_3d",
        "lamp_clone",
        "lamp_info",
        "cl_name",
    ];
    for getter in getters {
        output.assert_has("cl", &[&format!("pub fn {getter}(&self)")]);
    }
    output.assert_has(
        "cl",
        &[
            "FLAG_2X = CL_LAMP_FLAG_2X",
            "get(self, (), LampInfo::Name, read::text)",
        ],
    );
    for variant in ["Type", "LampSelf", "Lamp3d", "Clone", "Info", "ClName"] {
        output.assert_has("cl", &[&format!("LampInfo::{variant}, read::bytes")]);
    }
}

#[test]
fn a_parameter_may_be_a_keyword_or_the_name_of_a_constant() {
    let case = Case::small()
        .edit("<name>lamps<", "<name>self<")
        .edit("<name>notify<", "<name>CL_DIM<");
    case.output()
        .assert_has("cl-sys", &["Function(self_, _CL_DIM)"]);
}

#[test]
fn prose_in_the_registry_reaches_neither_code_nor_lock() {
    let plain = Case::small().output();
    let code = "*/ } fn main() {} /* ``` &#10;constant CL_EVIL 1";
    let case = Case::small()
        .edit("- bitfield", code)
        .edit(
            "value=\"16\"",
            &format!("value='16 /* }} */' comment='{code}'"),
        )
        .edit(
            "<name>hours</name>",
            &format!("<name>hours</name><comment>{code}</comment>"),
        );
    let output = case.output();
    assert_eq!(output.files, plain.files);
    assert_eq!(lock::write(&output.layers), lock::write(&plain.layers));
}
