//! The types of items.

use std::borrow::Cow;

use crate::base::error::{Res, fault};
use crate::types::c_type::CType;
use crate::types::half::Half;
use crate::types::names::{Numeric, with_numbers};
use crate::vector::*;

mod sealed {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Kind {
        Unsigned,
        Signed,
        Float,
    }

    pub trait Number {
        const KIND: Kind;
    }
}
pub(super) use self::sealed::Kind;

/// A type that `+` works on in OpenCL C, and whose zero has no bit set: a number or a vector.
#[diagnostic::on_unimplemented(note = "`reduce` and `scan` take any operator")]
pub trait Arithmetic: CType {}

/// An integer or a float. Floats are ordered as by [`f32::total_cmp`].
#[diagnostic::on_unimplemented(
    note = "use `map`, `sort_by` or `sort_by_key` to say what is compared"
)]
pub trait Number: Arithmetic + sealed::Number {}

/// `f32` or `f64`.
pub trait Float: Number {}

/// An integer of 32 or 64 bits, for indices and counts on the device.
pub trait IndexType: Number {}

macro_rules! arithmetic {
    ($($scalar:ty = $name:literal: $($vector:ident $c_name:literal $lanes:literal $room:literal $size:literal),*;)*) => {$(
        $(impl Arithmetic for $vector {})*
    )*};
}
with_numbers!(arithmetic);

#[cfg(feature = "num-complex")]
impl Arithmetic for num_complex::Complex<f32> {}
#[cfg(feature = "num-complex")]
impl Arithmetic for num_complex::Complex<f64> {}

macro_rules! numbers {
    ($kind:ident: $($type:ty $(: $also:ident)?),*) => {$(
        impl Arithmetic for $type {}
        impl Number for $type {}
        impl sealed::Number for $type {
            const KIND: Kind = Kind::$kind;
        }
        $(impl $also for $type {})?
    )*};
}
numbers!(Unsigned: u8, u16, u32: IndexType, u64: IndexType, usize: IndexType);
numbers!(Signed: i8, i16, i32: IndexType, i64: IndexType, isize: IndexType);
numbers!(Float: Half, f32: Float, f64: Float);
#[cfg(feature = "half")]
numbers!(Float: half::f16);

/// A type in OpenCL C.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Type {
    pub name: Cow<'static, str>,
    /// That of the Rust type, if there is one. The checker has to find the same.
    pub size: Option<usize>,
    pub preamble: String,
}

impl Type {
    pub(super) fn of<T: CType>() -> Self {
        Self {
            name: T::C_NAME.into(),
            size: Some(size_of::<T>()),
            preamble: T::c_preamble(),
        }
    }

    /// One that only the device has.
    pub(super) fn named(name: &'static str) -> Self {
        Self {
            name: name.into(),
            size: None,
            preamble: String::new(),
        }
    }

    /// The unsigned integer of `size` bytes.
    pub(super) fn bits(size: usize) -> Self {
        let name = ["uchar", "ushort", "uint", "ulong"][size.ilog2() as usize];
        Self {
            size: Some(size),
            ..Self::named(name)
        }
    }

    /// The vector that a kernel keeps one of three lanes as, which would leave the fourth undefined.
    pub(super) fn widened(&self) -> Option<Numeric> {
        let three = Numeric::parse(&self.name).filter(|number| number.lanes == 3)?;
        Some(Numeric { lanes: 4, ..three })
    }
}

/// A number's type without Rust's.
#[derive(Clone)]
pub(super) struct Scalar {
    pub ty: Type,
    pub kind: Kind,
    pub size: usize,
}

impl Scalar {
    pub(super) fn of<T: Number>() -> Self {
        Self {
            ty: Type::of::<T>(),
            kind: T::KIND,
            size: size_of::<T>(),
        }
    }

    /// The bit of the sign.
    pub(super) fn sign(&self) -> u64 {
        1 << (8 * self.size - 1)
    }

    /// Code for an unsigned integer that is ordered as the number `x` is.
    pub(super) fn ordered(&self) -> String {
        let (bits, sign) = (Type::bits(self.size).name, self.sign());
        match self.kind {
            Kind::Unsigned => "x".into(),
            Kind::Signed => format!("as_{bits}(x) ^ {sign:#x}"),
            Kind::Float => format!(
                "({bits})(as_{bits}(x) & {sign:#x} ? ~as_{bits}(x) : as_{bits}(x) | {sign:#x})"
            ),
        }
    }

    /// The least and the greatest value of an integer.
    pub(super) fn bounds(&self) -> (i128, i128) {
        let sign = i128::from(self.sign());
        match self.kind {
            Kind::Unsigned => (0, 2 * sign - 1),
            Kind::Signed | Kind::Float => (-sign, sign - 1),
        }
    }

    /// Refuses a count or an index that this integer cannot hold.
    pub(super) fn require_holds(&self, largest: usize) -> Res<()> {
        let (most, name) = (self.bounds().1, &self.ty.name);
        if largest as i128 <= most {
            return Ok(());
        }
        Err(fault!(
            InvalidInput,
            "an index or a count can be {largest}, and the limit of `{name}` is {most}; use `u64`"
        ))
    }
}

/// The bits of a number, in the low end.
pub(super) fn bits_of<T: Number>(number: T) -> u64 {
    match size_of::<T>() {
        1 => bytemuck::cast::<T, u8>(number).into(),
        2 => bytemuck::cast::<T, u16>(number).into(),
        4 => bytemuck::cast::<T, u32>(number).into(),
        _ => bytemuck::cast(number),
    }
}
