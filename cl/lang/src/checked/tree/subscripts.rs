//! A pointer's offsets, read as the subscripts that they came from.

use super::{Expr, Op};

/// The bytes of the array that a pointer is taken to point into. A device with 32 bits has no larger type.
const LARGEST_ARRAY: u64 = i32::MAX as u64;

/// One of an array that has `count` elements of `stride` bytes.
pub struct Subscript<'a> {
    pub index: &'a Expr,
    pub stride: u64,
    pub count: u64,
}

impl Expr {
    /// A pointer with an offset as the pointer before it, an index and a stride. An index of 64 bits counts bytes.
    pub fn as_subscript(&self) -> Option<(&Expr, &Expr, u64)> {
        let (Op::Offset, [pointer, bytes]) = (&self.op, &self.operands[..]) else {
            return None;
        };
        if let (Op::Binary("*"), [index, stride]) = (&bytes.op, &bytes.operands[..])
            && let Some(stride @ 1..=0xFFFF) = stride.as_int()
            && let (Op::Convert, [narrow]) = (&index.op, &index.operands[..])
            && narrow.number().size() <= 4
            && !narrow.number().scalar.is_float()
        {
            return Some((pointer, narrow, stride as u64));
        }
        Some((pointer, bytes, 1))
    }

    /// A pointer as an element of an array of arrays: where they start, and the subscripts, outermost first.
    pub fn as_element(&self) -> (&Expr, Vec<Subscript<'_>>) {
        let (mut start, mut subscripts) = (self, Vec::<Subscript<'_>>::new());
        while let Some((before, index, stride @ 2..)) = start.as_subscript() {
            match subscripts.first_mut() {
                Some(inner) if stride > inner.stride && stride % inner.stride == 0 => {
                    inner.count = stride / inner.stride
                }
                Some(_) => break,
                None => {}
            }
            subscripts.insert(
                0,
                Subscript {
                    index,
                    stride,
                    count: LARGEST_ARRAY / stride,
                },
            );
            start = before;
        }
        (start, subscripts)
    }
}
