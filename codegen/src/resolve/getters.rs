//! Names the getters of each family, and decides how each reads its answer.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{self, Namer};
use super::rust_types::{self, RustTypes};
use super::scalars::Scalars;
use crate::error::{Result, Todos};
use crate::model::{Getter, Getters, Model, Record};
use crate::rules::{File, Getters as Rows};

/// Our own rows become code as they are, so a slip in one is reported at its line.
fn check_rows(rules: &File<Rows>) -> Result<()> {
    let families = || rules.families.iter();
    let types = rules
        .types
        .rows()
        .map(|(_, row)| (row, "type T = ", ";", "a Rust type"));
    let targets = families()
        .flat_map(|family| &family.targets)
        .map(|row| (row, "", " {}", "the head of an `impl`"));
    let methods = families()
        .map(|family| &family.untyped)
        .chain(rules.by_hand.rows().map(|(_, row)| row));
    let methods = methods.map(|row| (row, "fn ", "() {}", "the name of a method"));
    for (row, before, after, what) in types.chain(targets).chain(methods) {
        if syn::parse_str::<syn::Item>(&format!("{before}{row}{after}")).is_err() {
            return Err(rules.error(row, format!("`{row}` is not {what}")));
        }
    }
    Ok(())
}

pub(super) fn resolve(
    namer: &mut Namer,
    model: &Model,
    scalars: &Scalars,
    todos: &mut Todos,
) -> Result<(Vec<Getters>, Vec<Record>)> {
    let input = namer.input;
    let rules = &input.rules.getters;
    check_rows(rules)?;
    let mut types = RustTypes::new(namer, model, scalars);
    let mut taken = BTreeMap::<&str, BTreeSet<String>>::new();
    let is_untyped = |name: &str| {
        rules
            .families
            .iter()
            .any(|row| row.untyped.get_ref() == name)
    };
    let mut all = Vec::new();
    for row in &rules.families {
        let c_name = row.queries.get_ref();
        let is_named = |name: &String| name == input.current(c_name);
        let Some(index) = model
            .families
            .iter()
            .position(|family| is_named(&family.c_name))
        else {
            let stale = rules.error(
                &row.queries,
                format!("the row `{c_name}` no longer applies"),
            );
            todos.insert(stale.to_string());
            continue;
        };
        let family = &model.families[index];
        let prefix = row.prefix.as_ref().unwrap_or(&family.prefix);
        let targets = || row.targets.iter().map(|target| target.get_ref().as_str());
        let mut claim = |constant: &str| {
            let free = |name: &str| {
                let mut lists = targets().filter_map(|target| taken.get(target));
                !rules.reserved.contains(name)
                    && !is_untyped(name)
                    && lists.all(|names| !names.contains(name))
            };
            let name = names::shorten(constant, prefix, str::to_ascii_lowercase, free);
            for target in targets() {
                taken.entry(target).or_default().insert(name.clone());
            }
            name
        };
        let mut queries: Vec<_> = family.queries.iter().enumerate().collect();
        queries.sort_by_key(|(_, query)| {
            names::seniority(&query.variant.origin, &query.variant.constant, prefix)
        });
        let mut methods = BTreeMap::new();
        for (position, query) in queries {
            let constant = &query.variant.constant;
            let former = input.former(constant);
            if let Some(name) = input.row(&rules.by_hand, constant) {
                let (name, former) = (name.get_ref().clone(), Vec::new());
                methods.insert(
                    position,
                    Getter {
                        name,
                        former,
                        reading: None,
                    },
                );
                continue;
            }
            let typed = query
                .answer
                .as_ref()
                .map(|answer| types.reading(constant, answer))
                .transpose();
            let typed = typed.unwrap_or_else(|cause| {
                todos.insert(format!(
                    "{}: `{constant}` is read as bytes: {cause}",
                    input.rules.queries.name
                ));
                None
            });
            let getter = Getter {
                former: former.iter().map(|name| claim(name)).collect(),
                name: claim(constant),
                reading: Some(typed.unwrap_or_else(rust_types::bytes)),
            };
            methods.insert(position, getter);
        }
        all.push(Getters {
            family: index,
            targets: targets().map(str::to_owned).collect(),
            untyped: row.untyped.get_ref().clone(),
            takes: row.takes,
            methods: methods.into_values().collect(),
        });
    }
    Ok((all, types.records.into_values().collect()))
}
