//! Picks the hand-written items from what `public-api` lists, and holds them to the conventions.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use public_api::{PublicItem, tokens::Token};
use rustdoc_types::{Attribute, Crate, Item, ItemEnum, StructKind, Type};

/// Generated types whose methods and traits stand for those of every type of their kind.
const SAMPLES: &[&str] = &["FilterMode", "MapFlags", "PipeInfo"];

/// Traits that rustdoc lists, but that no stable program can name.
const UNSTABLE: &[&str] = &[
    "Freeze",
    "StructuralPartialEq",
    "TrivialClone",
    "UnsafeUnpin",
];

#[derive(Default)]
pub struct Listing {
    pub lines: BTreeSet<String>,
    /// Where the API departs from its own conventions.
    pub faults: BTreeSet<String>,
}

impl Listing {
    /// Adds the crate whose rustdoc JSON is at `path`.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let api = public_api::Builder::from_rustdoc_json(path)
            .omit_blanket_impls(true)
            .include_function_parameter_names(true)
            .build()?;
        // The library's items do not say which file they are from, or what attributes they have.
        let json: Crate = serde_json::from_str(&std::fs::read_to_string(path)?)?;
        let is_cl = json.index[&json.root].name.as_deref() == Some("cl");
        let modules = api
            .items()
            .filter_map(|item| Some(format!("{item}::").strip_prefix("pub mod ")?.into()))
            .collect();

        // A parent comes before its members.
        let mut listed = HashMap::new();
        for public in api.items() {
            let item = &json.index[&public.id()];
            let parent = &json.index[&public.parent_id().unwrap_or(json.root)];
            if !is_listed(item, parent, listed.contains_key(&parent.id)) {
                continue;
            }
            let mut line = without_private_modules(public, &modules);
            listed.insert(item.id, line.clone());
            // How methods are split into blocks is no part of the API, so each carries its bounds.
            if matches!(&item.inner, ItemEnum::Impl(block) if block.trait_.is_none()) {
                continue;
            }
            if let ItemEnum::Impl(block) = &parent.inner
                && (block.trait_.is_some() || !block.generics.params.is_empty())
            {
                line = format!("{line}  in {}", listed[&parent.id]);
            }
            // Nor is it whether private fields have names, so `struct Device(_)` loses its `(_)`.
            if let ItemEnum::Struct(inner) = &item.inner
                && matches!(&inner.kind, StructKind::Tuple(all) if all.iter().all(Option::is_none))
            {
                line.truncate(line.rfind('(').unwrap_or(line.len()));
            }
            if item.deprecation.is_some() {
                line.insert_str(0, "#[deprecated] ");
            }
            if lacks_debug(item, &json) {
                self.faults.insert(format!("`{line}` is not Debug"));
            }
            if is_cl && lacks_track_caller(item) {
                let fault = format!("`{line}` can fail, and is not #[track_caller]");
                self.faults.insert(fault);
            }
            self.lines.insert(line);
        }
        Ok(())
    }
}

fn is_listed(item: &Item, parent: &Item, parent_is_listed: bool) -> bool {
    let is_sample = |item: &Item| {
        matches!(item.inner, ItemEnum::Struct(_) | ItemEnum::Enum(_))
            && SAMPLES.contains(&item.name.as_deref().unwrap_or(""))
    };
    let file = item.span.as_ref().map(|span| &span.filename);
    let by_hand = file.is_some_and(|file| !file.iter().any(|part| part == "generated"));
    match (&item.inner, &parent.inner) {
        (ItemEnum::Impl(block), _) if block.is_negative => false,
        (ItemEnum::Impl(_), _) if UNSTABLE.iter().any(|name| implements(item, name)) => false,
        // The compiler's own implementations come from no file.
        (ItemEnum::Impl(_), _) => {
            by_hand || is_sample(parent) || file.is_none() && parent_is_listed
        }
        (ItemEnum::AssocType { .. }, ItemEnum::Impl(_)) => parent_is_listed,
        // The trait says what its other members are.
        (_, ItemEnum::Impl(block)) if block.trait_.is_some() => false,
        (ItemEnum::Function(_), ItemEnum::Impl(_)) => parent_is_listed,
        _ => by_hand || is_sample(item),
    }
}

/// The library names a sealed trait or another crate's type by the module that defines it, which
/// may move at any time. Only a path through one of the crate's public `modules` is kept whole.
fn without_private_modules(item: &PublicItem, modules: &HashSet<String>) -> String {
    let (mut line, mut module) = (String::new(), String::new());
    let mut tokens = item.tokens().peekable();
    while let Some(token) = tokens.next() {
        if let Token::Identifier(name) = token
            && tokens.next_if(|next| next.text() == "::").is_some()
        {
            module += &format!("{name}::");
            continue;
        }
        // What comes before a variant's field looks like a module too.
        if modules.contains(&module) || !matches!(token, Token::Type(_)) {
            line += &module;
        }
        module.clear();
        line += token.text();
    }
    line
}

fn is_named(path: &rustdoc_types::Path, name: &str) -> bool {
    path.path.rsplit("::").next() == Some(name)
}

fn implements(item: &Item, name: &str) -> bool {
    matches!(&item.inner, ItemEnum::Impl(block) if block.trait_.iter().any(|one| is_named(one, name)))
}

fn lacks_debug(item: &Item, json: &Crate) -> bool {
    let blocks = match &item.inner {
        ItemEnum::Struct(inner) => &inner.impls,
        ItemEnum::Enum(inner) => &inner.impls,
        _ => return false,
    };
    let mut blocks = blocks.iter().filter_map(|id| json.index.get(id));
    !blocks.any(|block| implements(block, "Debug"))
}

/// An error names the line of the user's call only if the function passes it on.
fn lacks_track_caller(item: &Item) -> bool {
    let ItemEnum::Function(function) = &item.inner else {
        return false;
    };
    let tracks = |one: &_| matches!(one, Attribute::Other(text) if text.contains("TrackCaller"));
    matches!(&function.sig.output, Some(Type::ResolvedPath(path)) if is_named(path, "Result"))
        && !item.attrs.iter().any(tracks)
}
