//! Puts the types in order, and follows each typedef to see whether it ends in a number.

use std::collections::BTreeMap;

use super::Input;
use super::order::{Graph, sorted};
use crate::c::{self, Member, Primitive, Scalar, Type};
use crate::error::Result;
use crate::facts::Definition;
use crate::limits;

/// The typedefs that end in a number, and each one's chain of names on the way there.
pub(super) struct Scalars<'a> {
    /// Every type, each after those that it needs.
    pub order: Vec<&'a str>,
    /// What the rules say that each foreign type is.
    pub foreign: BTreeMap<&'a str, Option<Type>>,
    chains: BTreeMap<&'a str, (Scalar, Vec<&'a str>)>,
}

impl Scalars<'_> {
    pub fn get(&self, name: &str) -> Option<Scalar> {
        let own = self.chains.get(name).map(|chain| chain.0);
        own.or_else(|| Primitive::named(name)?.scalar)
    }

    /// Whether `name` is a typedef of `base`, directly or not.
    pub fn derives_from(&self, name: &str, base: &str) -> bool {
        self.chains
            .get(name)
            .is_some_and(|chain| chain.1[1..].contains(&base))
    }
}

/// Rust expands aliases eagerly, so one may not contain itself even behind a pointer.
fn needs<'a>(input: &Input, definition: &'a Definition) -> Option<Vec<&'a str>> {
    let mut names = Vec::new();
    let mut by_value = |mut ty: &'a Type| {
        while let Type::Array(element, _) = ty {
            ty = element;
        }
        if let Type::Named(name) | Type::Tag(name) = ty {
            names.push(name.as_str());
        }
    };
    match definition {
        Definition::Foreign
        | Definition::Alias {
            ty: Type::Tag(_), ..
        } => {}
        Definition::Alias { ty, .. } => {
            by_value(ty);
            let is_alias =
                |name: &&str| matches!(input.definition(name), Some(Definition::Alias { .. }));
            ty.walk(&mut |inner| names.extend(inner.name().filter(is_alias)));
        }
        Definition::Struct(members) | Definition::Union(members) => {
            members
                .iter()
                .flat_map(Member::fields)
                .for_each(|field| by_value(&field.ty));
        }
        _ => return None,
    }
    Some(names)
}

pub(super) fn scalars<'a>(input: &Input<'a>) -> Result<Scalars<'a>> {
    let items = input.facts.items.iter();
    let graph: Graph = items
        .filter_map(|(name, item)| Some((name.as_str(), needs(input, &item.definition)?)))
        .collect();
    let order = sorted(input, &graph)?;
    let mut depths = BTreeMap::new();
    let (mut foreign, mut chains) = (BTreeMap::new(), BTreeMap::<_, (Scalar, Vec<_>)>::new());
    for &name in &order {
        let deepest = graph[name].iter().filter_map(|need| depths.get(need)).max();
        let depth = 1 + deepest.unwrap_or(&0);
        if depth > limits::DEPTH {
            let cause = format!(
                "types are nested deeper than the limit of {}",
                limits::DEPTH
            );
            return Err(input.error(name, cause));
        }
        depths.insert(name, depth);
        let target = match input.definition(name) {
            Some(Definition::Alias { ty, .. }) => Some(ty),
            Some(Definition::Foreign) => foreign
                .entry(name)
                .or_insert(foreign_type(input, name)?)
                .as_ref(),
            _ => None,
        };
        let chain = target.and_then(Type::name).and_then(|target| {
            let primitive = || Some((Primitive::named(target)?.scalar?, Vec::new()));
            chains.get(target).cloned().or_else(primitive)
        });
        if let Some((scalar, mut chain)) = chain {
            chain.insert(0, name);
            chains.insert(name, (scalar, chain));
        }
    }
    Ok(Scalars {
        order,
        foreign,
        chains,
    })
}

fn foreign_type(input: &Input, name: &str) -> Result<Option<Type>> {
    let rules = &input.rules.types;
    let parse = |row: &crate::rules::Row| {
        let ty = c::parse_declaration(row.get_ref())
            .map_err(|cause| rules.error(row, cause))?
            .ty;
        let mut primitive = true;
        ty.walk(&mut |ty| {
            primitive &= ty
                .name()
                .is_none_or(|name| Primitive::named(name).is_some())
        });
        match primitive {
            true => Ok(ty),
            false => Err(rules.error(row, "a foreign type must be made of C's own types")),
        }
    };
    rules.foreign.get(name).map(parse).transpose()
}
