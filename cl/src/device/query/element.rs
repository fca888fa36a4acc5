//! The Rust types that answers are made of, and how each is decoded from the driver's bytes.

use std::ffi::c_void;

use cl_sys::*;

use super::value::Value;
use crate::base::error::{Res, fault};
use crate::device::{Device, Platform};
use crate::types::version::Version;

/// What a reader must know of a type before it fetches one.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// A number, which may come in fewer bytes than the specification says.
    Integer {
        signed: bool,
    },
    /// A pointer of this C type, which decoding follows.
    Pointer(&'static str),
    Other,
}

impl Kind {
    /// A struct that holds a handle needs the same care as the handle.
    pub(crate) const fn of_struct(c_type: &'static str, fields: &[Self]) -> Self {
        match fields {
            [] => Self::Other,
            [Self::Pointer(_), ..] => Self::Pointer(c_type),
            [_, rest @ ..] => Self::of_struct(c_type, rest),
        }
    }
}

/// A type that is decoded from a fixed number of bytes.
pub(crate) trait Element: Sized {
    /// The size of the C type.
    const SIZE: usize;
    const KIND: Kind = Kind::Other;

    /// # Safety
    /// Any handle among the `SIZE` bytes is null or live.
    unsafe fn decode(bytes: &[u8]) -> Res<Self>;
}

/// A type that a getter returns.
pub(crate) trait IntoValue: Sized {
    fn into_value(self) -> Value;

    fn list(items: Vec<Self>) -> Value {
        Value::List(items.into_iter().map(Self::into_value).collect())
    }
}

/// The bytes of one field. The closure is never called: it only says how large the field is.
pub(crate) fn field_bytes<S, F>(bytes: &[u8], offset: usize, _: fn(&S) -> &F) -> &[u8] {
    &bytes[offset..][..size_of::<F>()]
}

/// Decodes one field from the bytes of a C struct. It is as unsafe as [`Element::decode`].
macro_rules! field {
    ($bytes:expr, $struct:ty, $field:ident) => {
        $crate::device::query::element::Element::decode(
            $crate::device::query::element::field_bytes(
                $bytes,
                std::mem::offset_of!($struct, $field),
                |raw: &$struct| &raw.$field,
            ),
        )
    };
}
pub(crate) use field;

/// Text as far as its NUL, decoded lossily and trimmed.
pub(super) fn text_from(bytes: &[u8]) -> String {
    let mut parts = bytes.split(|&byte| byte == 0).map(<[u8]>::trim_ascii);
    String::from_utf8_lossy(parts.find(|part| !part.is_empty()).unwrap_or_default()).into_owned()
}

macro_rules! numbers {
    ($variant:ident, $kind:expr, $($number:ident $({ $($more:tt)* })?),*) => {$(
        impl Element for $number {
            const SIZE: usize = size_of::<Self>();
            const KIND: Kind = $kind;

            #[inline]
            unsafe fn decode(bytes: &[u8]) -> Res<Self> {
                let mut own = [0; size_of::<Self>()];
                own.copy_from_slice(bytes);
                Ok(Self::from_ne_bytes(own))
            }
        }

        impl IntoValue for $number {
            #[inline]
            fn into_value(self) -> Value {
                Value::$variant(self as _)
            }
            $($($more)*)?
        }
    )*};
}

numbers!(Unsigned, Kind::Integer { signed: false }, u16, u32, u64, usize, u8 {
    fn list(items: Vec<Self>) -> Value {
        Value::Bytes(items)
    }
});
numbers!(
    Signed,
    Kind::Integer { signed: true },
    i8,
    i16,
    i32,
    i64,
    isize
);
numbers!(Float, Kind::Other, f32, f64);

/// Implements [`Element`] for a type that is made from a number.
macro_rules! from_number {
    ($type:ty, $raw:ty, $make:expr) => {
        impl $crate::device::query::element::Element for $type {
            const SIZE: usize = size_of::<$raw>();
            const KIND: $crate::device::query::element::Kind =
                <$raw as $crate::device::query::element::Element>::KIND;

            #[inline]
            unsafe fn decode(bytes: &[u8]) -> $crate::base::error::Res<Self> {
                // SAFETY: a number holds no handle.
                unsafe { <$raw as $crate::device::query::element::Element>::decode(bytes) }
                    .map($make)
            }
        }
    };
}
pub(crate) use from_number;

from_number!(bool, cl_bool, |raw| raw != CL_FALSE);
from_number!(Version, cl_version, Version::from_raw);

impl Element for *mut c_void {
    const SIZE: usize = size_of::<Self>();

    #[inline]
    unsafe fn decode(bytes: &[u8]) -> Res<Self> {
        // SAFETY: a number holds no handle.
        unsafe { usize::decode(bytes) }.map(std::ptr::with_exposed_provenance_mut)
    }
}

/// An array of `char` inside a struct, whose length comes from the field.
impl Element for String {
    const SIZE: usize = 1;

    unsafe fn decode(bytes: &[u8]) -> Res<Self> {
        Ok(text_from(bytes))
    }
}

impl<T: Element, const N: usize> Element for [T; N] {
    const SIZE: usize = T::SIZE * N;
    const KIND: Kind = match T::KIND {
        Kind::Pointer(c_type) => Kind::Pointer(c_type),
        _ => Kind::Other,
    };

    unsafe fn decode(bytes: &[u8]) -> Res<Self> {
        // SAFETY: the caller vouches for every element.
        let items: [Res<T>; N] =
            std::array::from_fn(|at| unsafe { T::decode(&bytes[at * T::SIZE..][..T::SIZE]) });
        match items.iter().find_map(|item| item.as_ref().err()) {
            Some(fault) => Err(fault.clone()),
            None => Ok(items.map(|item| item.expect("no element failed"))),
        }
    }
}

/// Makes a wrapper the answer to a query for its handle. Its [`Value`] is the address, unless given.
macro_rules! handle_element {
    ($type:ty: $raw:ident) => {
        $crate::device::query::element::handle_element!($type: $raw, |object: $type| {
            $crate::info::Value::Address(object.as_raw().addr())
        });
    };
    ($type:ty: $raw:ident, $value:expr) => {
        impl $crate::device::query::element::Element for $type {
            const SIZE: usize = size_of::<cl_sys::$raw>();
            const KIND: $crate::device::query::element::Kind =
                $crate::device::query::element::Kind::Pointer(stringify!($raw));

            unsafe fn decode(bytes: &[u8]) -> $crate::base::error::Res<Self> {
                let raw = $crate::device::query::element::handle_from(bytes)?;
                // SAFETY: the caller vouches for the handle.
                unsafe { $crate::ffi::Retain::retain(raw.cast()) }
            }
        }

        impl $crate::device::query::element::IntoValue for $type {
            fn into_value(self) -> $crate::info::Value {
                ($value)(self)
            }
        }
    };
}
pub(crate) use handle_element;

pub(crate) fn handle_from(bytes: &[u8]) -> Res<*mut c_void> {
    // SAFETY: an address is not followed.
    match unsafe { <*mut c_void>::decode(bytes)? } {
        raw if raw.is_null() => Err(fault!(Driver, "the driver answered with a null handle")),
        raw => Ok(raw),
    }
}

handle_element!(Platform: cl_platform_id, Value::Platform);
handle_element!(Device: cl_device_id, Value::Device);

macro_rules! values {
    ($($type:ty => $make:expr,)*) => {$(
        impl IntoValue for $type {
            #[inline]
            fn into_value(self) -> Value {
                let make: fn(Self) -> Value = $make;
                make(self)
            }
        }
    )*};
}

values! {
bool => Value::Bool,
String => Value::Text,
Version => Value::Version,
super::results::NameVersion => Value::NameVersion,
super::results::Uuid => Value::Uuid,
*mut c_void => |pointer| Value::Address(pointer.addr()),
}

impl<T: IntoValue> IntoValue for Vec<T> {
    fn into_value(self) -> Value {
        T::list(self)
    }
}

impl<T: IntoValue, const N: usize> IntoValue for [T; N] {
    fn into_value(self) -> Value {
        T::list(self.into())
    }
}

impl<T: IntoValue> IntoValue for Option<T> {
    fn into_value(self) -> Value {
        self.map_or(Value::None, T::into_value)
    }
}
