//! Specifiers and declarators: the parts of a declaration that spell a type.

use std::sync::Arc;

use super::attributes::Attributes;
use super::{Parsed, Parser, Symbol};
use crate::checked::tree::{IMAGES, Number, Qualified, Type};
use crate::{Access, Address, MAX_DEPTH, Position, Scalar};

/// What the words before a declarator say.
pub(super) struct Specifiers {
    pub base: Qualified,
    pub is_typedef: bool,
    pub is_kernel: bool,
    pub is_static: bool,
    pub is_extern: bool,
    pub attributes: Attributes,
}

pub(super) struct Declarator<'a> {
    /// Empty if it has none.
    pub name: &'a str,
    pub at: Position,
    /// For a function, that of its result.
    pub object: Qualified,
    /// `Some` for a function.
    pub parameters: Option<Vec<Declarator<'a>>>,
    pub attributes: Attributes,
}

/// No device holds a larger variable, and sums of sizes stay far from overflow.
pub(super) const MAX_SIZE: u64 = 1 << 32;

const INTEGER_WORDS: [&str; 6] = ["signed", "unsigned", "char", "short", "int", "long"];
const OTHER_WORDS: &str = "typedef kernel __kernel static extern inline __inline __inline__ struct union enum \
    const __const volatile __volatile __volatile__ restrict __restrict __restrict__ __attribute__ __attribute";

/// Types whose objects the driver manages, with what they are for.
const REFUSED: [(&str, &str); 5] = [
    ("pipe", "a pipe"),
    ("reserve_id_t", "a pipe"),
    ("queue_t", "a device queue"),
    ("clk_event_t", "a device queue"),
    ("ndrange_t", "a device queue"),
];

impl<'a> Parser<'a> {
    /// `size_t`, or with `signed` `ptrdiff_t`.
    pub(super) fn size_type(&self, signed: bool) -> Number {
        let unsigned = if self.dialect.address_bits == 32 {
            Number::UINT
        } else {
            Number::ULONG
        };
        unsigned.integer(signed)
    }

    /// An atomic type is its plain one: the atomic functions give it back its name.
    fn built_in_type(&self, word: &str) -> Option<Type> {
        let plain = word.strip_prefix("atomic_").unwrap_or(word);
        if let Some((scalar, lanes)) = Scalar::with_lanes(plain) {
            return Some(Number { scalar, lanes }.into());
        }
        Some(match (plain, word) {
            ("size_t" | "uintptr_t", _) => self.size_type(false).into(),
            ("ptrdiff_t" | "intptr_t", _) => self.size_type(true).into(),
            (_, "void") => Type::Void,
            (_, "bool") => Type::Bool,
            (_, "sampler_t") => Type::Sampler,
            (_, "atomic_flag") => Number::INT.into(),
            (_, "event_t" | "cl_mem_fence_flags") => Number::UINT.into(),
            _ => Type::Image(
                IMAGES.iter().find(|kind| kind.name == word)?,
                Access::ReadOnly,
            ),
        })
    }

    /// Whether a declaration or a type starts at a token ahead.
    pub(super) fn is_type_at(&self, ahead: usize) -> bool {
        let word = self.peek_at(ahead);
        match self.find(word) {
            Some(symbol) => matches!(symbol, Symbol::Type(_)),
            None if !word.starts_with(|c: char| c == '_' || c.is_ascii_lowercase()) => false,
            None => {
                INTEGER_WORDS.contains(&word)
                    || OTHER_WORDS.split(' ').any(|known| known == word)
                    || Address::named(word).is_some()
                    || Access::named(word).is_some()
                    || REFUSED.iter().any(|(name, _)| *name == word)
                    || self.built_in_type(word).is_some()
            }
        }
    }

    /// Applies the next token if it is a qualifier. `restrict` is a promise, and is dropped.
    fn qualifier(&mut self, object: &mut Qualified) -> bool {
        let word = self.peek();
        match (word, Address::named(word)) {
            // Before OpenCL C 2.0, `generic` is an ordinary name.
            ("generic", _) if !self.is_type_at(1) => return false,
            (_, Some(space)) => object.space = space,
            ("const" | "__const", _) => object.is_const = true,
            ("volatile" | "__volatile" | "__volatile__", _) => object.is_volatile = true,
            ("restrict" | "__restrict" | "__restrict__", _) => {}
            _ => return false,
        }
        self.next += 1;
        true
    }

    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers> {
        let mut said = Specifiers {
            base: Type::Void.into(),
            is_typedef: false,
            is_kernel: false,
            is_static: false,
            is_extern: false,
            attributes: Attributes::default(),
        };
        let (mut named, mut integer, mut access) = (None::<Qualified>, Vec::new(), None);
        let at = self.at();
        loop {
            self.attributes(&mut said.attributes)?;
            if self.qualifier(&mut said.base) {
                continue;
            }
            match self.peek() {
                "typedef" => said.is_typedef = true,
                "kernel" | "__kernel" => said.is_kernel = true,
                "static" => said.is_static = true,
                "extern" => said.is_extern = true,
                "inline" | "__inline" | "__inline__" => {}
                word if Access::named(word).is_some() => access = Access::named(word),
                word if INTEGER_WORDS.contains(&word) && named.is_none() => integer.push(word),
                _ if named.is_some() || !integer.is_empty() => break,
                _ => {
                    named = Some(self.named_type()?);
                    continue;
                }
            }
            self.next += 1;
        }
        let from_words =
            || Some(Type::from(Number::of(Scalar::of_integer_words(&integer)?)).into());
        let mut base = (named.or_else(from_words))
            .ok_or_else(|| at.problem(format!("`{}` is no type of OpenCL C", integer.join(" "))))?;
        if let (Type::Image(_, own), Some(access)) = (&mut base.ty, access) {
            *own = access;
        }
        base.space = base.space.min(said.base.space);
        base.is_const |= said.base.is_const;
        base.is_volatile |= said.base.is_volatile;
        Ok(Specifiers { base, ..said })
    }

    fn named_type(&mut self) -> Parsed<Qualified> {
        let at = self.at();
        if !self.is_at_name() {
            return Err(self.unexpected("a type"));
        }
        let word = self.name()?;
        let ty = match (word, self.find(word)) {
            ("struct" | "union", _) => self.nested(|this| this.record(word))?,
            ("enum", _) => self.enumeration()?,
            (_, Some(Symbol::Type(object))) => return Ok(object.clone()),
            _ => match (
                self.built_in_type(word),
                REFUSED.iter().find(|(name, _)| *name == word),
            ) {
                (Some(ty), _) => ty,
                (_, Some((_, what))) => return Err(at.problem(format!("it uses {what}"))),
                _ if self.dialect.has_late_types && !self.spoiled.contains_key(word) => {
                    Type::Record(super::records::undefined(word.into(), false))
                }
                _ => return Err(self.unknown(word, at, format!("the type `{word}` is not known"))),
            },
        };
        Ok(ty.into())
    }

    /// A type as a cast or `sizeof` spells it.
    pub(super) fn type_name(&mut self) -> Parsed<Qualified> {
        let base = self.specifiers()?.base;
        Ok(self.declarator(base)?.object)
    }

    pub(super) fn declarator(&mut self, base: Qualified) -> Parsed<Declarator<'a>> {
        self.nested(|this| this.declarator_of(base))
    }

    fn declarator_of(&mut self, mut object: Qualified) -> Parsed<Declarator<'a>> {
        let mut attributes = Attributes::default();
        while self.peek() == "*" {
            if matches!(object.ty, Type::Pointer(_) | Type::Image(..)) {
                self.require_data(&object.ty, self.at())?;
            }
            self.next += 1;
            object = object.pointer().into();
            while self.qualifier(&mut object) {}
            self.attributes(&mut attributes)?;
        }
        let at = self.at();
        if self.peek() == "(" && self.peek_at(1) == "^" {
            return Err(at.problem("it uses a block"));
        }
        // In `(*name)[4]` what follows the brackets applies first.
        if self.peek() == "(" && self.peek_at(1) != ")" && !self.is_type_at(1) {
            let inner = self.next + 1;
            self.skip();
            if self.peek() == "(" {
                return Err(at.problem("it uses a pointer to a function"));
            }
            let object = self.dimensions(object)?;
            let end = std::mem::replace(&mut self.next, inner);
            let mut declarator = self.declarator(object)?;
            self.expect(")")?;
            self.next = end;
            self.attributes(&mut declarator.attributes)?;
            return Ok(declarator);
        }
        let name = if self.is_at_name() { self.name()? } else { "" };
        let parameters = self.eat("(").then(|| self.parameters()).transpose()?;
        let object = self.dimensions(object)?;
        self.attributes(&mut attributes)?;
        Ok(Declarator {
            name,
            at,
            object,
            parameters,
            attributes,
        })
    }

    fn dimensions(&mut self, mut object: Qualified) -> Parsed<Qualified> {
        let (at, mut lengths) = (self.at(), Vec::new());
        while self.eat("[") {
            while self.qualifier(&mut Type::Void.into()) || self.eat("static") {}
            lengths.push(if self.peek() == "]" { 0 } else { self.count()? });
            self.expect("]")?;
        }
        for length in lengths.into_iter().rev() {
            self.require_data(&object.ty, at)?;
            object.ty = Type::Array(Arc::new(object.ty), length);
            require_bounded(&object.ty, at)?;
        }
        Ok(object)
    }

    fn parameters(&mut self) -> Parsed<Vec<Declarator<'a>>> {
        if self.peek() == "void" && self.peek_at(1) == ")" {
            self.next += 1;
        }
        self.list(")", |this| {
            let base = this.specifiers()?.base;
            let mut parameter = this.declarator(base)?;
            if parameter.parameters.is_some() {
                return Err(parameter.at.problem("it uses a pointer to a function"));
            }
            if let Type::Array(element, _) = &parameter.object.ty {
                let ty = Type::clone(element);
                parameter.object = Qualified {
                    ty,
                    ..parameter.object
                }
                .pointer()
                .into();
            }
            parameter.object.space = Address::Private;
            Ok(parameter)
        })
    }
}

pub(super) fn require_bounded(ty: &Type, at: Position) -> Parsed<()> {
    if ty.size() > MAX_SIZE || ty.depth() > MAX_DEPTH {
        return Err(at.problem(format!(
            "this type is larger than 4 GiB, or nested more than {MAX_DEPTH} deep"
        )));
    }
    Ok(())
}
