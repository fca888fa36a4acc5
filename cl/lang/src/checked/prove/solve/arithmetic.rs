//! Terms as sums.
//!
//! Adding, subtracting and multiplying by a constant keep a sum congruent to its term, whatever wraps on the
//! way. Only what compares, divides or widens needs the exact value, and so a proof that the sum fits its type.

use super::linear::{Linear, Span, floor};
use super::{Reading, Solver};
use crate::Scalar;
use crate::checked::prove::Given;
use crate::checked::prove::terms::{Operator, Term, TermId};

/// The number nearest to 0 that a type cannot tell from `value`.
pub(super) fn smallest(value: i128, ty: Scalar) -> i128 {
    let unused = 128 - 8 * ty.size();
    value << unused >> unused
}

impl Solver<'_> {
    /// Makes the term an atom. `span` holds its value, if it is within its type.
    pub(super) fn atom(&mut self, id: TermId, span: Span) -> Linear {
        let all = Span::of(self.node(id).ty);
        let span = if all.contains(span) && span.least <= span.most {
            span
        } else {
            all
        };
        if span.least == span.most {
            return Linear::constant(span.least);
        }
        self.facts.confine(id, span);
        Linear::atom(id)
    }

    fn anything(&mut self, id: TermId) -> Linear {
        let node = self.node(id);
        self.atom(
            id,
            if node.is_test {
                Span::new(0, 1)
            } else {
                Span::of(node.ty)
            },
        )
    }

    pub(super) fn exact(&mut self, id: TermId) -> Linear {
        if let Some(known) = self.recall(id, Reading::Exact) {
            return known;
        }
        let (sum, ty) = (self.congruent(id), self.node(id).ty);
        if Span::of(ty).contains(self.facts.rough_span(&sum)) {
            return sum;
        }
        let Span { least, most } = self.facts.span(&sum);
        let shift = ty.wrap(least) - least;
        let sum = match most + shift <= Span::of(ty).most {
            true => sum.plus(shift),
            false if self.is_hopeful => sum,
            false => self.anything(id),
        };
        self.remember(id, Reading::Exact, sum)
    }

    pub(super) fn exact_span(&mut self, id: TermId) -> Span {
        let sum = self.exact(id);
        let (span, all) = (self.facts.span(&sum), Span::of(self.node(id).ty));
        Span::new(span.least.max(all.least), span.most.min(all.most))
    }

    pub(super) fn congruent(&mut self, id: TermId) -> Linear {
        let node = self.node(id);
        if let Term::Int(value) = node.term {
            return Linear::constant(value);
        }
        if let Some(known) = self.recall(id, Reading::Congruent) {
            return known;
        }
        self.effort = self.effort.saturating_sub(1);
        let sum = match node.term {
            _ if self.effort == 0 => None,
            Term::Int(_) | Term::Unknown(_) => None,
            Term::Argument { parameter, offset } => self.argument(parameter, offset, node.ty),
            Term::Query(query, axis) => self.query(id, query, axis),
            Term::Convert(from) if self.node(from).ty.size() < node.ty.size() => {
                Some(self.exact(from))
            }
            Term::Convert(from) => Some(self.congruent(from)),
            Term::Binary(operator, a, b) => self.binary(id, operator, a, b),
            Term::Select(test, yes, no) => Some(self.select(id, test, [yes, no])),
            Term::Less(..) | Term::Equal(..) | Term::Both(..) | Term::Not(_) => {
                let [may_hold, may_fail] = self.outcomes(id, |_, _| ()).map(|way| way.is_some());
                Some(self.atom(id, Span::new((!may_fail).into(), may_hold.into())))
            }
        };
        let sum = sum.unwrap_or_else(|| self.anything(id));
        self.remember(id, Reading::Congruent, sum)
    }

    fn argument(&self, parameter: usize, offset: usize, ty: Scalar) -> Option<Linear> {
        let Given::Value(bytes) = self.launch.arguments[parameter] else {
            return None;
        };
        let value = match *bytes.get(offset..offset + ty.size() as usize)? {
            [a] => a.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            ref all => u64::from_ne_bytes(all.try_into().ok()?),
        };
        Some(Linear::constant(ty.wrap(value.into())))
    }

    fn select(&mut self, id: TermId, test: TermId, values: [TermId; 2]) -> Linear {
        // Here they are worked out once, and not again under each outcome of each later test.
        let sums = values.map(|value| self.congruent(value));
        match self.outcomes(test, |this, holds| {
            this.exact_span(values[usize::from(!holds)])
        }) {
            [Some(yes), Some(no)] => self.atom(id, yes.union(no)),
            [Some(_), None] => sums[0],
            [None, _] => sums[1],
        }
    }

    fn binary(
        &mut self,
        id: TermId,
        operator: Operator,
        left: TermId,
        right: TermId,
    ) -> Option<Linear> {
        use Operator::*;
        let ty = self.node(id).ty;
        let (a, b) = (self.congruent(left), self.congruent(right));
        // OpenCL C takes only the low bits of a shift's count.
        let count = b
            .as_constant()
            .map(|count| count & (8 * i128::from(ty.size()) - 1));
        match (operator, a.as_constant(), b.as_constant()) {
            (Add, ..) => return a.add(1, &b),
            (Subtract, ..) => return a.minus(&b),
            (Multiply, Some(a), Some(b)) => {
                return Some(Linear::constant(ty.wrap(a.wrapping_mul(b))));
            }
            (Multiply, Some(factor), _) => return b.times(smallest(factor, ty)),
            (Multiply, _, Some(factor)) => return a.times(smallest(factor, ty)),
            (ShiftLeft, _, Some(_)) => return a.times(1 << count?),
            (And, Some(a), Some(b)) => return Some(Linear::constant(ty.wrap(a & b))),
            (Or, Some(a), Some(b)) => return Some(Linear::constant(ty.wrap(a | b))),
            (Xor, Some(a), Some(b)) => return Some(Linear::constant(ty.wrap(a ^ b))),
            (ShiftRight, _, Some(_)) => return self.rounded_down(id, left, 1 << count?),
            _ => {}
        }
        let (x, y) = (self.exact_span(left), self.exact_span(right));
        let (a, b) = (self.exact(left), self.exact(right));
        let is_count = Span::new(0, 8 * i128::from(ty.size()) - 1).contains(y);
        let span = match operator {
            Min | Max => return Some(self.extreme(id, operator == Max, [(a, x), (b, y)])),
            Multiply => x.corners(y, i128::saturating_mul),
            Divide if x.least >= 0 && y.least > 0 && y.least == y.most => {
                return self.rounded_down(id, left, y.least);
            }
            Divide if y.least > 0 || y.most < -1 => x.corners(y, |x, y| x / y),
            Remainder if x.least == x.most && y.least == y.most => {
                return Some(Linear::constant(x.least.checked_rem(y.least)?));
            }
            Remainder if x.least >= 0 && x.most < y.least => return Some(a),
            Remainder if y.least > 0 => {
                let rest = self.atom(
                    id,
                    Span::new(
                        x.least.max(1 - y.most).min(0),
                        x.most.min(y.most - 1).max(0),
                    ),
                );
                self.note(rest.minus(&b).map(|excess| excess.plus(1)));
                return Some(rest);
            }
            ShiftLeft if is_count => x.corners(y, |x, y| x.saturating_mul(1 << y)),
            ShiftRight if is_count => x.corners(y, |x, y| x >> y),
            And => Span::new(
                0,
                [x, y]
                    .iter()
                    .filter(|span| span.least >= 0)
                    .map(|span| span.most)
                    .min()?,
            ),
            Or | Xor if x.least >= 0 && y.least >= 0 => Span::new(
                0,
                (x.most.max(y.most) as u128 + 1).next_power_of_two() as i128 - 1,
            ),
            _ => return None,
        };
        Some(self.atom(id, span))
    }

    /// Notes that `sum <= 0` follows from what a term is.
    pub(super) fn note(&mut self, sum: Option<Linear>) {
        // If that contradicts the facts, no work-item is on this path, and nothing can be wrong.
        sum.map(|sum| self.facts.assume(sum));
    }

    fn rounded_down(&mut self, id: TermId, dividend: TermId, divisor: i128) -> Option<Linear> {
        let (span, dividend) = (self.exact_span(dividend), self.exact(dividend));
        if divisor == 1 {
            return Some(dividend);
        }
        let quotient = self.atom(
            id,
            Span::new(floor(span.least, divisor), floor(span.most, divisor)),
        );
        let rest = dividend.add(-divisor, &quotient);
        self.note(rest.map(Linear::negated));
        self.note(rest.map(|rest| rest.plus(1 - divisor)));
        Some(quotient)
    }

    /// The lesser of two, or the greater.
    fn extreme(
        &mut self,
        id: TermId,
        is_max: bool,
        [(a, x), (b, y)]: [(Linear, Span); 2],
    ) -> Linear {
        if x.most <= y.least || y.most <= x.least {
            return if (x.most <= y.least) == is_max { b } else { a };
        }
        let result = self.atom(id, x.corners(y, if is_max { i128::max } else { i128::min }));
        for operand in [a, b] {
            self.note(if is_max {
                operand.minus(&result)
            } else {
                result.minus(&operand)
            });
        }
        result
    }
}
