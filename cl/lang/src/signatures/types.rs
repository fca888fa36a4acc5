//! Types as a parameter spells them.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Record;
use crate::{Access, Address, Scalar};

/// Set where the members are given, to a record or to why it has no layout.
pub type Definition = Rc<OnceCell<Result<Record, String>>>;

#[derive(Clone, Debug)]
pub enum Kind {
    Void,
    /// A scalar has one lane.
    Number(Scalar, u8),
    Enum,
    /// A struct or a union.
    Record(Definition),
    Image,
    Sampler,
    Queue,
    /// `size_t`, `bool` and others whose size the device chooses.
    DeviceSized,
    /// A name that nothing declares, or a type that an attribute reshapes.
    Unknown,
    Pointer(Box<Type>),
    /// The length is `None` if it is left out or not a plain number.
    Array(Box<Type>, Option<usize>),
}

impl Kind {
    /// The built-in type of this name.
    pub fn named(word: &str) -> Option<Kind> {
        if let Some((scalar, lanes)) =
            Scalar::with_lanes(word.strip_prefix("atomic_").unwrap_or(word))
            && (lanes == 1 || !word.starts_with("atomic_"))
        {
            return Some(Kind::Number(scalar, lanes));
        }
        match word {
            "void" => Some(Kind::Void),
            "sampler_t" => Some(Kind::Sampler),
            "queue_t" => Some(Kind::Queue),
            "bool" | "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t" | "atomic_size_t"
            | "atomic_ptrdiff_t" | "atomic_intptr_t" | "atomic_uintptr_t" => {
                Some(Kind::DeviceSized)
            }
            "atomic_flag" => Kind::named("int"),
            _ if matches!(word.get(..7), Some("image1d" | "image2d" | "image3d"))
                && word.ends_with("_t") =>
            {
                Some(Kind::Image)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: Kind,
    /// What it is called, outermost typedef first: `["scalar", "real", "float"]`.
    pub names: Vec<String>,
    /// The typedefs among those names that merely rename another type.
    pub typedefs: Vec<Rc<Typedef>>,
    pub is_const: bool,
    pub is_pipe: bool,
    pub address: Option<Address>,
    pub access: Option<Access>,
}

impl Type {
    pub fn new(kind: Kind, name: Option<String>) -> Type {
        Type {
            kind,
            names: Vec::from_iter(name),
            typedefs: Vec::new(),
            is_const: false,
            is_pipe: false,
            address: None,
            access: None,
        }
    }

    /// Applies `word` if it is a qualifier.
    pub fn qualify(&mut self, word: &str) -> bool {
        match (
            word.trim_matches('_'),
            Address::named(word),
            Access::named(word),
        ) {
            (_, Some(address), _) => self.address = Some(address),
            (_, _, Some(access)) => self.access = Some(access),
            _ if word == "pipe" => self.is_pipe = true,
            // `__const` and `__restrict__` are spellings; `const_` is a name.
            _ if word.ends_with('_') && !word.starts_with("__") => return false,
            ("const", ..) => self.is_const = true,
            ("volatile" | "restrict", ..) => {}
            _ => return false,
        }
        true
    }

    /// The name that a driver gives this type or its pointee, and the built-in type of the numbers in it.
    pub(super) fn renamed_number(&self) -> Option<(String, String)> {
        let mut data = match &self.kind {
            Kind::Pointer(to) | Kind::Array(to, _) => to,
            _ => self,
        };
        let name = self.names.first().or(data.names.first())?;
        while let Kind::Array(element, _) = &data.kind {
            data = element;
        }
        let built_in = data.names.last()?;
        (matches!(data.kind, Kind::Number(..)) && name != built_in)
            .then(|| (name.clone(), built_in.replace("atomic_", "")))
    }

    /// Adds the qualifiers of `other`.
    pub fn qualified_like(mut self, other: &Type) -> Type {
        self.is_const |= other.is_const;
        self.is_pipe |= other.is_pipe;
        self.address = self.address.or(other.address);
        self.access = self.access.or(other.access);
        self
    }
}

/// A typedef as it was read, for the device's compiler to confirm.
#[derive(Debug, PartialEq)]
pub struct Typedef {
    pub name: String,
    /// Its text, macros expanded, up to the name.
    pub before: String,
    /// Its text after the name.
    pub after: String,
}

/// Whether OpenCL C forbids `word` as the name of a struct or a field.
pub fn is_reserved(word: &str) -> bool {
    const KEYWORDS: &str = "auto break case continue default do else enum event_t extern false for goto if inline \
        kernel __kernel register return signed sizeof static struct switch true typedef union unsigned vec_step while";
    KEYWORDS.split(' ').any(|keyword| keyword == word)
        || Kind::named(word).is_some()
        || Type::new(Kind::Void, None).qualify(word)
}

/// For a failure that names `value`, which a typed program defines the macro `name` as, if it may be meant as Rust's.
pub fn advice_on_word(name: &str, value: &str) -> Option<String> {
    let is_word = value.starts_with(char::is_alphabetic)
        && value.chars().all(|c| c.is_alphanumeric() || c == '_');
    (is_word && !is_reserved(value)).then(|| {
        format!("`defines({name} = {value})` passes the word `{value}`; for a Rust constant, write `{name} = {{ {value} }}`")
    })
}
