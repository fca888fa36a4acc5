//! Emits bitfields and enumerations, as calls of the macros in `cl/src/device/query/sets.rs`.

use quote::quote;

use crate::emit::source::Module;
use crate::emit::tokens::{aliases, ident, origin_text};
use crate::model::{Model, Set};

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
                |old| quote!(pub const #old: Self = Self::#new;),
            );
            module.push(quote!(impl #name { #former }));
        }
    }
    module
}

fn definition(set: &Set, macro_name: &str) -> String {
    let Set {
        name, c_name, raw, ..
    } = set;
    let mut lines = vec![
        format!("crate::query::sets::{macro_name}! {{"),
        format!("    /// The values of `{c_name}`."),
        format!("    /// {}", origin_text(&set.origin)),
        format!("    #[doc(alias = \"{c_name}\")]"),
        format!("    {name}: {raw} {{"),
    ];
    for member in &set.members {
        lines.push(format!(
            "        /// `{}`. {}",
            member.constant,
            origin_text(&member.origin)
        ));
        lines.push(format!("        {} = {},", member.name, member.constant));
    }
    lines.join("\n") + "\n    }\n}\n"
}
