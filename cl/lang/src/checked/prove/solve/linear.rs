//! Whole numbers that do not wrap: spans of them, and sums of multiples of atoms.
//!
//! An atom is a term that is not taken apart, such as an id or a quotient.

use crate::Scalar;
use crate::checked::prove::terms::TermId;

/// From `least` to `most`, both included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    pub least: i128,
    pub most: i128,
}

impl Span {
    pub fn new(least: i128, most: i128) -> Span {
        Span { least, most }
    }

    pub fn of(ty: Scalar) -> Span {
        let bits = 8 * ty.size();
        let least = -i128::from(ty.is_signed()) << (bits - 1);
        Span::new(least, least + (1 << bits) - 1)
    }

    pub fn contains(self, other: Span) -> bool {
        self.least <= other.least && other.most <= self.most
    }

    pub fn union(self, other: Span) -> Span {
        Span::new(self.least.min(other.least), self.most.max(other.most))
    }

    /// Of an operation that rises or falls with each operand alone.
    pub fn corners(self, other: Span, operation: impl Fn(i128, i128) -> i128) -> Span {
        let point = |a: i128, b: i128| Span::new(operation(a, b), operation(a, b));
        let side = |a: i128| point(a, other.least).union(point(a, other.most));
        side(self.least).union(side(self.most))
    }
}

/// Three ids of two atoms each, and four loops.
const MOST_ATOMS: usize = 10;

/// An atom has 64 bits, so with these limits no sum overflows an `i128`.
const LARGEST_FACTOR: i128 = 1 << 48;
const LARGEST_CONSTANT: i128 = 1 << 100;

#[derive(Clone, Copy)]
pub(super) struct Linear {
    pub constant: i128,
    count: usize,
    /// No atom is there twice, and no factor is 0.
    atoms: [u32; MOST_ATOMS],
    factors: [i64; MOST_ATOMS],
}

impl Linear {
    pub fn constant(constant: i128) -> Linear {
        Linear {
            constant,
            count: 0,
            atoms: [0; MOST_ATOMS],
            factors: [0; MOST_ATOMS],
        }
    }

    pub fn atom(atom: TermId) -> Linear {
        let mut one = Linear::constant(0);
        (one.count, one.atoms[0], one.factors[0]) = (1, atom as u32, 1);
        one
    }

    /// Each atom with its factor.
    pub fn parts(&self) -> impl Iterator<Item = (TermId, i64)> {
        let pairs = self.atoms.iter().zip(&self.factors).take(self.count);
        pairs.map(|(atom, factor)| (*atom as TermId, *factor))
    }

    pub fn factor(&self, atom: TermId) -> i64 {
        self.parts()
            .find(|part| part.0 == atom)
            .map_or(0, |part| part.1)
    }

    pub fn as_constant(&self) -> Option<i128> {
        (self.count == 0).then_some(self.constant)
    }

    pub fn plus(mut self, constant: i128) -> Linear {
        self.constant += constant;
        self
    }

    pub fn negated(mut self) -> Linear {
        self.constant = -self.constant;
        self.factors[..self.count]
            .iter_mut()
            .for_each(|factor| *factor = -*factor);
        self
    }

    /// `self + times * other`, unless that is too large.
    pub fn add(mut self, times: i128, other: &Linear) -> Option<Linear> {
        let within = |value: Option<i128>, limit: i128| {
            value.filter(|value| (-limit..limit).contains(value))
        };
        self.constant = within(
            times
                .checked_mul(other.constant)?
                .checked_add(self.constant),
            LARGEST_CONSTANT,
        )?;
        for (atom, factor) in other.parts() {
            let at = self
                .parts()
                .position(|part| part.0 == atom)
                .unwrap_or(self.count);
            let own = if at < self.count { self.factors[at] } else { 0 };
            let sum = within(
                Some(within(Some(times), LARGEST_FACTOR)? * i128::from(factor) + i128::from(own)),
                LARGEST_FACTOR,
            )?;
            *self.atoms.get_mut(at)? = atom as u32;
            self.factors[at] = sum as i64;
            self.count = self.count.max(at + 1);
            if sum == 0 {
                self.count -= 1;
                (self.atoms[at], self.factors[at]) =
                    (self.atoms[self.count], self.factors[self.count]);
            }
        }
        Some(self)
    }

    pub fn minus(self, other: &Linear) -> Option<Linear> {
        self.add(-1, other)
    }

    pub fn times(&self, times: i128) -> Option<Linear> {
        Linear::constant(0).add(times, self)
    }

    /// As an inequality `self <= 0`, the same one with the smallest factors.
    pub fn reduced(mut self) -> Linear {
        let common = self.parts().fold(0, |common, part| gcd(common, part.1));
        if common > 1 {
            self.factors[..self.count]
                .iter_mut()
                .for_each(|factor| *factor /= common);
            self.constant = -floor(-self.constant, common.into());
        }
        self
    }
}

pub(super) fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// `divisor` is positive.
pub(super) fn floor(dividend: i128, divisor: i128) -> i128 {
    match divisor.count_ones() {
        1 => dividend >> divisor.trailing_zeros(),
        _ => dividend.div_euclid(divisor),
    }
}
