//! The public names that are generated, so that one cannot vanish or change unnoticed.
//!
//! They are kept in `registry/public.lock`, because an edit to the rules can break a user's build
//! as surely as a new registry can.

use std::collections::BTreeMap;
use std::fmt;

use crate::c::{Member, Primitive, Signature, Type};
use crate::error::{Error, Result};
use crate::model::{Model, TypeKind, Variant};
use crate::resolve::names::field_name;

/// Each public path, and what a user's code can rely on about it.
#[derive(Clone, Debug, Default)]
pub struct Surface(BTreeMap<String, Entry>);

#[derive(Clone, Debug)]
struct Entry {
    shape: String,
    source: String,
}

/// A public name that vanishes or changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Break {
    /// Its path in Rust.
    pub path: String,
    /// The item or extension that it is made from. Empty if the old surface came from a file.
    pub source: String,
    /// What it was.
    pub before: String,
    /// What it becomes, unless it vanishes.
    pub after: Option<String>,
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, before, .. } = self;
        match &self.after {
            None => write!(f, "`{path}` vanishes"),
            Some(after) => write!(f, "`{path}` changes from `{before}` to `{after}`"),
        }
    }
}

impl Surface {
    /// The public names that `model` gives.
    pub fn of(model: &Model) -> Self {
        let types = model
            .types
            .iter()
            .map(|item| (item.name.as_str(), &item.kind))
            .collect();
        let raw = model.types.iter().map(|item| (&item.name, &item.former));
        let sets = model.sets.iter().map(|set| (&set.name, &set.former));
        let records = model
            .records
            .iter()
            .map(|record| (&record.name, &record.former));
        let first_names = raw
            .chain(sets)
            .chain(records)
            .filter_map(|(name, former)| Some((name.as_str(), former.first()?.as_str())))
            .collect();
        let mut builder = Builder {
            types,
            first_names,
            surface: Self::default(),
        };
        builder.raw(model);
        builder.safe(model);
        builder.surface
    }

    /// The paths that `other` has too, with the same shape.
    pub fn shared_with(mut self, other: &Self) -> Self {
        let is_same = |path: &String, own: &mut Entry| {
            (other.0.get(path)).is_some_and(|entry| entry.shape == own.shape)
        };
        self.0.retain(is_same);
        self
    }

    /// The same paths, each with the source that it has in `other`, or none.
    pub(crate) fn with_sources_of(mut self, other: &Self) -> Self {
        for (path, entry) in &mut self.0 {
            entry.source = other.source(path).unwrap_or_default().to_owned();
        }
        self
    }

    /// The item or extension that `path` is made from.
    pub(crate) fn source(&self, path: &str) -> Option<&str> {
        Some(&self.0.get(path)?.source)
    }

    /// Each path and its source.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        (self.0.iter()).map(|(path, entry)| (path.as_str(), entry.source.as_str()))
    }

    /// What a user's code can rely on in `self` and cannot in `next`.
    pub fn breaks(&self, next: &Self) -> Vec<Break> {
        let broken = self.0.iter().filter_map(|(path, old)| {
            let after = next.0.get(path).map(|new| &new.shape);
            (after != Some(&old.shape)).then(|| Break {
                path: path.clone(),
                source: old.source.clone(),
                before: old.shape.clone(),
                after: after.cloned(),
            })
        });
        broken.collect()
    }

    /// The text of the file.
    pub fn write(&self) -> String {
        crate::lock::frame(
            self.0
                .iter()
                .map(|(path, entry)| format!("{path} {}", entry.shape)),
        )
    }

    /// Reads the file. `file` is its name in messages.
    pub fn read(file: &str, bytes: &[u8]) -> Result<Self> {
        let mut surface = Self::default();
        crate::lock::unframe(file, bytes, |line, text| {
            let Some((path, shape)) = text.split_once(' ').filter(|_| text.starts_with("cl"))
            else {
                return Err(Error::at(file, line, "expected a path and a type"));
            };
            let (shape, source) = (shape.to_owned(), String::new());
            surface.0.insert(path.to_owned(), Entry { shape, source });
            Ok(())
        })?;
        Ok(surface)
    }
}

struct Builder<'a> {
    types: BTreeMap<&'a str, &'a TypeKind>,
    /// The name that stands for a renamed type in shapes, so that an alias hides the rename.
    first_names: BTreeMap<&'a str, &'a str>,
    surface: Surface,
}

fn all<'a>(name: &'a String, former: &'a [String]) -> impl Iterator<Item = &'a String> + Clone {
    std::iter::once(name).chain(former)
}

impl Builder<'_> {
    fn add<'n>(
        &mut self,
        parent: &str,
        names: impl Iterator<Item = &'n String>,
        source: &str,
        shape: &str,
    ) {
        for name in names {
            let (shape, source) = (shape.to_owned(), source.to_owned());
            self.surface
                .0
                .insert(format!("{parent}::{name}"), Entry { shape, source });
        }
    }

    /// A type as the compiler sees it: with aliases expanded and parameters nameless.
    ///
    /// An alias of a callback stays a name, since expanding those could multiply without bound.
    fn expand(&self, ty: &Type) -> String {
        match ty {
            Type::Named(name) | Type::Tag(name) => self.expand_name(name),
            Type::Pointer { to, constant: true } => format!("*const {}", self.expand(to)),
            Type::Pointer {
                to,
                constant: false,
            } => format!("*mut {}", self.expand(to)),
            Type::Array(element, length) => format!("[{}; {length}]", self.expand(element)),
            Type::Callback(signature) => self.function(signature),
        }
    }

    fn expand_name(&self, name: &str) -> String {
        match self.types.get(name) {
            Some(TypeKind::Alias { ty, .. } | TypeKind::Foreign(Some(ty)))
                if !matches!(ty, Type::Callback(_)) =>
            {
                self.expand(ty)
            }
            _ if self.first_names.contains_key(name) => self.first_names[name].to_owned(),
            _ => Primitive::named(name)
                .map_or(name, |primitive| primitive.rust)
                .to_owned(),
        }
    }

    /// A type in `cl`, as its users write it.
    fn public(&self, ty: &str) -> String {
        let is_end = |c: char| !c.is_alphanumeric() && c != '_';
        let words = ty.split_inclusive(is_end).map(|piece| {
            let word = piece.trim_end_matches(is_end);
            piece.replacen(word, self.first_names.get(word).unwrap_or(&word), 1)
        });
        words.collect::<String>().replace("crate::", "cl::")
    }

    fn function(&self, signature: &Signature) -> String {
        let types: Vec<_> = signature.types().map(|ty| self.expand(ty)).collect();
        format!("fn({}) -> {}", types[1..].join(", "), types[0])
    }

    fn members(&self, members: &[Member]) -> String {
        let member = |member: &Member| {
            let fields = member.fields().iter();
            let fields: Vec<_> = fields
                .map(|f| format!("{}: {}", field_name(&f.name), self.expand(&f.ty)))
                .collect();
            fields.join(" | ")
        };
        members.iter().map(member).collect::<Vec<_>>().join(", ")
    }

    fn variants<'v>(&mut self, parent: &str, variants: impl Iterator<Item = &'v Variant>) {
        for Variant {
            name,
            former,
            constant,
            value,
            ..
        } in variants.filter(|variant| !variant.origin.beta)
        {
            self.add(parent, all(name, former), constant, &format!("= {value}"));
        }
    }

    fn raw(&mut self, model: &Model) {
        for item in model.types.iter().filter(|it| !it.origin.beta) {
            let shape = match &item.kind {
                TypeKind::Opaque | TypeKind::Foreign(None) => "opaque".to_owned(),
                TypeKind::Dispatch(slots) => {
                    let parent = format!("cl_sys::{}", item.name);
                    for (index, slot) in slots.iter().enumerate() {
                        self.add(&parent, [slot].into_iter(), slot, &format!("slot {index}"));
                    }
                    "opaque".to_owned()
                }
                TypeKind::Alias { ty, .. } | TypeKind::Foreign(Some(ty)) => {
                    format!("type {}", self.expand(ty))
                }
                TypeKind::Record {
                    union: false,
                    members,
                    ..
                } => format!("struct {{ {} }}", self.members(members)),
                TypeKind::Record {
                    union: true,
                    members,
                    ..
                } => format!("union {{ {} }}", self.members(members)),
                TypeKind::Vector { element, lanes, .. } => {
                    format!("vector [{}; {lanes}]", self.expand_name(element))
                }
            };
            self.add("cl_sys", all(&item.name, &item.former), &item.name, &shape);
        }
        for item in model.constants.iter().filter(|it| !it.origin.beta) {
            let shape = format!("{} = {}", self.expand_name(&item.ty), item.value);
            self.add("cl_sys", all(&item.name, &item.former), &item.name, &shape);
        }
        for item in model.macros.iter().filter(|it| !it.origin.beta) {
            let ty = self.expand_name(&item.ty);
            let shape = format!(
                "fn({}) -> {ty}",
                vec![ty.as_str(); item.params.len()].join(", ")
            );
            self.add("cl_sys", all(&item.name, &item.former), &item.name, &shape);
        }
        for item in model.extensions.iter().filter(|it| !it.origin.beta) {
            // The revision is the one value that an update is meant to change.
            for (name, shape) in item.constants.iter().flatten().zip(["&str", "u32"]) {
                self.add("cl_sys", [name].into_iter(), &item.name, shape);
            }
        }
        for item in model.commands.iter().filter(|it| !it.origin.beta) {
            let table = if item.origin.core.is_some() {
                "cl_sys::Api"
            } else {
                "cl_sys::Extensions"
            };
            let shape = self.function(&item.signature);
            self.add(table, all(&item.name, &item.former), &item.name, &shape);
        }
        self.variants(
            "cl_sys::ErrorCode",
            model.errors.iter().map(|error| &error.variant),
        );
        for family in model.families.iter().filter(|it| !it.origin.beta) {
            self.add(
                "cl_sys::info",
                all(&family.name, &family.former),
                &family.c_name,
                "enum",
            );
            for name in all(&family.name, &family.former) {
                self.variants(
                    &format!("cl_sys::info::{name}"),
                    family.queries.iter().map(|query| &query.variant),
                );
            }
        }
    }

    fn safe(&mut self, model: &Model) {
        for set in model.sets.iter().filter(|it| !it.origin.beta) {
            let module = if set.flags { "cl::flags" } else { "cl::enums" };
            let raw = self.expand_name(&set.raw);
            self.add(module, all(&set.name, &set.former), &set.c_name, &raw);
            for name in all(&set.name, &set.former) {
                self.variants(&format!("{module}::{name}"), set.members.iter());
            }
        }
        for record in model.records.iter().filter(|it| !it.origin.beta) {
            let names = all(&record.name, &record.former);
            self.add("cl::info", names.clone(), &record.c_name, "struct");
            for name in names {
                for (field, ty) in &record.fields {
                    let field = field_name(&field.name);
                    self.add(
                        &format!("cl::info::{name}"),
                        [&field].into_iter(),
                        &record.c_name,
                        &self.public(ty),
                    );
                }
            }
        }
        for getters in &model.getters {
            let family = &model.families[getters.family];
            for target in getters.targets.iter().filter(|_| !family.origin.beta) {
                // `impl<T> crate::Buffer<T>` is `cl::Buffer`.
                let name = target
                    .rsplit("::")
                    .next()
                    .and_then(|last| last.split('<').next());
                let target = format!("cl::{}", name.unwrap_or(target).trim());
                self.add(
                    &target,
                    [&getters.untyped].into_iter(),
                    &family.c_name,
                    "-> cl::info::Value",
                );
                let by_number = [&getters.by_number].into_iter();
                self.add(&target, by_number, &family.c_name, "-> Vec<u8>");
                for (query, getter) in family.queries.iter().zip(&getters.methods) {
                    let (Some(reading), false) = (&getter.reading, query.variant.origin.beta)
                    else {
                        continue;
                    };
                    let input = query
                        .input
                        .as_ref()
                        .map(|input| format!("({}) ", input.c_type()));
                    let shape = format!(
                        "{}-> {}",
                        input.unwrap_or_default(),
                        self.public(&reading.ty)
                    );
                    self.add(
                        &target,
                        all(&getter.name, &getter.former),
                        &query.variant.constant,
                        &shape,
                    );
                }
            }
        }
    }
}
