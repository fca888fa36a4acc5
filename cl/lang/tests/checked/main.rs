//! The checker with no driver. `tests/drivers/checked` runs what it prints.

mod forms;
mod fuzz;
mod limits;
mod refusals;

use cl_lang::Problem;
use cl_lang::checked::{Dialect, Form, Module, Unit};
use cl_lang::source::{Inputs, Piece, SourceMap};

fn assemble(source: &str) -> Option<SourceMap> {
    let mut inputs = Inputs::default();
    inputs.pieces.push(Piece::Text {
        name: None,
        text: source.into(),
    });
    Some(inputs.assemble().ok()?.map)
}

fn read(map: &SourceMap) -> Module {
    let dialect = Dialect {
        address_bits: 64,
        has_double_literals: true,
        has_late_types: false,
    };
    let unit = Unit {
        map,
        dialect,
        macros: &[],
        answers: None,
    };
    Module::read(&[unit]).ok().unwrap()
}

/// The checked form of the kernel `k`.
fn form(source: &str) -> Result<Form, Problem> {
    read(&assemble(source).unwrap()).form("k")
}

/// `k` with this body, after `ahead`.
fn kernel(ahead: &str, body: &str) -> String {
    format!(
        "{ahead}\nkernel void k(global int *x, global const int *in, local int *l, int n) {{\n{body}\n}}"
    )
}

#[track_caller]
fn assert_refused(source: &str, reason: &str) {
    let start = String::from_iter(source.chars().take(300));
    let problem = form(source)
        .err()
        .unwrap_or_else(|| panic!("accepted: {start}"));
    assert!(
        problem.message.contains(reason),
        "{start}\n{}",
        problem.message
    );
}
