//! Rust's spelling of names from OpenCL C.

use std::collections::HashSet;

use cl_lang::signatures::Kernel;
use proc_macro2::{Ident, Span};

/// The Rust names in use in one scope.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    const OURS: [&str; 3] = ["new", "from_builder", "program"];

    /// Reserves the kernels' own names first, so that renaming `new` cannot displace a `new_`.
    pub fn method_names(kernels: &[Kernel]) -> Names {
        Names(
            kernels
                .iter()
                .map(|kernel| kernel.name.clone())
                .chain(Self::OURS.map(String::from))
                .collect(),
        )
    }

    pub fn of_kernel(&mut self, name: &str) -> Ident {
        identifier(name)
            .filter(|_| !Self::OURS.contains(&name))
            .unwrap_or_else(|| self.fresh(name))
    }

    /// `name`, with underscores added until Rust allows it and it is not in use.
    pub fn fresh(&mut self, name: &str) -> Ident {
        let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        loop {
            match identifier(&name) {
                Some(ident) if self.0.insert(name.clone()) => return ident,
                _ => name.push('_'),
            }
        }
    }
}

/// `name` as an identifier, raw if it is a keyword, unless Rust has no way to spell it.
fn identifier(name: &str) -> Option<Ident> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_plain || matches!(name, "_" | "self" | "Self" | "super" | "crate") {
        return None;
    }
    // `gen` is a keyword from edition 2024 on, which `syn` does not know.
    let plain = syn::parse_str(name).ok().filter(|_| name != "gen");
    Some(plain.unwrap_or_else(|| Ident::new_raw(name, Span::call_site())))
}
