//! Implicit conversions, casts and vector literals.

use super::{Parsed, Parser};
use crate::checked::tree::{Expr, Number, Op, Type};
use crate::{Address, Position};

impl Parser<'_> {
    /// Converts as an assignment does.
    pub(super) fn convert(&mut self, value: Expr, to: &Type, at: Position) -> Parsed<Expr> {
        let refuse = |value: &Expr| Err(at.problem(format!("`{}` is used as `{to}`", value.ty)));
        match (&value.ty, to) {
            (own, _) if own == to => Ok(value),
            (_, Type::Bool) => {
                let truth = self.truth(value, at)?;
                Ok(truth.to(Number::of(crate::Scalar::Uchar)).retyped(Type::Bool))
            }
            (_, Type::Pointer(_)) if value.as_int() == Some(0) || value.op == Op::Zero => Ok(Expr::zero(to.clone())),
            (Type::Pointer(from), Type::Pointer(target)) => match (from.space, target.space) {
                (from, target) if from == target => Ok(value.retyped(to.clone())),
                (Address::Global | Address::Local, Address::Private) => {
                    Ok(Expr::new(to.clone(), Op::Convert, vec![value]))
                }
                _ => Err(at.problem(format!(
                    "`{}` is made into `{to}`, and nothing shows that it points into that address space",
                    value.ty
                ))),
            },
            (Type::Number(_), Type::Pointer(_)) => Err(at.problem("an integer is made into a pointer")),
            // In a vector, true is -1.
            (Type::Bool, Type::Number(number)) if number.lanes > 1 => {
                Ok(value.to(Number::INT).unary("-").to(*number))
            }
            _ => match (value.ty.number(), to.number()) {
                (Some(own), Some(wanted)) if own.lanes == 1 || own == wanted => {
                    Ok(value.to(wanted).retyped(to.clone()))
                }
                _ => refuse(&value),
            },
        }
    }

    pub(super) fn cast(&mut self, value: Expr, to: &Type, at: Position) -> Parsed<Expr> {
        match (&value.ty, to) {
            (_, Type::Void) => Ok(Expr::zero(Type::Void)),
            (Type::Pointer(_), Type::Number(_)) => self.convert(address(value), to, at),
            _ => self.convert(value, to, at),
        }
    }

    /// An `int` that is 1 if a scalar or a pointer is not zero.
    pub(super) fn truth(&mut self, value: Expr, at: Position) -> Parsed<Expr> {
        match (&value.ty, value.ty.number()) {
            (Type::Pointer(_), _) => Ok(address(value).with("!=", 0)),
            _ if value.is_test() && value.ty == Number::INT.into() => Ok(value),
            (_, Some(Number { lanes: 1, .. })) => Ok(value.with("!=", 0)),
            (ty, _) => Err(at.problem(format!("`{ty}` is used as a condition"))),
        }
    }

    pub(super) fn require_number(&self, value: &Expr, at: Position) -> Parsed<Number> {
        (value.ty.number()).ok_or_else(|| at.problem(format!("`{}` is used as a number", value.ty)))
    }

    /// An integer scalar as a `long`.
    pub(super) fn index(&self, value: Expr, at: Position) -> Parsed<Expr> {
        match self.require_number(&value, at)? {
            Number { scalar, lanes: 1 } if !scalar.is_float() => Ok(value.to(Number::LONG)),
            ty => Err(at.problem(format!("`{ty}` is used as an index"))),
        }
    }

    /// The type in which arithmetic on two numbers is done.
    pub(super) fn common_type(&self, left: &Expr, right: &Expr, at: Position) -> Parsed<Number> {
        let (a, b) = (
            self.require_number(left, at)?,
            self.require_number(right, at)?,
        );
        match (a.lanes, b.lanes) {
            (1, 1) => Ok(a.max(b).promoted()),
            (_, 1) => Ok(a),
            (1, _) => Ok(b),
            _ if a == b => Ok(a),
            _ => Err(at.problem(format!("`{a}` and `{b}` do not go together"))),
        }
    }

    pub(super) fn vector(&mut self, ty: Number, parts: Vec<Expr>, at: Position) -> Parsed<Expr> {
        if let [only] = &parts[..] {
            let own = self.require_number(only, at)?;
            return self.convert(only.clone().to(own), &ty.into(), at);
        }
        let (mut converted, mut lanes) = (Vec::new(), 0);
        for part in parts {
            let own = self.require_number(&part, at)?;
            lanes += usize::from(own.lanes);
            converted.push(self.convert(part, &ty.with_lanes(own.lanes).into(), at)?);
        }
        if lanes != usize::from(ty.lanes) {
            return Err(at.problem(format!("a `{ty}` is given {lanes} values")));
        }
        Ok(Expr::new(ty, Op::Vector, converted))
    }
}

/// A pointer as a number, which is 0 for null.
pub(super) fn address(pointer: Expr) -> Expr {
    match pointer.op {
        Op::Zero => Expr::int(0, Number::ULONG),
        _ => Expr::new(Number::ULONG, Op::Address, vec![pointer]),
    }
}
