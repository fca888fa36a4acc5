//! Resolves types: sizes arrays, adds vectors, and refuses what could not be laid out.

use std::collections::{BTreeMap, BTreeSet};

use super::constants::Values;
use super::scalars::Scalars;
use super::{Input, names};
use crate::c::eval::Number;
use crate::c::{Length, Member, Param, Parsed, Primitive, Scalar, Type};
use crate::error::{Result, Todos};
use crate::facts::Definition;
use crate::limits;
use crate::model::{Command, Origin, TypeItem, TypeKind};

/// What must be known of a type to use it by value.
#[derive(Clone, Copy, Default)]
struct Layout {
    /// Its size without padding, with 64-bit pointers.
    bytes: u64,
    /// The largest alignment that an attribute forces inside it.
    forced: u64,
}

pub(super) struct Types<'a> {
    input: &'a Input<'a>,
    scalars: &'a Scalars<'a>,
    values: &'a Values<'a>,
    layouts: BTreeMap<String, Layout>,
    /// Foreign types that something uses, and the structs that are only named.
    used: BTreeSet<String>,
    tags: BTreeMap<String, Origin>,
}

impl<'a> Types<'a> {
    pub fn new(input: &'a Input<'a>, scalars: &'a Scalars<'a>, values: &'a Values<'a>) -> Self {
        let (layouts, used, tags) = Default::default();
        Self {
            input,
            scalars,
            values,
            layouts,
            used,
            tags,
        }
    }

    pub fn resolve(&mut self, commands: &[Command], todos: &mut Todos) -> Result<Vec<TypeItem>> {
        let input = self.input;
        let mut items = self.vectors();
        for &name in &self.scalars.order {
            let kind = self.kind(name).map_err(|cause| input.error(name, cause))?;
            let (former, origin) = (input.former(name), input.origin(name));
            items.push(TypeItem {
                name: name.to_owned(),
                former,
                origin,
                kind,
            });
        }
        // What stands behind a pointer can be checked only now that every type is known.
        let known: BTreeSet<_> = items.iter().map(|item| item.name.clone()).collect();
        for item in &items {
            let types: Vec<_> = match &item.kind {
                TypeKind::Alias { ty, .. } | TypeKind::Foreign(Some(ty)) => vec![ty],
                TypeKind::Record { members, .. } => members
                    .iter()
                    .flat_map(Member::fields)
                    .map(|f| &f.ty)
                    .collect(),
                _ => Vec::new(),
            };
            let checked = types
                .into_iter()
                .try_for_each(|ty| self.check_uses(ty, &known, &item.origin));
            checked.map_err(|cause| input.error(&item.name, cause))?;
        }
        for command in commands {
            let ty = Type::Callback(Box::new(command.signature.clone()));
            let checked = self.check_uses(&ty, &known, &command.origin);
            checked.map_err(|cause| input.error(&command.name, cause))?;
        }
        for item in &items {
            let name = &item.name;
            if item.kind == TypeKind::Foreign(None) && self.used.contains(name) {
                let file = &input.rules.types.name;
                todos.insert(format!(
                    "{file}: the foreign type `{name}` has no row, so it is opaque"
                ));
            }
        }
        // The registry declares headers in the same way as the types that come from them.
        items.retain(|TypeItem { name, kind, .. }| {
            let is_kept = input.layers.kept.items.contains_key(name);
            *kind != TypeKind::Foreign(None) || self.used.contains(name) || is_kept
        });
        for item in &mut items {
            if matches!(&item.kind, TypeKind::Foreign(Some(ty)) if ty.is_void()) {
                item.kind = TypeKind::Foreign(None);
            }
        }
        items.extend(
            std::mem::take(&mut self.tags)
                .into_iter()
                .map(|(name, origin)| TypeItem {
                    name,
                    former: Vec::new(),
                    origin,
                    kind: TypeKind::Opaque,
                }),
        );
        items.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(items)
    }

    /// A vector with no power of two of lanes is the next larger one under another name.
    fn vectors(&mut self) -> Vec<TypeItem> {
        let rules = &self.input.rules.types;
        let mut items = Vec::new();
        for element in &rules.vector_elements {
            let Some(scalar) = self.scalars.get(element) else {
                continue;
            };
            for &lanes in &rules.vector_lanes {
                let name = format!("{element}{lanes}");
                if self.input.definition(&name).is_some() {
                    continue;
                }
                let padded = u64::from(lanes).next_power_of_two();
                let bytes = scalar_bytes(scalar) * padded;
                let kind = match lanes.is_power_of_two() {
                    true => TypeKind::Vector {
                        element: element.clone(),
                        lanes,
                        bytes,
                    },
                    false => TypeKind::Alias {
                        ty: Type::Named(format!("{element}{padded}")),
                        scalar: None,
                    },
                };
                self.layouts
                    .insert(name.clone(), Layout { bytes, forced: 0 });
                let origin = self.input.origin(element);
                items.push(TypeItem {
                    name,
                    former: Vec::new(),
                    origin,
                    kind,
                });
            }
        }
        items
    }

    fn kind(&mut self, name: &str) -> Parsed<TypeKind> {
        let (kind, layout) = match self.input.definition(name) {
            Some(Definition::Alias {
                ty: Type::Tag(tag), ..
            }) if tag == name => (TypeKind::Opaque, None),
            Some(Definition::Alias { ty, align }) => {
                let ty = self.sized_arrays(ty)?;
                let layout = match ty {
                    Type::Array(..) => Some(self.layout(&ty)?),
                    _ => self.layout(&ty).ok(),
                };
                let forced = |layout: Layout| Layout {
                    forced: layout.forced.max(align.unwrap_or(0)),
                    ..layout
                };
                let scalar = self.scalars.get(name);
                (TypeKind::Alias { ty, scalar }, layout.map(forced))
            }
            Some(Definition::Struct(members)) => self.record(name, members, false)?,
            Some(Definition::Union(members)) => self.record(name, members, true)?,
            _ => {
                let ty = self.scalars.foreign[name]
                    .as_ref()
                    .map(|ty| self.sized_arrays(ty))
                    .transpose()?;
                let layout = ty.as_ref().and_then(|ty| self.layout(ty).ok());
                (TypeKind::Foreign(ty), layout)
            }
        };
        self.layouts
            .extend(layout.map(|layout| (name.to_owned(), layout)));
        Ok(kind)
    }

    fn record(
        &self,
        name: &str,
        members: &[Member],
        union: bool,
    ) -> Parsed<(TypeKind, Option<Layout>)> {
        let mut members = members.to_vec();
        let mut whole = Layout::default();
        let mut field_names = Vec::new();
        let mut unions = 0;
        for member in &mut members {
            let fields = match member {
                Member::Field(field) => std::slice::from_mut(field),
                Member::Union(fields) => {
                    let field = names::union_field_name(unions);
                    unions += 1;
                    if self.input.definition(&format!("{name}_{field}")).is_some() {
                        return Err(format!(
                            "its anonymous union needs the name `{name}_{field}`"
                        ));
                    }
                    field_names.push(field);
                    fields
                }
            };
            for Param { name, ty } in fields {
                *ty = self.sized_arrays(ty)?;
                let layout = self.layout(ty)?;
                whole.bytes += layout.bytes;
                whole.forced = whole.forced.max(layout.forced);
                field_names.push(names::field_name(name));
            }
        }
        if field_names.len() > limits::FIELDS {
            return Err(format!("more members than the limit of {}", limits::FIELDS));
        }
        distinct(field_names)?;
        check_bytes(whole.bytes)?;
        // Every target aligns a number of up to four bytes to its size.
        let align = Some(whole.forced).filter(|&bytes| bytes > 4);
        Ok((
            TypeKind::Record {
                union,
                members,
                align,
            },
            Some(whole),
        ))
    }

    /// `ty` with a number for each array length.
    pub fn sized_arrays(&self, ty: &Type) -> Parsed<Type> {
        let Type::Array(element, length) = ty else {
            return Ok(ty.clone());
        };
        let length = match length {
            Length::Number(number) => i128::from(*number),
            Length::Constant(name) => match self.values.get(name.as_str()) {
                Some(&[narrow @ Number::Int { value, .. }, wide]) if narrow == wide => value,
                Some(_) => return Err(format!("`{name}` cannot be the length of an array")),
                None => return Err(format!("unknown constant `{name}`")),
            },
        };
        let length = u64::try_from(length).ok().filter(|&length| length > 0);
        let length = length.ok_or("an array needs at least one element")?;
        Ok(Type::Array(
            Box::new(self.sized_arrays(element)?),
            Length::Number(length),
        ))
    }

    /// Fails unless `ty` can be held by value.
    pub fn check_sized(&self, ty: &Type) -> Parsed<()> {
        self.layout(ty).map(drop)
    }

    fn layout(&self, ty: &Type) -> Parsed<Layout> {
        let plain = |bytes| Layout { bytes, forced: 0 };
        match ty {
            Type::Pointer { .. } | Type::Callback(_) => Ok(plain(8)),
            Type::Array(element, length) => {
                let element = self.layout(element)?;
                let count = if let Length::Number(count) = length {
                    *count
                } else {
                    1
                };
                let bytes = check_bytes(element.bytes.saturating_mul(count))?;
                Ok(Layout { bytes, ..element })
            }
            Type::Named(name) | Type::Tag(name) => {
                let primitive = || Some(plain(scalar_bytes(Primitive::named(name)?.scalar?)));
                let layout = self.layouts.get(name).copied().or_else(primitive);
                layout.ok_or_else(|| match self.input.definition(name) {
                    Some(Definition::Foreign) => {
                        let file = &self.input.rules.types.name;
                        format!("the size of `{name}` is unknown; give it a row under [foreign] in {file}")
                    }
                    None if ty.name().is_some() && !ty.is_void() => format!("unknown type `{name}`"),
                    _ => format!("`{ty}` has no size, so it can only be pointed to"),
                })
            }
        }
    }

    fn check_uses(&mut self, ty: &Type, known: &BTreeSet<String>, origin: &Origin) -> Parsed<()> {
        let mut parts = Vec::new();
        ty.walk(&mut |part| parts.push(part));
        for part in parts {
            match part {
                Type::Named(name) if known.contains(name) => drop(self.used.insert(name.clone())),
                Type::Named(name) if Primitive::named(name).is_none() => {
                    return Err(format!("unknown type `{name}`"));
                }
                Type::Tag(name) => match self.input.definition(name) {
                    Some(Definition::Struct(_)) => {}
                    Some(Definition::Alias { ty, .. }) if ty == part => {}
                    None if !known.contains(name) && names::check_item(name, false).is_ok() => {
                        // It lasts as long as the longest lived of its users.
                        let rank = |origin: &Origin| (origin.beta, origin.warning.is_some());
                        if self.tags.get(name).is_none_or(|it| rank(origin) < rank(it)) {
                            self.tags.insert(name.clone(), origin.clone());
                        }
                    }
                    _ => return Err(format!("`{name}` cannot also be the name of a struct")),
                },
                Type::Callback(signature) => {
                    let params = signature.params.iter().enumerate();
                    distinct(
                        params.map(|(index, param)| names::parameter_name(&param.name, index)),
                    )?;
                    let mut by_value = signature.types().filter(|ty| !ty.is_void());
                    by_value.try_for_each(|ty| self.check_sized(ty))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

pub(super) fn distinct(names: impl IntoIterator<Item = String>) -> Parsed<()> {
    let mut seen = BTreeSet::new();
    match names.into_iter().find_map(|name| seen.replace(name)) {
        Some(name) => Err(format!("duplicate name `{name}`")),
        None => Ok(()),
    }
}

fn check_bytes(bytes: u64) -> Parsed<u64> {
    match bytes > limits::TYPE_BYTES {
        true => Err(format!(
            "its size overflows the limit of {} MiB",
            limits::TYPE_BYTES >> 20
        )),
        false => Ok(bytes),
    }
}

fn scalar_bytes(scalar: Scalar) -> u64 {
    match scalar {
        Scalar::Int { bits, .. } => u64::from(bits.unwrap_or(64) / 8),
        Scalar::F32 => 4,
        Scalar::F64 => 8,
    }
}
