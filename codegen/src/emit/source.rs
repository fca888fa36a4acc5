//! Collects items into modules, and formats each as a file that is proved to parse.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::ident;
use super::{BANNER, Files};
use crate::error::{Error, Result};

/// A Rust module on its way to becoming a file, or a folder if it has children.
#[derive(Default)]
pub struct Module {
    summary: String,
    attributes: TokenStream,
    items: Vec<Chunk>,
    children: BTreeMap<String, (Visibility, Module)>,
}

enum Chunk {
    Tokens(TokenStream),
    Text(String),
}

/// How a module appears in its parent.
#[derive(Clone, Copy)]
pub enum Visibility {
    /// Under its own name.
    Public,
    /// Under its own name, to the rest of its crate.
    Crate,
    /// Not at all, but its items appear in the parent.
    Flattened,
    /// Not at all: it holds only `impl` blocks.
    Private,
}

impl Module {
    /// An empty module whose doc comment is `summary`.
    pub fn new(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            ..Self::default()
        }
    }

    /// Adds inner attributes.
    pub fn attributes(&mut self, attributes: TokenStream) {
        self.attributes.extend(attributes);
    }

    /// Adds items. A doc comment that starts with `SAFETY:` becomes a plain comment.
    pub fn push(&mut self, items: TokenStream) {
        match self.items.last_mut() {
            Some(Chunk::Tokens(earlier)) => earlier.extend(items),
            _ => self.items.push(Chunk::Tokens(items)),
        }
    }

    /// Adds an item that is already laid out: a macro call, whose inside no formatter understands.
    pub fn push_text(&mut self, text: String) {
        self.items.push(Chunk::Text(text));
    }

    /// The child called `name`, which `create` makes if it is not there yet.
    pub fn child(
        &mut self,
        name: &str,
        visibility: Visibility,
        create: impl FnOnce() -> Self,
    ) -> &mut Self {
        let entry = self.children.entry(name.to_owned());
        &mut entry.or_insert_with(|| (visibility, create())).1
    }

    /// Adds this module to `files` as `PATH.rs`, or as the folder `PATH` if it has children.
    pub fn render(self, path: &str, files: &mut Files) -> Result<()> {
        let file = match self.children.is_empty() {
            true => format!("{path}.rs"),
            false => format!("{path}/mod.rs"),
        };
        let (mut declarations, mut exports) = (TokenStream::new(), TokenStream::new());
        for (name, (visibility, child)) in self.children {
            child.render(&format!("{path}/{name}"), files)?;
            let name = ident(&name);
            declarations.extend(match visibility {
                Visibility::Public => quote!(pub mod #name;),
                Visibility::Crate => quote!(pub(crate) mod #name;),
                Visibility::Flattened | Visibility::Private => quote!(mod #name;),
            });
            if let Visibility::Flattened = visibility {
                exports.extend(quote!(pub use self::#name::*;));
            }
        }
        let (summary, attributes) = (format!(" {}", self.summary), self.attributes);
        let head = quote!(#![doc = #summary] #attributes);
        let mut parts = Vec::new();
        let chunks = [head, declarations, exports].map(Chunk::Tokens);
        for chunk in chunks.into_iter().chain(self.items) {
            let text = match chunk {
                Chunk::Tokens(tokens) => {
                    syn::parse2(tokens).map(|file| space_out(&prettyplease::unparse(&file)))
                }
                Chunk::Text(text) => syn::parse_file(&text).map(|_| text),
            };
            let invalid =
                |error| Error::in_file(&file, format!("the generator made invalid Rust: {error}"));
            parts.push(text.map_err(invalid)?);
        }
        parts.retain(|part| !part.is_empty());
        files.insert(file, format!("// {BANNER}\n{}", parts.join("\n")));
        Ok(())
    }
}

/// Puts back the blank lines between items, which tokens cannot carry.
fn space_out(code: &str) -> String {
    let mut spaced = String::with_capacity(code.len());
    let mut previous = "";
    for line in code.lines() {
        let start = line.trim_start();
        let is_safety = start.starts_with("/// SAFETY:");
        let starts_item = ["///", "#[", "impl", "static", "pub ", "pub(", "fn "]
            .iter()
            .any(|s| start.starts_with(s));
        if starts_item
            && !is_safety
            && previous.ends_with(['}', ';'])
            && !previous.trim_start().starts_with("//")
        {
            spaced.push('\n');
        }
        match is_safety {
            true => spaced.push_str(&line.replacen("///", "//", 1)),
            false => spaced.push_str(line),
        }
        spaced.push('\n');
        previous = line;
    }
    spaced
}
