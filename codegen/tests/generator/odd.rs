//! One odd item never stops the rest, unless the core needs it.

use crate::support::{Case, assert_fails};

fn with_command(param: &str) -> Case {
    let command =
        format!("<command><proto>void <name>clOdd</name></proto><param>{param}</param></command>");
    Case::small().add("commands", &command)
}

#[test]
fn a_placeholder_is_left_out() {
    let output = Case::small()
        .add("values", "<enum value='0x1292' name='Reserved for later'/>")
        .output();
    output.assert_todo("cl.xml:47: `Reserved for later` is not a C identifier");
    assert!(output.files == Case::small().output().files);
}

#[test]
fn a_condition_inside_a_member_is_read_if_it_cannot_change_the_layout() {
    let with = |text| {
        Case::small().edit(
            "<member>union",
            &format!("<member>\n#ifdef __GNUC__\n{text}\n#endif\nunion"),
        )
    };
    assert!(with("__extension__ /* why */").output().files == Case::small().output().files);
    let output = with("int more;").output();
    output.assert_todo("a member depends on the preprocessor; it is left out");
    assert!(!output.has("cl-sys", "cl_socket"));
}

#[test]
fn an_undeclared_type_of_another_api_can_be_pointed_to() {
    let output = with_command("const <type>Surface</type>* <name>surface</name>").output();
    output.assert_has("cl-sys", &["pub struct Surface", "surface: *const Surface"]);
    output.assert_todo("the foreign type `Surface` has no row");
}

#[test]
fn an_item_that_makes_no_sense_takes_only_its_users_with_it() {
    let case = with_command("cl_odd* odd").add(
        "types",
        "<type>typedef cl_absent <name>cl_odd</name>;</type>",
    );
    let output = case.output();
    output.assert_todo("in `cl_odd`: unknown type `cl_absent`; it is left out");
    output.assert_todo("`clOdd` needs `cl_odd`; it is left out");
    assert!(output.files == Case::small().output().files);
    let core = case.edit(
        "<command name=\"clGetLampInfo\"/>",
        "<command name='clOdd'/>",
    );
    assert_fails(core.run(), "cl.xml:27: ", "unknown type `cl_absent`");
}

#[test]
fn a_core_item_that_cannot_be_read_is_refused() {
    assert_fails(
        Case::small().edit("0x1000", "0x1000 +").run(),
        "cl.xml:43: ",
        "in `CL_LAMP_NAME`",
    );
}

#[test]
fn a_released_item_that_can_no_longer_be_read_stays() {
    for (from, to) in [
        ("const char* text", "cl_text* text"),
        ("const char* text", "? text"),
    ] {
        let new = Case::small().edit(from, to).after(&Case::small().output());
        new.assert_has("cl-sys", &["fn(text: *const c_char"]);
        new.assert_todo("it is left out");
    }
}

#[test]
fn too_many_odd_items_are_refused() {
    let odd = (0..60).map(|n| format!("<enum name='CL_X{n}' value='CL_Y'/>"));
    let case = Case::small().add("constants", &odd.collect::<String>());
    assert_fails(case.run(), "cl.xml: ", "limit of 50");
}
