//! Emits the list of signatures from which the tests' shim driver forwards every command.

use quote::quote;

use super::source::Module;
use super::tokens::{parameters, rust_type};
use crate::model::{Command, Model};

pub fn emit(model: &Model) -> Module {
    let mut root = Module::new("Every command, with the core version that brings it.");
    root.push(quote! {
        use core::ffi::{c_char, c_void};
        use cl_sys::*;
    });
    let is_plain = |command: &&Command| !command.origin.beta && command.name == command.symbol;
    let rows: String = model.commands.iter().filter(is_plain).map(row).collect();
    root.push_text(format!("crate::call::forward! {{\n{rows}}}\n"));
    root
}

/// As in a real loader, only core commands are exported; the others are found per platform.
fn row(command: &Command) -> String {
    let (names, types) = parameters(&command.signature);
    let params = names
        .iter()
        .zip(types)
        .map(|(name, ty)| format!("{name}: {ty}"));
    let params = params.collect::<Vec<_>>().join(", ");
    let result = match &command.signature.result {
        result if result.is_void() => quote!(()),
        result => rust_type(result),
    };
    let (export, since) = match command.origin.core {
        Some(version) => (
            "#[unsafe(no_mangle)] ",
            format!("Some(({}, {}))", version.0, version.1),
        ),
        None => ("", "None".into()),
    };
    let row = format!(
        "    {export}fn {}({params}) -> {result} = {since};\n",
        command.name
    );
    // Tokens print with a space between each two.
    [
        ("* ", "*"),
        (" :", ":"),
        (" ,", ","),
        (" < ", "<"),
        (" >", ">"),
        ("fn (", "fn("),
    ]
    .iter()
    .fold(row, |row, (spaced, tight)| row.replace(spaced, tight))
}
