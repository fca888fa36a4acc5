//! Expressions that have no effect and touch no memory. Constants are folded as they are built.

use std::sync::Arc;

use super::{Number, Qualified, Type, VariableId};
use crate::Scalar;

#[derive(Clone, Debug)]
pub struct Expr {
    pub ty: Type,
    pub op: Op,
    pub operands: Vec<Expr>,
    /// Its height and its number of nodes. The parser bounds both, and so the recursion of every pass.
    pub depth: u32,
    pub weight: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// A scalar, within the range of its type.
    Int(i128),
    /// A floating-point literal, or a constant of the driver's.
    Literal(Arc<str>),
    /// The zero of any type, and so the null pointer.
    Zero,
    Variable(VariableId),
    Unary(&'static str),
    /// Both operands have one type.
    Binary(&'static str),
    /// `a ? b : c`, lane by lane if `a` is a vector.
    Select,
    /// Any other conversion between numbers of equal lanes, or one from a named address space to the generic one.
    Convert,
    /// From floating point to integers, with the suffix of this rounding. NaN gives 0.
    Saturate(&'static str),
    /// A vector made of its operands, or of its one scalar many times.
    Vector,
    /// These lanes of a vector.
    Lanes(Vec<u8>),
    /// A built-in function of its arguments alone, and of the work-group.
    Call(Arc<str>),
    /// A built-in function that tells work-items apart.
    Identity(Arc<str>),
    AddressOf(VariableId),
    /// A pointer plus a `long` number of bytes.
    Offset,
    /// A pointer's distance in bytes from the start of its allocation.
    OffsetOf,
    /// A pointer as a number.
    Address,
}

/// The operators that give a truth.
const TESTS: [&str; 8] = ["==", "!=", "<", ">", "<=", ">=", "&&", "||"];

impl Expr {
    pub fn new(ty: impl Into<Type>, op: Op, operands: Vec<Expr>) -> Expr {
        Expr {
            ty: ty.into(),
            op,
            depth: 1 + operands.iter().map(|e| e.depth).max().unwrap_or(0),
            weight: operands
                .iter()
                .fold(1, |sum, e| e.weight.saturating_add(sum)),
            operands,
        }
    }

    /// `value` as a number of any type.
    pub fn int(value: impl Into<i128>, ty: Number) -> Expr {
        if ty.lanes > 1 || ty.scalar.is_float() {
            let scalar = if ty.scalar.is_float() {
                Scalar::Int
            } else {
                ty.scalar
            };
            return Expr::int(value, Number::of(scalar)).to(ty);
        }
        Expr::new(ty, Op::Int(ty.scalar.wrap(value.into())), Vec::new())
    }

    pub fn zero(ty: Type) -> Expr {
        match ty.number() {
            Some(number) => Expr::int(0, number).retyped(ty),
            None => Expr::new(ty, Op::Zero, Vec::new()),
        }
    }

    pub fn literal(text: &str, ty: Number) -> Expr {
        Expr::new(ty, Op::Literal(text.into()), Vec::new())
    }

    pub fn call(name: &str, ty: Number, arguments: Vec<Expr>) -> Expr {
        Expr::new(ty, Op::Call(name.into()), arguments)
    }

    /// The same value under a type that is kept in the same way.
    pub fn retyped(self, ty: Type) -> Expr {
        Expr { ty, ..self }
    }

    /// Its type, for one that is known to be a number.
    pub fn number(&self) -> Number {
        self.ty.number().unwrap_or(Number::INT)
    }

    pub fn is_test(&self) -> bool {
        matches!(self.op, Op::Binary(operator) if TESTS.contains(&operator))
    }

    pub fn as_int(&self) -> Option<i128> {
        match self.op {
            Op::Int(value) => Some(value),
            _ => None,
        }
    }

    /// A number as another, which has the same lanes unless `self` is a scalar.
    pub fn to(self, ty: Number) -> Expr {
        let own = self.number();
        if own == ty {
            return self.retyped(ty.into());
        }
        if own.lanes != ty.lanes {
            return Expr::new(ty, Op::Vector, vec![self.to(ty.with_lanes(1))]);
        }
        if ty.lanes == 1 && !ty.scalar.is_float() {
            let bits = 8 * ty.size() as u32 - u32::from(ty.scalar.is_signed());
            let least = -i128::from(ty.scalar.is_signed()) << bits;
            let saturated = |value: f64| (value as i128).clamp(least, (1 << bits) - 1);
            if let Some(value) = self.as_int().or_else(|| self.as_float().map(saturated)) {
                return Expr::int(value, ty);
            }
        }
        match own.scalar.is_float() && !ty.scalar.is_float() {
            true => Expr::new(ty, Op::Saturate(""), vec![self]),
            false => Expr::new(ty, Op::Convert, vec![self]),
        }
    }

    /// The value of plain arithmetic on literals. A constant's initialiser has no way to saturate it.
    fn as_float(&self) -> Option<f64> {
        let operand = |index: usize| self.operands[index].as_float();
        let value = match &self.op {
            Op::Int(value) => return Some(*value as f64),
            _ if !matches!(self.number().scalar, Scalar::Float | Scalar::Double) => return None,
            Op::Literal(text) if !text.starts_with(char::is_alphabetic) => {
                text.trim_end_matches(['f', 'F']).parse().ok()?
            }
            Op::Convert => operand(0)?,
            Op::Unary("-") => -operand(0)?,
            Op::Binary("+") => operand(0)? + operand(1)?,
            Op::Binary("-") => operand(0)? - operand(1)?,
            Op::Binary("*") => operand(0)? * operand(1)?,
            Op::Binary("/") => operand(0)? / operand(1)?,
            _ => return None,
        };
        Some(match self.number().scalar {
            Scalar::Float => f64::from(value as f32),
            _ => value,
        })
    }

    pub fn unary(self, operator: &'static str) -> Expr {
        match (self.as_int(), operator) {
            (Some(value), "-") => Expr::int(-value, self.number()),
            (Some(value), _) => Expr::int(!value, self.number()),
            (None, _) => Expr::new(self.number(), Op::Unary(operator), vec![self]),
        }
    }

    /// `right` is converted to the type of `self`. An integer divisor has been made safe.
    pub fn binary(self, operator: &'static str, right: Expr) -> Expr {
        let ty = self.number();
        let right = right.to(ty);
        let result = if TESTS.contains(&operator) {
            ty.truth()
        } else {
            ty
        };
        let both = self.as_int().zip(right.as_int());
        match both.and_then(|(a, b)| fold(operator, a, b, 8 * ty.size() as i128)) {
            Some(value) => Expr::int(value, result),
            None => Expr::new(result, Op::Binary(operator), vec![self, right]),
        }
    }

    /// As [`Self::binary`], with a constant on the right.
    pub fn with(self, operator: &'static str, right: impl Into<i128>) -> Expr {
        let right = Expr::int(right, self.number());
        self.binary(operator, right)
    }

    /// `yes` and `no` have one type.
    pub fn select(self, yes: Expr, no: Expr) -> Expr {
        match self.as_int() {
            Some(0) => no,
            Some(_) => yes,
            None => Expr::new(yes.ty.clone(), Op::Select, vec![self, yes, no]),
        }
    }

    /// Lanes that a vector has. A scalar is its own only lane.
    pub fn lanes(self, lanes: &[u8]) -> Expr {
        match self.number() {
            Number { lanes: 1, .. } => self,
            ty => Expr::new(
                ty.with_lanes(lanes.len() as u8),
                Op::Lanes(lanes.into()),
                vec![self],
            ),
        }
    }

    /// A pointer to the `to` that lies `bytes` further on.
    pub fn offset(self, bytes: Expr, to: Qualified) -> Expr {
        match bytes.as_int() {
            Some(0) => self.retyped(to.pointer()),
            _ => Expr::new(to.pointer(), Op::Offset, vec![self, bytes.to(Number::LONG)]),
        }
    }

    /// The pointer from which this one is derived: a variable, an address or null.
    pub fn root(&self) -> &Expr {
        match self.op {
            Op::Offset | Op::Convert => self.operands[0].root(),
            _ => self,
        }
    }

    /// Calls `visit` with every node.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands.iter().for_each(|operand| operand.walk(visit));
    }

    /// Whether it is a number that the driver's compiler can work out.
    pub fn is_constant(&self) -> bool {
        self.ty.number().is_some()
            && !matches!(
                self.op,
                Op::Variable(_) | Op::Saturate(_) | Op::Call(_) | Op::Identity(_)
            )
            && self.operands.iter().all(Expr::is_constant)
    }
}

fn fold(operator: &str, a: i128, b: i128, bits: i128) -> Option<i128> {
    Some(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        // OpenCL C takes only the low bits of a shift's count.
        "<<" => a << (b & (bits - 1)),
        ">>" => a >> (b & (bits - 1)),
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "&&" => (a != 0 && b != 0).into(),
        "||" => (a != 0 || b != 0).into(),
        _ => return None,
    })
}
