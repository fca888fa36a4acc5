//! A broken input, or its broken item, is refused with its file, line and cause.

use codegen::{Error, Result, limits, lock};

use crate::support::{Case, SMALL, generate};

#[track_caller]
fn assert_error<T>(result: Result<T>, file: &str, line: usize, cause: &str) {
    let Err(error) = result else {
        panic!("accepted, where {cause:?} was expected");
    };
    assert!(
        error.cause.contains(cause),
        "expected {cause:?} in: {error}"
    );
    assert_eq!(
        (error.file.as_str(), error.line),
        (file, Some(line as u32)),
        "{error}"
    );
}

/// Expects the item on the last line that holds `culprit` to be refused, with the file or alone.
#[track_caller]
fn assert_refused(case: &Case, culprit: &str, cause: &str) {
    let before = &case.xml[..case.xml.rfind(culprit).expect("the culprit")];
    let line = 1 + before.matches('\n').count();
    let Ok(output) = case.run() else {
        return assert_error(case.run(), "cl.xml", line, cause);
    };
    let is_it = |todo: &String| {
        todo.starts_with(&format!("cl.xml:{line}: "))
            && todo.contains(cause)
            && todo.ends_with("it is left out")
    };
    assert!(
        output.todos.iter().any(is_it),
        "{cause:?} in {:#?}",
        output.todos
    );
}

fn refusal(xml: &[u8]) -> Error {
    generate(xml, &Case::small().rules().unwrap())
        .err()
        .expect("a refusal")
}

fn with_value(value: &str) -> Case {
    Case::small().add("constants", &format!("<enum name='CL_X' value='{value}'/>"))
}

fn with_typedef(case: Case, ty: &str, name: &str) -> Case {
    case.add(
        "types",
        &format!("<type category='define'>typedef {ty} <name>{name}</name>;</type>"),
    )
}

#[test]
fn a_file_that_is_no_opencl_registry_is_told_what_it_is() {
    let vulkan = "<registry>\n<types><type>struct ANativeWindow;</type></types>\n<feature api='vulkan'/></registry>";
    for (text, line, cause) in [
        ("", 1, "empty"),
        ("\n \n", 3, "empty"),
        (
            "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8><p>Sign in",
            2,
            "web page",
        ),
        (
            "404: Not Found",
            1,
            "`404: Not Found` is outside any element",
        ),
        (
            "<?xml version='1.0'?>\n<xcb header='xproto'/>",
            2,
            "its root is `xcb`",
        ),
        (vulkan, 3, "it describes `vulkan`"),
        ("<registry/>", 1, "no <feature api=\"opencl\">"),
        ("\x1f\x08\x08\0\0\0", 1, "compressed"),
        (
            "<registry>\n<types>\n</enums>\n</registry>",
            3,
            "malformed XML",
        ),
        ("<registry/>\n<registry/>", 2, "more after the end"),
    ] {
        assert_error::<()>(Err(refusal(text.as_bytes())), "cl.xml", line, cause);
    }
}

#[test]
fn a_registry_cut_anywhere_is_said_to_be_cut_short() {
    let start = SMALL.find("<registry>").unwrap() + 1;
    for end in (start..SMALL.trim_end().len()).step_by(7) {
        let error = refusal(&SMALL.as_bytes()[..end]);
        assert!(
            error.cause.contains("cut short") && error.line.is_some(),
            "at {end}: {error}"
        );
    }
}

#[test]
fn an_unknown_name_is_refused_where_it_is_used() {
    let small = Case::small;
    assert_refused(
        &small().edit(
            "<type>cl_lamp</type> <name>lamp",
            "<type>cl_torch</type> <name>lamp",
        ),
        "cl_torch",
        "unknown type `cl_torch`",
    );
    assert_refused(
        &small().edit("cl_ulong</type> <name>hours", "cl_time</type> <name>hours"),
        "cl_time",
        "unknown type `cl_time`",
    );
    assert_refused(
        &small().edit("const char* text", "cl_text* text"),
        "cl_text",
        "unknown type `cl_text`",
    );
    assert_refused(
        &with_typedef(small(), "cl_nothing", "cl_x"),
        "cl_x",
        "unknown type `cl_nothing`",
    );
    assert_refused(&with_value("CL_Y + 1"), "CL_X", "unknown constant `CL_Y`");
    assert_refused(&with_value("(cl_y) 1"), "CL_X", "unknown type `cl_y`");
    assert_refused(
        &small().edit("<enum>CL_MAKER_SIZE", "<enum>CL_Y"),
        "CL_Y",
        "unknown constant `CL_Y`",
    );
}

#[test]
fn a_type_of_unknown_size_cannot_be_held_by_value() {
    let case = Case::small().edit("Window</type>*", "Window</type>");
    assert_refused(&case, "Window", "under [foreign]");
}

#[test]
fn a_duplicate_is_refused_only_if_it_differs() {
    let again = |value| {
        Case::small().add(
            "constants",
            &format!("<enum name='CL_MAKER_SIZE' value='{value}'/>"),
        )
    };
    assert_refused(
        &again("17"),
        "CL_MAKER_SIZE",
        "different value: 17 here, 16 on line 30",
    );
    assert_eq!(again("0x10").output().files, Case::small().output().files);
    assert_refused(
        &with_typedef(Case::small(), "int", "cl_lamp"),
        "typedef int",
        "duplicate `cl_lamp`",
    );
    assert_refused(
        &Case::small().edit("<name>notify<", "<name>lamps<"),
        "lamps</name>[]",
        "duplicate name `lamps`",
    );
    assert_refused(
        &Case::small().edit("<name>maker<", "<name>hours<"),
        "cl_ulong</type> <name>hours",
        "duplicate name `hours`",
    );
    assert_refused(
        &Case::small().add("extensions", "<extension name='cl_acme_watch'/>"),
        "cl_acme_watch",
        "duplicate",
    );
}

#[test]
fn a_cycle_is_spelled_out() {
    let constants = with_value("CL_Y").add("constants", "<enum name='CL_Y' value='1 + CL_X'/>");
    assert_refused(
        &constants,
        "name='CL_X'",
        "cycle of definitions: CL_X -> CL_Y -> CL_X",
    );
    let typedefs = with_typedef(with_typedef(Case::small(), "cl_b*", "cl_a"), "cl_a", "cl_b");
    assert_refused(&typedefs, "<name>cl_a<", "cl_a -> cl_b -> cl_a");
    let holds_itself =
        Case::small().edit("cl_ulong</type> <name>hours", "cl_bulb</type> <name>hours");
    assert_refused(&holds_itself, "<name>hours", "cl_bulb -> cl_bulb");
    let points_at_itself = holds_itself.edit("cl_bulb</type>", "cl_bulb</type>*");
    points_at_itself
        .output()
        .assert_has("cl-sys", &["pub hours: *mut cl_bulb"]);
}

#[test]
fn a_value_that_loses_bits_is_refused() {
    for value in [
        "0x10000000000000000",
        "1 &lt;&lt; 64",
        "2 &lt;&lt; 63",
        "(cl_uint) 0x100000000",
        "(cl_int) 0x80000000",
        "0xFFFFFFFFFFFFFFFF * 0xFFFFFFFFFFFFFFFF",
    ] {
        assert_refused(&with_value(value), "CL_X", "overflows");
    }
    assert_refused(&with_value("1 / (2 - 2)"), "CL_X", "division by zero");
    assert_refused(
        &Case::small().edit("\"40\"", "\"64\""),
        "\"64\"",
        "overflows",
    );
    assert_refused(
        &Case::small().edit("0x1001", "0x100000000"),
        "0x100000000",
        "overflows `cl_lamp_info` (32 bits)",
    );
    assert_refused(
        &Case::small().edit("\"16\"", "\"0x7FFFFFFFFFFFFFFF\""),
        "cl_bulb",
        "overflows",
    );
}

#[test]
fn text_that_would_become_other_code_is_refused() {
    let named =
        |name: &str| Case::small().add("constants", &format!("<enum name='{name}' value='1'/>"));
    assert_refused(
        &named("X: u8 = 0; fn main() {} const Y"),
        "fn main",
        "not a C identifier",
    );
    assert_refused(&named("None"), "None", "reserved");
    assert_refused(&named("lamp"), "'lamp'", "capital letter");
    assert_refused(
        &with_typedef(Case::small(), "int", "usize"),
        "usize",
        "reserved",
    );
    assert_refused(&with_value("1; fn main() {}"), "CL_X", "expected the end");
    assert_refused(&with_value("include!(\"x\")"), "CL_X", "unexpected text");
    assert_refused(
        &Case::small().edit("</name>[]", "</name>, int more"),
        "int more",
        "several parameters",
    );
    assert_refused(
        &Case::small().edit("cl_acme_watch", "cl_../../x"),
        "cl_..",
        "not a C identifier",
    );
    let entity = Case::small().edit(
        "<registry>",
        "<!DOCTYPE r [<!ENTITY e SYSTEM 'other.xml'>]><registry>",
    );
    assert_refused(&entity.edit("Café", "&e;"), "&e;", "unknown entity `e`");
}

#[test]
fn inputs_past_a_limit_are_refused() {
    let many = 100_000;
    assert_refused(
        &Case::small().add("types", &"<a>".repeat(many)),
        "<a>",
        "limit of 32",
    );
    assert_refused(
        &with_value(&("(".repeat(40) + "1" + &")".repeat(40))),
        "CL_X",
        "limit of 32",
    );
    assert_refused(&with_value(&("-".repeat(40) + "1")), "CL_X", "limit of 32");
    assert_refused(
        &with_value(&("1+".repeat(many) + "1")),
        "CL_X",
        "limit of 512 tokens",
    );
    assert_refused(&with_value(&"A".repeat(many)), "CL_X", "limit of 255");
    assert_refused(
        &with_typedef(Case::small(), &format!("int{}", "*".repeat(many)), "cl_x"),
        "cl_x",
        "limit of 32",
    );
    let callbacks = "void (*)(".repeat(many) + &")".repeat(many);
    assert_refused(
        &Case::small().edit("const char* text", &callbacks),
        "notify",
        "limit of 32",
    );
    let attributes: String = (0..many).map(|n| format!(" a{n}=''")).collect();
    assert_refused(
        &Case::small().add("types", &format!("<type{attributes}/>")),
        "a0=",
        "limit of 64",
    );
    let large = refusal(&vec![b' '; limits::FILE_BYTES as usize + 1]);
    assert_eq!(large.to_string(), "cl.xml: larger than the limit of 32 MiB");
}

#[test]
fn a_long_chain_of_constants_does_not_exhaust_the_stack() {
    let chain: String = (0..5000)
        .map(|n| format!("<enum name='CL_C{n}' value='CL_C{} + 1'/>", n + 1))
        .collect();
    let case = Case::small()
        .add("constants", &chain)
        .add("constants", "<enum name='CL_C5000' value='CL_C0'/>");
    assert_refused(&case, "name='CL_C0'", "cycle");
}

#[test]
fn a_damaged_lock_is_refused() {
    let good = lock::write(&Case::small().output().layers);
    let lines = good.lines().count();
    for (text, line, cause) in [
        (String::new(), 1, "not a lock"),
        (
            good.replace("format 1", "format 2"),
            2,
            "reads format 1, not `2`",
        ),
        (good.replace("\nend\n", "\n"), lines - 1, "cut short"),
        (
            good.replace("\nend\n", "\n<<<<<<< ours\nend\n"),
            lines,
            "merge conflict",
        ),
        (
            good.replace("\nend\n", "\nconstant CL_DIM 2\nend\n"),
            lines,
            "duplicate",
        ),
        (
            good.replace("\nend\n", "\nconstant CL_X 1 @ colour=red\nend\n"),
            lines,
            "unknown note `colour`",
        ),
        (
            good.replace("\nend\n", "\nrequire nobody CL_DIM\nend\n"),
            lines,
            "unknown provider",
        ),
    ] {
        assert_error(
            lock::read("api.lock", text.as_bytes()),
            "api.lock",
            line,
            cause,
        );
    }
}

#[test]
fn a_slip_in_the_rules_is_refused_at_its_row() {
    for (file, from, to, line, cause) in [
        (
            "types.toml",
            "format = 1",
            "format = 2\nnew = 1",
            1,
            "reads format 1, not 2",
        ),
        ("types.toml", "format = 1", "", 1, "format"),
        ("types.toml", "[sets]", "[set]", 6, "unknown field `set`"),
        ("queries.toml", "char[]", "char[", 3, "expected a value"),
        (
            "getters.toml",
            "impl crate::Lamp",
            "crate::Lamp",
            6,
            "the head of an `impl`",
        ),
    ] {
        let case = Case::small().edit_rules(file, from, to);
        assert_error(case.run(), &format!("registry/{file}"), line, cause);
    }
}
