//! Gathers constants into bitfields and enumerations.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{self, Namer};
use super::scalars::Scalars;
use crate::c::{Primitive, Scalar};
use crate::error::{Result, Todos};
use crate::facts::ERROR_HINT;
use crate::model::{Constant, Family, Set};

/// The typedef that marks a type as a bitfield.
const BITFIELD: &str = "cl_bitfield";

/// The constants of each set.
pub(super) type Members<'a> = BTreeMap<&'a str, Vec<&'a Constant>>;

pub(super) fn members(constants: &[Constant]) -> Members<'_> {
    let mut members = Members::new();
    for constant in constants {
        for set in &constant.sets {
            members.entry(set).or_default().push(constant);
        }
    }
    members
}

/// The members that a version or an extension brings. The others only reserve a value.
pub(super) fn required<'a>(members: &Members<'a>, set: &str) -> Vec<&'a Constant> {
    let all = members.get(set).into_iter().flatten().copied();
    all.filter(|member| member.origin.provider().is_some())
        .collect()
}

pub(super) fn resolve(
    namer: &mut Namer,
    members: &Members,
    families: &[Family],
    scalars: &Scalars,
    todos: &mut Todos,
) -> Result<Vec<Set>> {
    let input = namer.input;
    let is_flags = |name: &&str| scalars.derives_from(name, BITFIELD);
    let bitfields = input
        .facts
        .items
        .keys()
        .map(String::as_str)
        .filter(is_flags);
    let mut candidates: BTreeSet<_> = bitfields.chain(members.keys().copied()).collect();
    let plain = input.rules.types.plain.iter();
    for name in plain.chain(families.iter().map(|family| &family.c_name)) {
        candidates.remove(name.as_str());
    }
    let mut sets = Vec::new();
    for c_name in candidates {
        let raw = input.holder(c_name);
        let flags = is_flags(&c_name);
        let mut members = required(members, c_name);
        // Wider types are the keys of property lists, which mix keys with values.
        let is_enum = matches!(scalars.get(raw), Some(Scalar::Int { bits: Some(32), .. }))
            && Primitive::named(c_name).is_none()
            && c_name != ERROR_HINT
            && !members.is_empty();
        if !flags && !is_enum {
            continue;
        }
        members.retain(|member| scalars.get(&member.ty) == scalars.get(raw));
        let prefix = namer.prefix(c_name, &members, todos);
        let (name, former) = namer.type_names(c_name);
        let members = names::variants(input, c_name, &members, &prefix, str::to_ascii_uppercase);
        let mut origin = input.origin(c_name);
        if input.definition(c_name).is_none() {
            origin.beta = members.iter().all(|member| member.origin.beta);
        }
        if let (None, Some(first)) = (origin.provider(), members.first()) {
            let first = first.origin.clone();
            (origin.core, origin.extensions) = (first.core, first.extensions);
            (origin.experimental, origin.link) = (first.experimental, first.link);
        }
        let (c_name, raw) = (c_name.to_owned(), raw.to_owned());
        sets.push(Set {
            name,
            former,
            c_name,
            raw,
            origin,
            flags,
            members,
        });
    }
    Ok(sets)
}
