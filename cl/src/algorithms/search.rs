//! Binary search, as an expression.

use super::element::{IndexType, Number, Scalar, Type};
use super::expression::Expression;
use super::iter::{Rows, array};
use crate::memory::buffer::BufferSlice;

/// Which side of the elements that equal a key.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Before,
    After,
}

/// The `ulong` position of `key` among the first `len` numbers of the array `sorted`.
pub(super) fn position(
    number: &Scalar,
    (sorted, len): (&Expression, usize),
    key: &Expression,
    side: Side,
) -> Expression {
    let comparison = match side {
        Side::Before => "<",
        Side::After => "<=",
    };
    let code = format!(
        "{{ ulong low = 0;
        while (len != 0) {{
            ulong rest = len / 2;
            {} x = sorted[low + rest];
            if (({}) {comparison} key) low += len - rest;
            len = rest;
        }}
        return low; }}",
        number.ty.name,
        number.ordered()
    );
    let arguments = [
        ("sorted", sorted),
        ("len", &Expression::value(len as u64)),
        ("key", &key.ordered(number)),
    ];
    Expression::of(Type::bits(8), code, &arguments)
}

/// The position of each of `keys` in `sorted`, as an `I`.
pub(super) fn positions<T: Number, I: IndexType>(
    sorted: &BufferSlice<T>,
    mut keys: Rows,
    side: Side,
) -> Rows {
    keys.refuse(Scalar::of::<I>().require_holds(sorted.len()));
    let found = position(
        &Scalar::of::<T>(),
        (&array(sorted), sorted.len()),
        keys.item(),
        side,
    );
    keys.replace(found.map(Type::of::<I>(), "x"))
}
