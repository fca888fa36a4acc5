//! Names the getters of each family, and decides how each reads its answer.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{self, Namer};
use super::rust_types::{self, RustTypes};
use super::scalars::Scalars;
use crate::error::{Result, Todos};
use crate::model::{Family, Getter, Getters, Model, Query, Reading, Record};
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
    let mut all = Vec::new();
    // Each query, where its getter belongs, and the prefix that its name loses.
    let mut turns = Vec::new();
    for row in &rules.families {
        let c_name = row.queries.get_ref();
        let is_named = |family: &Family| family.c_name == input.current(c_name);
        let Some(index) = model.families.iter().position(is_named) else {
            let stale = format!("the row `{c_name}` no longer applies");
            todos.insert(rules.error(&row.queries, stale).to_string());
            continue;
        };
        let family = &model.families[index];
        let prefix = row.prefix.as_ref().unwrap_or(&family.prefix);
        let queries = family.queries.iter().enumerate();
        turns.extend(queries.map(|(position, query)| (query, (all.len(), position), prefix)));
        all.push(Getters {
            family: index,
            targets: row.targets.iter().map(|it| it.get_ref().clone()).collect(),
            feature: row.feature.clone(),
            untyped: row.untyped.get_ref().clone(),
            by_number: format!("{}_bytes", row.untyped),
            takes: row.takes,
            methods: Vec::new(),
        });
    }
    turns.sort_by_key(|&(Query { variant, .. }, (family, _), prefix)| {
        let junior = input.juniors.get(variant.constant.as_str());
        let within = names::seniority(input, &variant.origin, &variant.constant, prefix);
        (junior, family, within)
    });
    let untyped = all.iter().flat_map(|it| [&it.untyped, &it.by_number]);
    let reserved: BTreeSet<_> = (untyped.chain(&rules.reserved).map(String::as_str)).collect();
    let mut taken = BTreeMap::<&str, BTreeSet<String>>::new();
    let mut methods = BTreeMap::new();
    for (query, place, prefix) in turns {
        let targets = || all[place.0].targets.iter().map(String::as_str);
        let mut claim = |constant: &str| {
            let free = |name: &str| {
                let mut lists = targets().filter_map(|target| taken.get(target));
                !reserved.contains(name) && lists.all(|names| !names.contains(name))
            };
            let name = names::shorten(constant, prefix, str::to_ascii_lowercase, free);
            for target in targets() {
                taken.entry(target).or_default().insert(name.clone());
            }
            name
        };
        let constant = &query.variant.constant;
        let getter = match input.row(&rules.by_hand, constant) {
            Some(name) => Getter {
                name: name.get_ref().clone(),
                former: Vec::new(),
                reading: None,
            },
            None => Getter {
                former: input.former(constant).iter().map(|it| claim(it)).collect(),
                name: claim(constant),
                reading: Some(reading(&mut types, query, todos)),
            },
        };
        methods.insert(place, getter);
    }
    for ((family, _), getter) in methods {
        all[family].methods.push(getter);
    }
    Ok((all, types.records.into_values().collect()))
}

fn reading(types: &mut RustTypes, query: &Query, todos: &mut Todos) -> Reading {
    let constant = &query.variant.constant;
    let typed = query.answer.as_ref().and_then(|answer| {
        let report = |cause: &String| {
            todos.insert(format!(
                "registry/queries.toml: `{constant}` is read as bytes: {cause}"
            ));
        };
        types.reading(constant, answer).inspect_err(report).ok()
    });
    typed.unwrap_or_else(rust_types::bytes)
}
