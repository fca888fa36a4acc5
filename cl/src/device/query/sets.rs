//! The shape of every generated bitfield and enumeration.

/// Defines a `bitflags` type that keeps unknown bits and displays its C names.
macro_rules! flags {
    (
        $(#[$attribute:meta])*
        $name:ident: $raw:ident {$(
            $(#[doc = $doc:literal])* $(#[deprecated(note = $note:literal)])? $(#[cfg($cfg:meta)])?
            $member:ident = $constant:ident,
        )*}
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(cl_sys::$raw);

        // This form of the macro makes no hidden twin of the type, which halves its compile time.
        bitflags::bitflags! {
            impl $name: cl_sys::$raw {
                $(
                    $(#[doc = $doc])* $(#[deprecated(note = $note)])? $(#[cfg($cfg)])?
                    const $member = cl_sys::$constant;
                )*
            }
        }

        impl std::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        $crate::device::query::element::from_number!($name, cl_sys::$raw, Self::from_bits_retain);

        impl $crate::device::query::element::IntoValue for $name {
            #[inline]
            fn into_value(self) -> $crate::info::Value {
                let names = &[$($(#[cfg($cfg)])? (stringify!($constant), cl_sys::$constant)),*];
                $crate::info::Value::flags(self.bits(), names)
            }
        }

        impl std::fmt::Display for $name {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&$crate::device::query::element::IntoValue::into_value(*self), f)
            }
        }
    };
}

/// Defines a newtype with a constant for each known value, which prints as its C name.
macro_rules! open_enum {
    (
        $(#[$attribute:meta])*
        $name:ident: $raw:ident {$(
            $(#[doc = $doc:literal])* $(#[deprecated(note = $note:literal)])? $(#[cfg($cfg:meta)])?
            $member:ident = $constant:ident,
        )*}
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(cl_sys::$raw);

        impl $name {
            $(
                $(#[doc = $doc])* $(#[deprecated(note = $note)])? $(#[cfg($cfg)])?
                pub const $member: Self = Self(cl_sys::$constant);
            )*

            /// Wraps any value, known or not.
            #[inline]
            pub const fn from_raw(raw: cl_sys::$raw) -> Self {
                Self(raw)
            }

            /// The value.
            #[inline]
            pub const fn raw(self) -> cl_sys::$raw {
                self.0
            }

            /// The C name, if the registry has this value.
            #[inline]
            #[allow(unreachable_patterns, reason = "a value can have two names")]
            pub const fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($(#[cfg($cfg)])? cl_sys::$constant => Some(stringify!($constant)),)*
                    _ => None,
                }
            }
        }

        $crate::device::query::element::from_number!($name, cl_sys::$raw, Self);

        impl $crate::device::query::element::IntoValue for $name {
            #[inline]
            fn into_value(self) -> $crate::info::Value {
                $crate::info::Value::Enum { raw: self.0 as i64, name: self.name() }
            }
        }

        impl std::fmt::Display for $name {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&$crate::device::query::element::IntoValue::into_value(*self), f)
            }
        }

        impl std::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

pub(crate) use {flags, open_enum};
