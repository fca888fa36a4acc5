//! Finds typing mistakes in `registry/`.
//!
//! A row may name what this registry lacks, since the rules serve older registries too. It is a
//! mistake if no release at hand has the name, and one that is nearly the same exists.

use std::collections::{BTreeMap, BTreeSet};

use super::Released;
use crate::c::{Expr, Primitive};
use crate::error::{Error, Result, Todos};
use crate::facts::{Definition, Facts, check_name, words};
use crate::layers::Layers;
use crate::model::Model;
use crate::rules::{File, Row, Rules, Table};

/// The words of a row that name no item.
const WORDS: &str = "as char const error int log long names optional short signed struct \
    unmeasured unsigned uuid verbatim version void words written";

/// What may stand between braces in a link.
const PLACEHOLDERS: [&str; 3] = ["name", "extension", "vendor"];

/// What has a row under `[links]`, besides extensions.
const LINKED: [&str; 4] = ["core", "core_command", "core_type", "unrequired"];

/// The one of `names` that is a slip from `word`, or two if it is long. Another number is no slip.
fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let most = if word.len() < 16 { 1 } else { 2 };
    let close = names
        .into_iter()
        .filter(|name| name.len().abs_diff(word.len()) <= most);
    let slips = close.map(|name| (strsim::osa_distance(word, name), name));
    let near = slips.filter(|&(slips, name)| slips <= most && letters(name) != letters(word));
    near.min().map(|(_, name)| name)
}

fn is_number(word: &str) -> bool {
    word.parse::<u64>().is_ok()
}

/// Every name that a row may use.
struct Names<'a>(BTreeSet<&'a str>);

impl Names<'_> {
    /// What is wrong with `word`, if it is a slip.
    fn slip(&self, word: &str) -> Option<String> {
        self.slip_among(word, |_| true)
    }

    fn slip_among(&self, word: &str, is_likely: impl Fn(&str) -> bool) -> Option<String> {
        if self.0.contains(word) || word.ends_with('*') || Primitive::named(word).is_some() {
            return None;
        }
        let likely = || self.0.iter().copied().filter(|name| is_likely(name));
        let near = (likely().find(|name| name.strip_prefix("cl_") == Some(word)))
            .or_else(|| nearest(word, likely().filter(|name| !is_number(name))))?;
        Some(format!("there is no `{word}`; did you mean `{near}`?"))
    }

    fn check<T>(&self, file: &File<T>, row: &Row, word: &str) -> Result<()> {
        self.slip(word)
            .map_or(Ok(()), |cause| Err(file.error(row, cause)))
    }

    /// A key is no slip for a name that has its own row: Khronos has many names that are as close.
    fn check_keys<T>(&self, file: &File<T>, tables: &[&Table]) -> Result<()> {
        let has_row = |name: &str| tables.iter().any(|table| table.peek(name).is_some());
        for (key, row) in tables.iter().flat_map(|table| table.rows()) {
            if let Some(cause) = self.slip_among(key, |name| !has_row(name)) {
                return Err(file.error(row, cause));
            }
        }
        Ok(())
    }

    /// Checks the words of each row that is about something in this registry.
    fn check_values<T>(&self, file: &File<T>, tables: &[&Table]) -> Result<()> {
        let rows = tables.iter().flat_map(|table| table.rows());
        for (_, row) in rows.filter(|(key, _)| self.0.contains(key) || key.contains(['*', '.'])) {
            let mut names = words(row.get_ref()).filter(|word| !is_number(word));
            names.try_for_each(|word| self.check(file, row, word))?;
        }
        Ok(())
    }
}

pub(super) fn check(next: &Layers, released: Option<&Released>, rules: &Rules) -> Result<()> {
    let Rules {
        types,
        names,
        queries,
        getters,
        errors,
        wrappers,
        reference,
        dispatch,
    } = rules;
    let old = released
        .iter()
        .flat_map(|it| [&it.layers.registry, &it.layers.private, &it.layers.kept]);
    let (old, live): (Vec<_>, _) = (old.collect(), [&next.registry, &next.private]);
    let changed = names.changed.iter().flat_map(|table| table.rows());
    let made_up = (types
        .sets
        .rows()
        .chain(names.aliases.rows())
        .chain(changed.clone()))
    .map(|(name, _)| name);
    let vectors: Vec<_> = (types.vector_elements.iter())
        .flat_map(|element| {
            types
                .vector_lanes
                .iter()
                .map(move |lanes| format!("{element}{lanes}"))
        })
        .collect();
    let all = || old.iter().copied().chain(live);
    let defined = all().flat_map(|it| it.items.keys().chain(it.providers.keys()));
    let used = all()
        .flat_map(|it| it.items.values())
        .flat_map(|it| it.definition.needs());
    let known = defined.chain(&vectors).map(String::as_str).chain(used);
    let known = Names(known.chain(made_up).chain(WORDS.split(' ')).collect());

    check_aliases(&live, &old, released, &known, rules)?;
    for (form, row) in changed {
        let place = crate::facts::Place::default();
        check_name(&place, form).map_err(|error| names.error(row, error.cause))?;
        known.check(names, row, row.get_ref())?;
    }
    check_private(next, &known, rules)?;
    known.check_keys(types, &[&types.foreign, &types.constants, &types.misplaced])?;
    known.check_values(
        types,
        &[
            &types.constants,
            &types.groups,
            &types.sets,
            &types.misplaced,
        ],
    )?;
    (types.spellings.rows()).try_for_each(|(_, row)| known.check(types, row, row.get_ref()))?;
    known.check_keys(names, &[&names.prefixes])?;
    (names.visible.iter()).try_for_each(|row| known.check(names, row, row.get_ref()))?;
    known.check_keys(
        queries,
        &[&queries.not_queries, &queries.inputs, &queries.results],
    )?;
    known.check_values(queries, &[&queries.inputs, &queries.results])?;
    check_new_results(&live, &old, &known, rules)?;
    known.check_keys(getters, &[&getters.types, &getters.by_hand])?;
    (getters.families.iter())
        .try_for_each(|it| known.check(getters, &it.queries, it.queries.get_ref()))?;
    known.check_keys(wrappers, &[&wrappers.wrapped, &wrappers.unwrapped])?;
    known.check_keys(reference, &[&reference.pages, &reference.meanings])?;
    (dispatch.slots.iter()).try_for_each(|row| known.check(dispatch, row, row.get_ref()))?;
    let providers = || all().flat_map(|it| it.providers.keys()).map(String::as_str);
    for (key, row) in names.links.rows() {
        let start = key.trim_end_matches('*');
        let vendors = providers().filter_map(|name| name.get(..name.get(3..)?.find('_')? + 4));
        if !LINKED.contains(&key)
            && !providers().any(|name| name.starts_with(start))
            && let Some(near) = nearest(start, vendors.chain(LINKED))
        {
            let cause = format!("`{key}` matches nothing; did you mean `{near}`?");
            return Err(names.error(row, cause));
        }
    }
    check_links(names, &names.links)?;
    check_links(reference, &reference.pages)?;
    known.check_keys(errors, &[&errors.codes])?;
    for (command, codes) in &errors.commands {
        known.check(errors, command, command.get_ref())?;
        known.check_keys(errors, &[codes])?;
        if let Some((code, row)) = codes
            .rows()
            .find(|(code, _)| errors.codes.peek(code).is_none())
        {
            let cause = format!(
                "`{code}` stands under [commands.{command}] and has no row under [codes]; \
                 what a code means in general goes there, near the top of the file"
            );
            return Err(errors.error(row, cause));
        }
    }
    Ok(())
}

fn has(all: &[&Facts], name: &str) -> bool {
    all.iter().any(|facts| facts.items.contains_key(name))
}

/// A query that is released as bytes stays so, so the type of a new one has to exist.
fn check_new_results(live: &[&Facts], old: &[&Facts], known: &Names, rules: &Rules) -> Result<()> {
    let is_new = |query: &str| !old.is_empty() && has(live, query) && !has(old, query);
    let is_known = |word: &str| known.0.contains(word) || Primitive::named(word).is_some();
    for (_, row) in (rules.queries.results.rows()).filter(|(query, _)| is_new(query)) {
        if let Some(word) = words(row.get_ref()).find(|word| !is_number(word) && !is_known(word)) {
            let cause = format!("there is no `{word}`; use a type of cl.xml, such as `cl_uint`");
            return Err(rules.queries.error(row, cause));
        }
    }
    Ok(())
}

fn check_aliases(
    live: &[&Facts],
    old: &[&Facts],
    last: Option<&Released>,
    known: &Names,
    rules: &Rules,
) -> Result<()> {
    let is_unreleased = |name: &str| {
        let is_it = |(path, _): (&str, &str)| path.rsplit("::").next() == Some(name);
        last.is_some_and(|last| !last.surface.sources().any(is_it))
    };
    let released = || old.iter().flat_map(|facts| facts.items.keys());
    let rows = &rules.names.aliases;
    for (from, row) in rows.rows() {
        let to = row.get_ref();
        known.check(&rules.names, row, to)?;
        let gone = released().filter(|name| !has(live, name) && rows.peek(name).is_none());
        let cause = match (has(live, from), has(live, to)) {
            (true, true) => format!("the registry still has `{from}`, so it cannot be an alias"),
            (true, false) => format!(
                "the registry has `{from}` and no `{to}`; the old name comes first: `{to} = \"{from}\"`"
            ),
            (false, false) if !has(old, to) => format!("there is no `{to}`"),
            _ if has(old, from) => continue,
            _ => match nearest(from, gone.map(String::as_str)) {
                Some(near) => format!("there was no `{from}`; did you mean `{near}`?"),
                None if is_unreleased(from) => format!("`{from}` was never released"),
                None => continue,
            },
        };
        return Err(rules.names.error(row, cause));
    }
    Ok(())
}

fn check_links<T>(file: &File<T>, links: &Table) -> Result<()> {
    for (_, row) in links.rows() {
        let filled = |link: String, word| link.replace(&format!("{{{word}}}"), "");
        let rest = PLACEHOLDERS.iter().fold(row.get_ref().clone(), filled);
        if let Some(at) = rest.find(|c: char| "{}()<>".contains(c) || c.is_whitespace()) {
            let (odd, known) = (
                crate::error::excerpt(&rest[at..]),
                PLACEHOLDERS.join("}`, `{"),
            );
            let cause = format!("{odd} does not belong in a link, which may hold `{{{known}}}`");
            return Err(file.error(row, cause));
        }
    }
    Ok(())
}

fn check_private(next: &Layers, known: &Names, rules: &Rules) -> Result<()> {
    for (name, provider) in &next.private.providers {
        for (item, requirement) in &provider.requires {
            let is_defined = [&next.registry, &next.private].map(|it| it.items.contains_key(item));
            let undefined = (is_defined == [false; 2]).then(|| {
                known
                    .slip(item)
                    .unwrap_or_else(|| format!("there is no `{item}`"))
            });
            let hints = requirement.hints.iter();
            let mut hints = hints.filter(|hint| rules.types.spellings.peek(hint).is_none());
            if let Some(cause) = undefined.or_else(|| hints.find_map(|hint| known.slip(hint))) {
                let place = next
                    .private
                    .items
                    .get(item)
                    .map_or(&provider.place, |it| &it.place);
                return Err(place.error(format!("in `{name}`: {cause}")));
            }
        }
    }
    Ok(())
}

/// Its rows are reported as needless too, which alone would invite their deletion.
pub(super) fn report_unknown_commands(layers: &Layers, rules: &Rules, todos: &mut Todos) {
    let all = [&layers.registry, &layers.private, &layers.kept];
    for command in (rules.errors.commands.keys()).filter(|it| !has(&all, it.get_ref())) {
        let names = all.iter().flat_map(|facts| facts.items.keys());
        let near = names.min_by_key(|name| strsim::osa_distance(command.get_ref(), name));
        let near = near.map_or("", String::as_str);
        let cause = format!("there is no command `{command}`; the nearest name is `{near}`");
        todos.insert(rules.errors.error(command, cause).to_string());
    }
}

/// Warns of each private constant that takes the value of another in its set or its group.
pub(super) fn report_shared_values(
    layers: &Layers,
    model: &Model,
    rules: &Rules,
    todos: &mut Todos,
) {
    let mut takers = BTreeMap::<_, Vec<&str>>::new();
    for constant in &model.constants {
        let name = layers.c_name(&constant.name);
        let item = (layers.private.items.get(name)).or(layers.registry.items.get(name));
        let Some(Definition::Constant { value, group }) = item.map(|it| &it.definition) else {
            continue;
        };
        // An alias means to.
        if matches!(value.tree, Expr::Name(_)) || layers.kept.items.contains_key(&constant.name) {
            continue;
        }
        let sets = constant
            .sets
            .iter()
            .filter(|set| !rules.types.plain.contains(set));
        for group in sets.chain(Some(group).filter(|group| !group.is_empty())) {
            takers
                .entry((group, constant.value.to_string()))
                .or_default()
                .push(name);
        }
    }
    let mut warned = BTreeSet::new();
    for ((group, value), names) in &takers {
        for (name, item) in names
            .iter()
            .filter_map(|name| layers.private.items.get_key_value(*name))
        {
            if let Some(other) = names.iter().find(|other| *other != name)
                && warned.insert(name)
            {
                let cause =
                    format!("`{name}` takes the value {value} in `{group}`, and so does `{other}`");
                todos.insert(item.place.error(cause).to_string());
            }
        }
    }
}

/// The row that decides the Rust type or name of the item `name`, as the place of an error.
pub(super) fn row_about(rules: &Rules, name: &str) -> Option<Error> {
    let Rules {
        types,
        queries,
        getters,
        ..
    } = rules;
    let at = |row: &Row| format!("`{name} = \"{row}\"`");
    let query = queries.results.peek(name).or(queries.inputs.peek(name));
    (query.map(|row| queries.error(row, at(row))))
        .or_else(|| {
            types
                .constants
                .peek(name)
                .map(|row| types.error(row, at(row)))
        })
        .or_else(|| {
            getters
                .types
                .peek(name)
                .map(|row| getters.error(row, at(row)))
        })
}
