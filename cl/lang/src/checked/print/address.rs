//! The address of an access, and the test that comes before it.
//!
//! Drivers vectorise subscripts better than sums of bytes, but a pointer outside its allocation is undefined even
//! if nothing is read there. So subscripts are printed only where each step is proved to stay inside.

use super::expr::Pointer;
use super::{Printer, emit};
use crate::checked::prove::Claim;
use crate::checked::tree::{Expr, MemoryAccess, space_prefix};

fn space(pointer: &Expr) -> &'static str {
    pointer.ty.pointee().map_or("", |to| space_prefix(to.space))
}

impl Printer<'_> {
    /// Of an access that is inside its allocation.
    pub(super) fn address(&mut self, access: &MemoryAccess) -> String {
        let pointer = &access.pointer;
        if !self.is_proved(Claim::Stepwise(access.site)) {
            return self.sum(pointer);
        }
        let (start, subscripts) = pointer.as_element();
        if subscripts.is_empty() || !self.is_proved(Claim::InArrays(access.site)) {
            return self.steps(pointer);
        }
        // LLVM turns a subscript of a mere pointer into a sum of bytes, and keeps that of an array.
        let shape = String::from_iter(subscripts.iter().map(|own| format!("[{}]", own.count)));
        let indices = String::from_iter(
            subscripts
                .iter()
                .map(|own| format!("[{}]", self.expr(own.index))),
        );
        let size = subscripts[subscripts.len() - 1].stride;
        format!(
            "(*({}uchar (*){shape}[{size}]){}){indices}",
            space(start),
            self.steps(start)
        )
    }

    fn sum(&mut self, pointer: &Expr) -> String {
        let Pointer { base, offset, .. } = self.pointer(pointer);
        format!("({base} + {offset})")
    }

    fn steps(&mut self, pointer: &Expr) -> String {
        match pointer.as_subscript() {
            None => self.sum(pointer),
            Some((inner, bytes, 1)) => format!("({} + {})", self.steps(inner), self.expr(bytes)),
            Some((inner, index, stride)) => {
                let (start, index) = (self.steps(inner), self.expr(index));
                format!("(({}uchar (*)[{stride}]){start})[{index}]", space(inner))
            }
        }
    }

    /// The condition under which an access is allowed, and its address then.
    pub(super) fn test(&mut self, access: &MemoryAccess) -> (String, String) {
        if let Some(test) = self.narrow_test(access) {
            return (test, self.address(access));
        }
        let Pointer {
            base,
            offset,
            length,
            skew,
            ..
        } = self.pointer(&access.pointer);
        let align = if self.is_proved(Claim::Aligned(access.site)) {
            1
        } else {
            access.align
        };
        emit!(self, "at = {offset};");
        (
            format!(
                "__cl_allows(at, {length}, {skew}, {}, {align})",
                access.size
            ),
            format!("({base} + at)"),
        )
    }

    /// One comparison in 32 bits, if only the last subscript is in doubt and has no more than those.
    fn narrow_test(&mut self, access: &MemoryAccess) -> Option<String> {
        let (inner, index, stride) = access.pointer.as_subscript()?;
        let claims = [
            Claim::Small,
            Claim::Stepwise(access.site),
            Claim::Aligned(access.site),
        ];
        if index.number().size() > 4 || !claims.into_iter().all(|claim| self.is_proved(claim)) {
            return None;
        }
        let (Pointer { offset, length, .. }, text) = (self.pointer(inner), self.expr(index));
        let rest = format!("{offset}, {length}, {}, {stride}", access.size);
        Some(match index.number().scalar.is_signed() {
            true => format!("__cl_reaches({text}, {rest})"),
            false => format!("{text} < __cl_room({rest})"),
        })
    }
}
