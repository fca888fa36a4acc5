//! `docs/coverage.md` leaves out no core command, and names only wrappers that exist.

use std::collections::BTreeSet;
use std::path::Path;

use codegen::model::Coverage;

use crate::releases::root;
use crate::support::Case;

/// Each C name in a `#[doc(alias)]`, with the path of the item that carries it.
type Aliases = BTreeSet<(String, String)>;

fn quoted(text: &str) -> impl Iterator<Item = String> {
    text.split('"').skip(1).step_by(2).map(str::to_owned)
}

fn add(aliases: &mut Aliases, attributes: &[syn::Attribute], path: String) {
    let lists = attributes
        .iter()
        .filter_map(|attribute| attribute.meta.require_list().ok());
    for list in lists.filter(|list| list.path.is_ident("doc")) {
        aliases.extend(quoted(&list.tokens.to_string()).map(|alias| (alias, path.clone())));
    }
}

fn add_methods(aliases: &mut Aliases, block: &syn::ItemImpl) {
    let syn::Type::Path(ty) = &*block.self_ty else {
        return;
    };
    let owner = &ty.path.segments.last().unwrap().ident;
    for item in &block.items {
        match item {
            syn::ImplItem::Fn(method) if matches!(method.vis, syn::Visibility::Public(_)) => {
                add(
                    aliases,
                    &method.attrs,
                    format!("{owner}::{}", method.sig.ident),
                );
            }
            // This macro puts its first two strings on these methods as aliases.
            syn::ImplItem::Macro(call)
                if call.mac.path.segments.last().unwrap().ident == "raw_constructors" =>
            {
                let methods = ["retain_raw", "from_raw"].map(|method| format!("{owner}::{method}"));
                aliases.extend(quoted(&call.mac.tokens.to_string()).zip(methods));
            }
            _ => {}
        }
    }
}

fn collect(folder: &Path, aliases: &mut Aliases) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            collect(&path, aliases);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            for item in syn::parse_file(&std::fs::read_to_string(path).unwrap())
                .unwrap()
                .items
            {
                match item {
                    syn::Item::Impl(block) => add_methods(aliases, &block),
                    syn::Item::Struct(item) => add(aliases, &item.attrs, item.ident.to_string()),
                    syn::Item::Trait(item) => add(aliases, &item.attrs, item.ident.to_string()),
                    syn::Item::Fn(item) => add(aliases, &item.attrs, item.sig.ident.to_string()),
                    _ => {}
                }
            }
        }
    }
}

#[test]
fn every_core_command_has_a_wrapper_with_its_alias_or_a_reason_for_none() {
    let mut aliases = Aliases::new();
    collect(&root().join("cl/src"), &mut aliases);
    let mut faults = Vec::new();
    for command in codegen::locked_model(root()).unwrap().commands {
        let name = &command.name;
        let found: Vec<_> = aliases
            .iter()
            .filter(|(alias, _)| alias == name)
            .map(|(_, path)| path)
            .collect();
        let right = match &command.coverage {
            Some(Coverage::Wrapped(paths)) => {
                !paths.is_empty() && paths.iter().all(|path| found.contains(&path))
            }
            Some(Coverage::Unwrapped(reason)) => !reason.is_empty(),
            None => command.origin.core.is_none(),
        };
        if !right {
            faults.push(format!(
                "{name}: its row is {:?}; its alias is on {found:?}",
                command.coverage
            ));
        }
    }
    assert!(
        faults.is_empty(),
        "correct registry/wrappers.toml:\n{}",
        faults.join("\n")
    );
}

#[test]
fn the_page_gives_the_wrapper_or_the_reason_and_a_command_with_neither_is_a_to_do() {
    let row = |case: Case| {
        case.output().files["docs/coverage.md"]
            .lines()
            .find(|line| line.contains("clGetLampInfo"))
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        row(Case::small()),
        "| `clGetLampInfo` | OpenCL 1.0 | `Lamp::info` |"
    );
    let unwrapped = Case::small().edit_rules("wrappers.toml", "[wrapped]", "[unwrapped]");
    let reasoned = unwrapped
        .clone()
        .edit_rules("wrappers.toml", "Lamp::info", "too dark.");
    assert_eq!(
        row(reasoned),
        "| `clGetLampInfo` | OpenCL 1.0 | None: too dark. |"
    );
    let neither = unwrapped.edit_rules("wrappers.toml", "clGetLampInfo", "#");
    neither
        .output()
        .assert_todo("`clGetLampInfo` has no wrapper");
}
