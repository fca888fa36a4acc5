//! Chooses the Rust type that a getter returns for a C type.

use std::collections::BTreeMap;

use super::names::Namer;
use super::scalars::Scalars;
use crate::c::{Length, Member, Parsed, Scalar, Type};
use crate::model::{Answer, Model, Reading, Record, Set, TypeItem, TypeKind};

const ADDRESS: &str = "*mut core::ffi::c_void";

pub(super) struct RustTypes<'a, 'n> {
    namer: &'a mut Namer<'n>,
    scalars: &'a Scalars<'a>,
    types: BTreeMap<&'a str, &'a TypeItem>,
    sets: BTreeMap<&'a str, &'a Set>,
    pub records: BTreeMap<String, Record>,
}

fn reading(ty: impl Into<String>, reader: &str) -> Reading {
    let (ty, reader) = (ty.into(), reader.to_owned());
    Reading {
        ty,
        lossless: reader.clone(),
        reader,
    }
}

/// How an answer of unknown type is read.
pub(super) fn bytes() -> Reading {
    reading("Vec<u8>", "bytes")
}

impl<'a, 'n> RustTypes<'a, 'n> {
    pub fn new(namer: &'a mut Namer<'n>, model: &'a Model, scalars: &'a Scalars<'a>) -> Self {
        Self {
            namer,
            scalars,
            types: model
                .types
                .iter()
                .map(|item| (item.name.as_str(), item))
                .collect(),
            sets: model
                .sets
                .iter()
                .map(|set| (set.c_name.as_str(), set))
                .collect(),
            records: BTreeMap::new(),
        }
    }

    pub fn reading(&mut self, query: &str, answer: &Answer) -> Parsed<Reading> {
        let word = answer.reading.as_deref();
        let misplaced = || {
            format!(
                "a `{}` cannot be read as `{}`",
                answer.c_type(),
                word.unwrap_or("")
            )
        };
        match (answer.c_type().as_str(), word) {
            ("char[]", None) => return Ok(reading("String", "text")),
            ("char[]", Some(word @ ("verbatim" | "log"))) => return Ok(reading("String", word)),
            ("char[]", Some(word @ ("words" | "names"))) => {
                return Ok(reading("Vec<String>", word));
            }
            ("char[]", Some("version")) => {
                let lossless = "text".to_owned();
                return Ok(Reading {
                    lossless,
                    ..reading("crate::Version", "version")
                });
            }
            ("const char*[]", None) => return Ok(reading("Vec<String>", "strings")),
            _ => {}
        }
        let element = match word {
            None | Some("optional" | "unmeasured") => {
                match self.namer.input.rules.getters.types.get(query) {
                    Some(row) => row.get_ref().clone(),
                    None => self.element(&answer.ty)?,
                }
            }
            Some("uuid") if self.element(&answer.ty)? == "[u8; 16]" => "crate::info::Uuid".into(),
            Some(set) => set_path(self.sets.get(set).ok_or_else(misplaced)?),
        };
        Ok(match (answer.list, word) {
            (true, Some("optional")) => return Err(misplaced()),
            (_, Some("optional")) if !self.is_handle(&answer.ty) => return Err(misplaced()),
            (false, Some("unmeasured")) => return Err(misplaced()),
            (true, Some(word @ "unmeasured")) => {
                reading(format!("Vec<{element}>"), &format!("{word}::<{element}>"))
            }
            (true, _) if element == "u8" => bytes(),
            (true, _) => reading(format!("Vec<{element}>"), &format!("list::<{element}>")),
            (false, Some("optional")) => reading(
                format!("Option<{element}>"),
                &format!("optional::<{element}>"),
            ),
            (false, _) => reading(&element, &format!("one::<{element}>")),
        })
    }

    fn is_handle(&self, ty: &Type) -> bool {
        let kind = ty
            .name()
            .and_then(|name| self.types.get(name))
            .map(|item| &item.kind);
        matches!(
            kind,
            Some(TypeKind::Alias {
                ty: Type::Pointer { .. },
                ..
            })
        )
    }

    /// A Rust type that implements `Element` and is read from one `ty`.
    fn element(&mut self, ty: &Type) -> Parsed<String> {
        let name = match ty {
            Type::Pointer { .. } | Type::Callback(_) => return Ok(ADDRESS.into()),
            Type::Array(element, Length::Number(length)) => {
                return Ok(format!("[{}; {length}]", self.element(element)?));
            }
            _ => ty
                .name()
                .ok_or_else(|| format!("`{ty}` has no Rust type"))?,
        };
        let input = self.namer.input;
        // A row is for the form that the Rust type was written against.
        let row = input.row(&input.rules.getters.types, name);
        if let Some(row) = row.filter(|_| input.layers.c_name(name) == name) {
            return Ok(row.get_ref().clone());
        }
        if let Some(set) = self.sets.get(name) {
            return Ok(set_path(set));
        }
        match (self.scalars.get(name), self.types.get(name).copied()) {
            (Some(scalar), _) => Ok(scalar_name(scalar)),
            (None, Some(item)) => match &item.kind {
                TypeKind::Alias { ty, .. } | TypeKind::Foreign(Some(ty)) => self.element(ty),
                TypeKind::Vector { element, lanes, .. } => Ok(format!(
                    "[{}; {lanes}]",
                    self.element(&Type::Named(element.clone()))?
                )),
                TypeKind::Record {
                    union: false,
                    members,
                    ..
                } => self.record(item, members),
                _ => Err(format!("`{name}` has no Rust type")),
            },
            (None, None) => Err(format!("`{name}` has no Rust type")),
        }
    }

    fn record(&mut self, item: &TypeItem, members: &[Member]) -> Parsed<String> {
        if !self.records.contains_key(&item.name) {
            let mut fields = Vec::new();
            for member in members {
                let Member::Field(field) = member else {
                    return Err(format!("`{}` holds a union", item.name));
                };
                if self.namer.input.rules.getters.padding.contains(&field.name) {
                    continue;
                }
                let ty = match &field.ty {
                    Type::Array(element, _) if element.name() == Some("char") => "String".into(),
                    ty => self.element(ty)?,
                };
                fields.push((field.clone(), ty));
            }
            let (name, former) = self.namer.type_names(&item.name);
            let (c_name, origin) = (item.name.clone(), item.origin.clone());
            self.records.insert(
                c_name.clone(),
                Record {
                    name,
                    former,
                    c_name,
                    origin,
                    fields,
                },
            );
        }
        Ok(format!("crate::info::{}", self.records[&item.name].name))
    }
}

fn set_path(set: &Set) -> String {
    format!(
        "crate::{}::{}",
        if set.flags { "flags" } else { "enums" },
        set.name
    )
}

fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::F32 => "f32".into(),
        Scalar::F64 => "f64".into(),
        Scalar::Int { bits, signed } => {
            let width = bits.map_or("size".into(), |bits| bits.to_string());
            format!("{}{width}", if signed { 'i' } else { 'u' })
        }
    }
}
