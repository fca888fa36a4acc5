//! Structs, unions and enums.

use std::sync::{Arc, OnceLock};

use super::attributes::Attributes;
use super::types::{Declarator, require_bounded};
use super::{Parsed, Parser, Symbol};
use crate::checked::tree::{Expr, Field, Layout, Number, Record, Type};

/// A record has no more fields than this, which bounds the search for one.
const MAX_FIELDS: usize = 4096;

pub(super) fn undefined(name: String, is_union: bool) -> Arc<Record> {
    Arc::new(Record {
        name,
        is_union,
        layout: OnceLock::new(),
    })
}

impl<'a> Parser<'a> {
    /// What follows the `keyword`, which is `struct` or `union`.
    pub(super) fn record(&mut self, keyword: &str) -> Parsed<Type> {
        let (start, at, mut attributes) = (self.next, self.at(), Attributes::default());
        self.attributes(&mut attributes)?;
        let tag = self.is_at_name().then(|| self.name()).transpose()?;
        let name = tag.map_or(keyword.into(), |tag| format!("{keyword} {tag}"));
        let is_definition = self.eat("{");
        let earlier = match is_definition {
            true => self.scopes.last().and_then(|scope| scope.get(&*name)),
            false => self.find(&name),
        };
        let record = match earlier {
            Some(Symbol::Type(object)) if tag.is_some() => match &object.ty {
                Type::Record(record) => Arc::clone(record),
                _ => return Err(at.problem("this tag names something else")),
            },
            _ => undefined(name.clone(), keyword == "union"),
        };
        let ty = Type::Record(Arc::clone(&record));
        if tag.is_some() {
            self.declare(&name, Symbol::Type(ty.clone().into()));
        }
        if !is_definition {
            return Ok(ty);
        }
        let members = self.members()?;
        self.attributes(&mut attributes)?;
        self.require_known_pragmas(start)?;
        if members.is_empty() || members.len() > MAX_FIELDS {
            return Err(at.problem(format!("`{name}` must have from 1 to {MAX_FIELDS} fields")));
        }
        if (record
            .layout
            .set(lay_out(members, record.is_union, &attributes)))
        .is_err()
        {
            return Err(at.problem(format!("`{name}` is defined twice")));
        }
        require_bounded(&ty, at).map(|()| ty)
    }

    fn members(&mut self) -> Parsed<Vec<Declarator<'a>>> {
        let mut members = Vec::new();
        while !self.eat("}") {
            if self.eat(";") {
                continue;
            }
            let specifiers = self.specifiers()?;
            let has_declarator = self.peek() != ";";
            members.extend(self.list(";", |this| {
                let mut member = this.declarator(specifiers.base.clone())?;
                this.require_data(&member.object.ty, member.at)?;
                require_bounded(&member.object.ty, member.at)?;
                member.attributes.align = member.attributes.align.max(specifiers.attributes.align);
                member.attributes.is_packed |= specifiers.attributes.is_packed;
                Ok(member)
            })?);
            // `union { .. };` has no declarator.
            let is_anonymous =
                matches!(&specifiers.base.ty, Type::Record(inner) if !inner.name.contains(' '));
            if is_anonymous && !has_declarator {
                members.push(Declarator {
                    name: "",
                    at: self.at(),
                    object: specifiers.base,
                    parameters: None,
                    attributes: specifiers.attributes,
                });
            }
        }
        Ok(members)
    }

    /// What follows `enum`. As in Clang, the type is unsigned unless a value is negative.
    pub(super) fn enumeration(&mut self) -> Parsed<Type> {
        let at = self.at();
        let tag = self.is_at_name().then(|| self.name()).transpose()?;
        let name = format!("enum {}", tag.unwrap_or_default());
        if !self.eat("{") {
            return match self.find(&name) {
                Some(Symbol::Type(object)) => Ok(object.ty.clone()),
                _ => Err(self.unknown(
                    tag.unwrap_or_default(),
                    at,
                    format!("`{name}` is not known"),
                )),
            };
        }
        let mut next = 0;
        let values = self.list("}", |this| {
            let name = this.name()?;
            let value = if this.eat("=") { this.integer()? } else { next };
            let ty = match (i32::try_from(value), u32::try_from(value)) {
                (Ok(_), _) => Number::INT,
                (_, Ok(_)) => Number::UINT,
                _ => {
                    return Err(this
                        .at()
                        .problem(format!("`{name}` does not fit in 32 bits")));
                }
            };
            this.declare(name, Symbol::Constant(Expr::int(value, ty)));
            next = value + 1;
            Ok(value)
        })?;
        if self.peek().starts_with("__attribute") {
            return Err(self
                .at()
                .problem("an attribute may change the size of this enum"));
        }
        let is_signed = values.iter().any(|value| *value < 0);
        if is_signed && values.iter().any(|value| *value > i32::MAX.into()) {
            return Err(at.problem("this enum does not fit in 32 bits"));
        }
        let ty = Type::from(Number::INT.integer(is_signed));
        self.declare(&name, Symbol::Type(ty.clone().into()));
        Ok(ty)
    }
}

/// C's rule: each field at the next multiple of its alignment.
fn lay_out(members: Vec<Declarator<'_>>, is_union: bool, attributes: &Attributes) -> Layout {
    let mut layout = Layout {
        fields: Vec::new(),
        size: 0,
        align: attributes.align.unwrap_or(1),
        depth: 0,
    };
    for member in members {
        let object = member.object;
        let own = match attributes.is_packed || member.attributes.is_packed {
            true => 1,
            false => object.align.unwrap_or(object.ty.align()),
        };
        let align = own.max(member.attributes.align.unwrap_or(1));
        let offset = if is_union {
            0
        } else {
            layout.size.next_multiple_of(align)
        };
        layout.size = layout.size.max(offset + object.ty.size());
        layout.align = layout.align.max(align);
        layout.depth = layout.depth.max(1 + object.ty.depth());
        layout.fields.push(Field {
            name: member.name.into(),
            ty: object.ty,
            is_volatile: object.is_volatile,
            offset,
        });
    }
    layout.size = layout.size.next_multiple_of(layout.align);
    layout
}

/// The field called `name` with its offset, looking into the fields that have no name.
pub(super) fn find_field<'a>(ty: &'a Type, name: &str) -> Option<(&'a Field, u64)> {
    let Type::Record(record) = ty else {
        return None;
    };
    (record.layout.get()?.fields.iter()).find_map(|field| match &*field.name {
        "" => find_field(&field.ty, name).map(|(inner, offset)| (inner, field.offset + offset)),
        own => (own == name).then_some((field, field.offset)),
    })
}
