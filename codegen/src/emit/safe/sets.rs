//! Emits bitfields and enumerations, as calls of the macros in `cl/src/device/query/sets.rs`.

use quote::quote;

use crate::emit::source::Module;
use crate::emit::tokens::{aliases, gate, ident, item_text};
use crate::model::{Model, Origin, Set};

pub fn flags(model: &Model) -> Module {
    let summary = "A set of flags for each bitfield. Bits that the registry lacks are kept.";
    module(model, true, "flags", summary)
}

pub fn enums(model: &Model) -> Module {
    let summary = "A type for each enumeration. They are open: a driver may give any other value.";
    module(model, false, "open_enum", summary)
}

fn module(model: &Model, flags: bool, macro_name: &str, summary: &str) -> Module {
    let mut module = Module::new(summary);
    for set in model.sets.iter().filter(|set| set.flags == flags) {
        module.push_text(definition(set, macro_name));
        let name = ident(&set.name);
        module.push(aliases(
            &set.former,
            &set.name,
            &set.origin,
            |old| quote!(pub type #old = #name;),
        ));
        for member in set
            .members
            .iter()
            .filter(|member| !member.former.is_empty())
        {
            let new = ident(&member.name);
            let former = aliases(
                &member.former,
                &member.name,
                &member.origin,
                |old| quote!(pub const #old: Self = Self::#new;),
            );
            let gate = gate(&set.origin);
            module.push(quote!(#gate impl #name { #former }));
        }
    }
    module
}

const GATE: &str = "#[cfg(feature = \"beta\")]\n";

/// The doc comment and the warning of an item, with `indent` before each line.
fn attributes(indent: &str, summary: &str, origin: &Origin) -> String {
    let text = item_text(summary, origin);
    let docs = text.lines().map(|line| format!("/// {line}"));
    let warning = (origin.warning.iter()).map(|note| format!("#[deprecated(note = {note:?})]"));
    let lines = docs.chain(warning);
    lines
        .map(|line| format!("{indent}{}\n", line.trim_end()))
        .collect()
}

fn definition(set: &Set, macro_name: &str) -> String {
    let Set {
        name, c_name, raw, ..
    } = set;
    let mut text = String::from(if set.origin.beta { GATE } else { "" });
    text += &format!("crate::query::sets::{macro_name}! {{\n");
    text += &attributes("    ", &format!("The values of `{c_name}`."), &set.origin);
    text += &format!("    #[doc(alias = \"{c_name}\")]\n    {name}: {raw} {{\n");
    for member in &set.members {
        text += &attributes(
            "        ",
            &format!("`{}`.", member.constant),
            &member.origin,
        );
        if member.origin.beta {
            text += &format!("        {GATE}");
        }
        text += &format!("        {} = {},\n", member.name, member.constant);
    }
    text + "    }\n}\n"
}
