//! Gives each constant its value and its type.

use std::collections::BTreeMap;

use super::Input;
use super::order::{Graph, sorted};
use super::scalars::Scalars;
use crate::c::eval::{Number, Scope};
use crate::c::{Expr, Parsed, Scalar};
use crate::error::{Result, Todos};
use crate::facts::Definition;
use crate::model::{Constant, Value};
use crate::rules::Row;

const POINTER_BITS: [u32; 2] = [32, 64];

/// The row that leaves a constant the type of its C expression.
const AS_WRITTEN: &str = "as-written";

/// Each constant's value as C sees it, for each of [`POINTER_BITS`].
pub(super) type Values<'a> = BTreeMap<&'a str, [Number; 2]>;

/// A constant's expression for each of [`POINTER_BITS`].
fn expressions(definition: &Definition) -> Option<[&Expr; 2]> {
    match definition {
        Definition::Constant { value, .. } => Some([&value.tree; 2]),
        Definition::Macro(m) if m.params.is_empty() => {
            Some([&m.narrow.as_ref().unwrap_or(&m.body).tree, &m.body.tree])
        }
        _ => None,
    }
}

/// Evaluates `expr` for the target at `index` in [`POINTER_BITS`].
pub(super) fn value_of(
    expr: &Expr,
    index: usize,
    scalars: &Scalars,
    values: &Values,
) -> Parsed<Number> {
    let scope = Scope {
        pointer_bits: POINTER_BITS[index],
        constant: &|name| Some(values.get(name)?[index]),
        scalar: &|name| scalars.get(name),
    };
    scope.evaluate(expr)
}

pub(super) fn evaluate<'a>(input: &Input<'a>, scalars: &Scalars) -> Result<Values<'a>> {
    let items = input.facts.items.iter();
    let trees: BTreeMap<_, _> = items
        .filter_map(|(name, item)| Some((name.as_str(), expressions(&item.definition)?)))
        .collect();
    let mut graph = Graph::new();
    for (name, trees) in &trees {
        let needs = graph.entry(name).or_default();
        trees
            .iter()
            .for_each(|tree| tree.names(&mut |name| needs.push(name)));
    }
    let mut values = Values::new();
    for name in sorted(input, &graph)? {
        let value = |index: usize| {
            value_of(trees[name][index], index, scalars, &values)
                .map_err(|cause| input.error(name, cause))
        };
        let both = [value(0)?, value(1)?];
        values.insert(name, both);
    }
    Ok(values)
}

/// The type that a cast at the start of an expression gives to the whole.
fn leading_cast(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Cast(ty, _) => Some(ty),
        Expr::Binary(_, left, _) => leading_cast(left),
        _ => None,
    }
}

/// The narrowest type that holds `value`, unsigned where it can be unless `as_written`.
fn natural_type(value: [Number; 2], as_written: bool, scalars: &Scalars) -> &'static str {
    let (cl, c) = match value[1] {
        Number::F32(_) => ("cl_float", "float"),
        Number::F64(_) => ("cl_double", "double"),
        Number::Int {
            unsigned: Some(_), ..
        } if value[0] != value[1] => ("size_t", "size_t"),
        Number::Int { value, unsigned } => {
            let signed =
                value < 0 || (as_written && unsigned.is_none() && value <= i64::MAX.into());
            match signed {
                true if i32::try_from(value).is_ok() => ("cl_int", "int32_t"),
                true => ("cl_long", "int64_t"),
                false if u32::try_from(value).is_ok() => ("cl_uint", "uint32_t"),
                false => ("cl_ulong", "uint64_t"),
            }
        }
    };
    if scalars.get(cl).is_some() { cl } else { c }
}

struct Typer<'a> {
    input: &'a Input<'a>,
    scalars: &'a Scalars<'a>,
}

impl<'a> Typer<'a> {
    fn is_known(&self, set: &str) -> bool {
        set == AS_WRITTEN || self.scalars.get(self.input.holder(set)).is_some()
    }

    /// The types in a row. Those that this registry lacks are passed over, as an older one may.
    fn listed(&self, row: Option<&'a Row>) -> Vec<&'a str> {
        let words = row
            .into_iter()
            .flat_map(|row| row.get_ref().split_whitespace());
        words
            .map(|set| self.input.present(set))
            .filter(|set| self.is_known(set))
            .collect()
    }

    /// The sets that the most trusted source puts a constant in. The first gives its type.
    fn sets(&self, name: &str, tree: &'a Expr, group: &'a str) -> Vec<&'a str> {
        let rules = &self.input.rules.types;
        let requirers = self.input.requirers.get(name).into_iter().flatten();
        let hints = requirers.flat_map(|(.., requirement)| &requirement.hints);
        let respell = |hint: &'a String| {
            let row = rules.spellings.get(hint);
            row.map_or(hint.as_str(), |row| self.input.present(row.get_ref()))
        };
        let mut hinted: Vec<_> = hints
            .map(respell)
            .filter(|set| self.is_known(set))
            .collect();
        // The type that the group is named after wins among several.
        hinted.sort_by_key(|&set| (set != group, set));
        hinted.dedup();
        let is_reliable = |group: &&str| !rules.unreliable_groups.iter().any(|name| name == group);
        let sources = [
            self.listed(self.input.row(&rules.constants, name)),
            leading_cast(tree).into_iter().collect(),
            self.listed(rules.groups.matching(group)),
            hinted,
            Some(group)
                .filter(is_reliable)
                .filter(|group| self.is_known(group))
                .into_iter()
                .collect(),
        ];
        sources
            .into_iter()
            .find(|sets| !sets.is_empty())
            .unwrap_or_default()
    }
}

impl Input<'_> {
    /// The C type that holds the members of `set`: the set itself, unless the registry lacks it.
    pub(super) fn holder<'a>(&'a self, set: &'a str) -> &'a str {
        let row = self
            .definition(set)
            .is_none()
            .then(|| self.rules.types.sets.get(set));
        row.flatten().map_or(set, |row| row.get_ref())
    }
}

pub(super) fn resolve(
    input: &Input,
    scalars: &Scalars,
    values: &Values,
    todos: &mut Todos,
) -> Result<Vec<Constant>> {
    let typer = Typer { input, scalars };
    let mut constants = Vec::new();
    for (name, item) in &input.facts.items {
        let Some([_, tree]) = expressions(&item.definition) else {
            continue;
        };
        let group = match &item.definition {
            Definition::Constant { group, .. } => group,
            _ => "",
        };
        let value = values[name.as_str()];
        let mut sets = typer.sets(name, tree, group);
        let released = input.layers.history.types.get(name);
        let released = released.and_then(|types| types.split_first());
        if let Some((_, released)) = released {
            sets = released.iter().map(|set| input.current(set)).collect();
        }
        let lapsed = input.layers.history.lapsed.get(name).into_iter().flatten();
        for set in lapsed.map(|(set, _)| input.current(set)) {
            if !sets.contains(&set) {
                sets.push(set);
            }
        }
        let ty = match (released, sets.first()) {
            (Some((ty, _)), _) => input.current(ty),
            (None, Some(&AS_WRITTEN)) => natural_type(value, true, scalars),
            (None, Some(set)) => input.holder(set),
            (None, None) => {
                let (file, ty) = (&input.rules.types.name, natural_type(value, false, scalars));
                todos.insert(format!(
                    "{file}: nothing gives `{name}` a type, so it is a `{ty}`"
                ));
                ty
            }
        };
        let convert = |set: &str| {
            let to = (scalars.get(set)).ok_or_else(|| format!("unknown type `{set}`"));
            let value = to.and_then(|to| converted(value, to, set));
            value.map_err(|cause| input.error(name, cause))
        };
        let sets: Vec<_> = sets.into_iter().filter(|&set| set != AS_WRITTEN).collect();
        sets.iter()
            .try_for_each(|set| convert(input.holder(set)).map(drop))?;
        constants.push(Constant {
            name: name.clone(),
            former: input.former(name),
            origin: input.origin(name),
            ty: ty.to_owned(),
            value: convert(ty)?,
            sets: sets.into_iter().map(str::to_owned).collect(),
        });
    }
    Ok(constants)
}

fn converted(value: [Number; 2], to: Scalar, name: &str) -> Parsed<Value> {
    let on = |index: usize| value[index].convert(to, POINTER_BITS[index], name);
    Ok(match (on(0)?, on(1)?) {
        (Number::Int { value: narrow, .. }, Number::Int { value: wide, .. }) if narrow != wide => {
            Value::PerTarget { narrow, wide }
        }
        (_, Number::Int { value, .. }) => Value::Int(value),
        (_, Number::F32(value)) => Value::F32(value),
        (_, Number::F64(value)) => Value::F64(value),
    })
}
