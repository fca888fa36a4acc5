//! What the macros make a compile error. In each fixture, a line that must fail ends in `//~ text`,
//! where the text is part of the error; every other line must compile without a warning.

use crate::scratch::Crate;

pub fn check(name: &str, fixture: &str) {
    let user = Crate::new(name);
    user.write("src/lib.rs", fixture);
    user.write("good.cl", include_str!("fixtures/good.cl"));
    user.write("bad.cl", include_str!("fixtures/bad.cl"));
    let complaints = user.complaints();
    for (line, text) in (1..).zip(fixture.lines()) {
        let said = String::from_iter(
            complaints
                .iter()
                .filter(|found| found.line == line)
                .map(|found| &*found.rendered),
        );
        match text.split_once("//~ ") {
            // The compiler quotes the line, marker and all.
            Some((_, expected)) => assert!(
                said.replace(&format!("//~ {expected}"), "")
                    .contains(expected),
                "line {line}: {text}\n{said}"
            ),
            None => assert!(said.is_empty(), "line {line} should compile:\n{said}"),
        }
    }
}

#[test]
fn a_wrong_argument_does_not_compile() {
    check("arguments", include_str!("fixtures/arguments.rs"));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line_and_a_remedy() {
    check("sources", include_str!("fixtures/sources.rs"));
}

#[test]
fn a_struct_that_the_device_would_see_differently_does_not_compile() {
    check("structs", include_str!("fixtures/structs.rs"));
}
