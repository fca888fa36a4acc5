//! The members of structs and unions, and where a device with 64-bit addresses puts them.

use super::{Item, Kind, Scope, Type, declarator};
use crate::MAX_DEPTH;
use crate::preprocess::expression;
use crate::preprocess::lex::{self, Token};

#[derive(Debug)]
pub struct Record {
    pub is_union: bool,
    pub fields: Vec<Field>,
    pub size: usize,
    pub alignment: usize,
    /// How many records lie inside each other in it.
    depth: usize,
}

#[derive(Debug)]
pub struct Field {
    /// Empty for a struct or a union whose members count as those of the outer one.
    pub name: String,
    /// A pointer is [`Kind::DeviceSized`].
    pub ty: Type,
    pub offset: usize,
    pub size: usize,
}

/// No kernel has use for a larger one.
const MAX_SIZE: usize = 1 << 30;

/// The `N` of `aligned(N)` among `attributes`, or 1.
fn stated_alignment(attributes: &[Token]) -> Result<usize, String> {
    let Some(at) = (attributes.iter()).position(|word| word.text.trim_matches('_') == "aligned")
    else {
        return Ok(1);
    };
    let rest =
        Some(&attributes[at + 1..]).filter(|rest| rest.first().is_some_and(|open| open.is("(")));
    let number = rest.and_then(|rest| expression::evaluate(lex::enclosed(rest).ok()?.0));
    (number.and_then(|number| usize::try_from(number).ok()))
        .filter(|number| number.is_power_of_two() && *number <= 1 << 16)
        .ok_or_else(|| "an alignment in it is no plain number".into())
}

impl Type {
    /// Its size, its alignment and its depth. `Err` completes "its member `x` ..".
    fn extent(&self) -> Result<(usize, usize, usize), String> {
        let plain = |size| Ok((size, size, 0));
        match &self.kind {
            Kind::Number(scalar, lanes) => {
                plain(scalar.size() as usize * usize::from(*lanes).next_power_of_two())
            }
            Kind::Enum => plain(4),
            Kind::DeviceSized if self.names.last().is_some_and(|name| name == "bool") => plain(1),
            Kind::DeviceSized => plain(8),
            Kind::Array(element, Some(length @ 1..)) => {
                let (size, alignment, depth) = element.extent()?;
                Ok((size.saturating_mul(*length), alignment, depth))
            }
            Kind::Array(..) => Err("has a length that is no plain number".into()),
            Kind::Record(record) => match record.get() {
                Some(Ok(record)) => Ok((record.size, record.alignment, record.depth)),
                _ => Err("is a struct that cannot be read".into()),
            },
            _ => Err("has a type that cannot be read".into()),
        }
    }

    /// What it points to does not matter to a layout, and may be the record itself.
    fn without_pointee(self) -> Type {
        match self.kind {
            Kind::Pointer(_) => Type::new(Kind::DeviceSized, None),
            Kind::Array(element, length) => Type {
                kind: Kind::Array(Box::new(element.without_pointee()), length),
                ..self
            },
            _ => self,
        }
    }
}

impl Scope {
    /// Reads what is between a record's braces. `Err` says why it has no layout.
    pub(super) fn record(
        &mut self,
        mut body: &[Token],
        is_union: bool,
        attributes: &[Token],
    ) -> Result<Record, String> {
        let is_packed = |attributes: &[Token]| {
            attributes
                .iter()
                .any(|word| word.text.trim_matches('_') == "packed")
        };
        let mut record = Record {
            is_union,
            fields: Vec::new(),
            size: 0,
            alignment: stated_alignment(attributes)?,
            depth: 0,
        };
        let mut packs = is_packed(attributes);
        let mut has_gap = false;
        while !body.is_empty() {
            let item = Item::take(&mut body).map_err(|problem| problem.message)?;
            packs |= is_packed(&item.attributes);
            for (name, ty) in self.members(&item)? {
                let (size, alignment, depth) =
                    (ty.extent()).map_err(|why| format!("its member `{name}` {why}"))?;
                let alignment = alignment.max(stated_alignment(&item.attributes)?);
                let offset = if is_union {
                    0
                } else {
                    record.size.next_multiple_of(alignment)
                };
                has_gap |= offset > record.size;
                record.size = record.size.max(offset.saturating_add(size));
                record.alignment = record.alignment.max(alignment);
                record.depth = record.depth.max(depth + 1);
                if record.size > MAX_SIZE || record.depth > MAX_DEPTH {
                    return Err("it is too large, or nested too deep".into());
                }
                record.fields.push(Field {
                    name,
                    ty,
                    offset,
                    size,
                });
            }
        }
        has_gap |= !record.size.is_multiple_of(record.alignment);
        record.size = record.size.next_multiple_of(record.alignment);
        match record.size {
            0 => Err("it is empty".into()),
            _ if packs && has_gap => Err("it is packed".into()),
            _ => Ok(record),
        }
    }

    fn members(&mut self, item: &Item) -> Result<Vec<(String, Type)>, String> {
        if item.head.is_empty() {
            return Ok(Vec::new());
        }
        let unreadable = || {
            let text: String = lex::spell(&item.head).chars().take(80).collect();
            format!("its member `{text}` cannot be read")
        };
        let mut rest = &item.head[..];
        let base = (self.specifiers(&mut rest, &item.attributes))
            .filter(|_| !item.is_reshaped())
            .ok_or_else(unreadable)?;
        if rest.is_empty() {
            let is_member = matches!(base.kind, Kind::Record(_)) && base.names.is_empty();
            return Ok(Vec::from_iter(is_member.then(|| (String::new(), base))));
        }
        let member = |tokens| {
            let (name, ty) = declarator(base.clone(), tokens, 0).ok_or_else(unreadable)?;
            Ok((name.text.to_string(), ty.without_pointee()))
        };
        lex::split_at_commas(rest).map(member).collect()
    }
}
