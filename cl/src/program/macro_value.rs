//! How a Rust value is written in OpenCL C.

use std::borrow::Cow;
use std::fmt;

/// What [`ProgramBuilder::define`](crate::ProgramBuilder::define) takes as a macro's value.
///
/// | Value | Becomes |
/// |---|---|
/// | text: `&str`, `String`, `format_args!(..)` | itself, as OpenCL C |
/// | an integer | its digits |
/// | `2.0f32`, `2.0f64` | `2.0f`, `2.0`; or `INFINITY`, `NAN` |
/// | `bool` | `1` or `0`, which `#if` can test |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a macro's value",
    note = "pass a number, a `bool`, or OpenCL C as text, for instance with `to_string()`"
)]
pub trait MacroValue: Sealed {}

pub trait Sealed {
    fn text(&self) -> String;
}

macro_rules! values {
    ($($($type:ty),+ => |$this:ident| $text:expr;)*) => {$($(
        impl MacroValue for $type {}
        impl Sealed for $type {
            #[inline]
            fn text(&self) -> String {
                let $this = self;
                $text
            }
        }
    )+)*};
}

values! {
    str, String, Box<str>, Cow<'_, str>, fmt::Arguments<'_> => |this| this.to_string();
    i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |this| this.to_string();
    bool => |this| u8::from(*this).to_string();
    f32 => |this| constant((*this).into()).map_or_else(|| format!("{this:?}f"), String::from);
    f64 => |this| constant(*this).map_or_else(|| format!("{this:?}"), |name| format!("((double){name})"));
}

/// The name of a number that has no literal.
fn constant(value: f64) -> Option<&'static str> {
    match value {
        f64::INFINITY => Some("INFINITY"),
        f64::NEG_INFINITY => Some("-INFINITY"),
        _ => value.is_nan().then_some("NAN"),
    }
}

impl<T: MacroValue + ?Sized> MacroValue for &T {}
impl<T: MacroValue + ?Sized> Sealed for &T {
    fn text(&self) -> String {
        (**self).text()
    }
}
