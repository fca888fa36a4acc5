//! What the operators do to values that have been read.

use super::conversions::address;
use super::{Parsed, Parser};
use crate::checked::tree::{Block, Expr, Hazard, Number, Op, Statement, Type};
use crate::{Address, Position};

impl Parser<'_> {
    pub(super) fn unary(
        &mut self,
        operator: &'static str,
        value: Expr,
        at: Position,
    ) -> Parsed<Expr> {
        if operator == "!" && value.ty.pointee().is_some() {
            return Ok(address(value).with("==", 0));
        }
        let ty = self.require_number(&value, at)?.promoted();
        let value = value.to(ty);
        match operator {
            "+" => Ok(value),
            "!" => Ok(value.with("==", 0)),
            "~" if ty.scalar.is_float() => Err(at.problem(format!("`~` is used on `{ty}`"))),
            _ => Ok(value.unary(operator)),
        }
    }

    /// Any binary operator, but for `&&` and `||` on scalars.
    pub(super) fn binary(
        &mut self,
        operator: &'static str,
        left: Expr,
        right: Expr,
        at: Position,
    ) -> Parsed<Expr> {
        if left.ty.pointee().is_some() || right.ty.pointee().is_some() {
            let result = self.pointer_arithmetic(operator, left, right, at)?;
            return Ok(self.lighten(result));
        }
        let (own, other) = (
            self.require_number(&left, at)?,
            self.require_number(&right, at)?,
        );
        let ty = match operator {
            "<<" | ">>" if other.lanes == 1 || other.lanes == own.lanes => own.promoted(),
            _ => self.common_type(&left, &right, at)?,
        };
        if ["%", "&", "|", "^", "<<", ">>"].contains(&operator) && ty.scalar.is_float() {
            return Err(at.problem(format!("`{operator}` is used on `{ty}`")));
        }
        let (mut left, mut right) = (left.to(ty), right.to(ty));
        if operator == "*" {
            (left, right) = (self.lighten(left), self.lighten(right));
        }
        if ["/", "%"].contains(&operator) && !ty.scalar.is_float() && !is_safe_divisor(&right) {
            (left, right) = self.guard_division(left, right, at);
        }
        Ok(left.binary(operator, right))
    }

    /// A CPU traps on a divisor of 0, and on the least number divided by -1. Both divide by 1 instead,
    /// which for the second gives the wrapped result.
    fn guard_division(&mut self, dividend: Expr, divisor: Expr, at: Position) -> (Expr, Expr) {
        let (dividend, divisor) = (self.keep(dividend), self.keep(divisor));
        let ty = divisor.number();
        let mut traps = divisor.clone().with("==", 0);
        let holds = match ty.lanes {
            1 => divisor.clone().with("!=", 0),
            _ => Expr::call("any", Number::INT, vec![traps.clone()]).with("==", 0),
        };
        self.check(holds, at, Hazard::Division, Vec::new());
        if ty.scalar.is_signed() {
            let least = -1i128 << (8 * ty.scalar.size() - 1);
            let overflows =
                (dividend.clone().with("==", least)).binary("&", divisor.clone().with("==", -1));
            traps = traps.binary("|", overflows);
        }
        (dividend, self.keep(traps.select(Expr::int(1, ty), divisor)))
    }

    fn pointer_arithmetic(
        &mut self,
        operator: &'static str,
        left: Expr,
        right: Expr,
        at: Position,
    ) -> Parsed<Expr> {
        let offset_of = |pointer: Expr| Expr::new(Number::LONG, Op::OffsetOf, vec![pointer]);
        match (
            operator,
            left.ty.pointee().is_some(),
            right.ty.pointee().is_some(),
        ) {
            ("+", false, true) => self.pointer_arithmetic(operator, right, left, at),
            ("+" | "-", true, false) => {
                let (object, stride) = (self.pointee(&left, at)?, self.stride(&left, at)?);
                let step = if operator == "+" { stride } else { -stride };
                let bytes = self.index(right, at)?.with("*", step);
                Ok(left.offset(bytes, object.part(object.ty.clone(), stride as u64)))
            }
            ("==" | "!=", ..) => {
                let (left, right) = self.unify(left, right, at)?;
                Ok(address(left).binary(operator, address(right)))
            }
            // C defines the rest only within one allocation.
            ("-", true, true) => {
                let stride = self.stride(&left, at)?;
                let bytes = offset_of(left).binary("-", offset_of(right));
                Ok(bytes.with("/", stride).to(self.size_type(true)))
            }
            ("<" | ">" | "<=" | ">=", true, true) => {
                Ok(offset_of(left).binary(operator, offset_of(right)))
            }
            _ => Err(at.problem(format!(
                "`{operator}` is used on `{}` and `{}`",
                left.ty, right.ty
            ))),
        }
    }

    /// As in Clang, a pointer to `void` steps by bytes.
    fn stride(&self, pointer: &Expr, at: Position) -> Parsed<i128> {
        match self.pointee(pointer, at)?.ty {
            Type::Void => Ok(1),
            ty => self.require_data(&ty, at).map(|()| ty.size().into()),
        }
    }

    /// Converts two values to one type, as the two sides of `?:` are.
    fn unify(&mut self, a: Expr, b: Expr, at: Position) -> Parsed<(Expr, Expr)> {
        let ty = self.unified_type(&a, &b, at)?;
        Ok((self.convert(a, &ty, at)?, self.convert(b, &ty, at)?))
    }

    fn unified_type(&self, a: &Expr, b: &Expr, at: Position) -> Parsed<Type> {
        Ok(match (&a.ty, &b.ty) {
            (Type::Pointer(_), Type::Pointer(_)) if a.op == Op::Zero => b.ty.clone(),
            (Type::Pointer(_), Type::Pointer(to))
                if to.space == Address::Private && b.op != Op::Zero =>
            {
                b.ty.clone()
            }
            (Type::Pointer(_) | Type::Record(_) | Type::Void | Type::Sampler, _) => a.ty.clone(),
            (_, Type::Pointer(_) | Type::Void) => b.ty.clone(),
            _ => self.common_type(a, b, at)?.into(),
        })
    }

    /// `condition ? yes : no`, where each side comes with the statements that lead to it.
    pub(super) fn choose(
        &mut self,
        condition: Expr,
        (mut then, yes): (Block, Expr),
        (mut otherwise, no): (Block, Expr),
        at: Position,
    ) -> Parsed<Expr> {
        if let Some(mask) = condition.ty.number().filter(|ty| ty.lanes > 1) {
            self.block.extend(then.into_iter().chain(otherwise));
            let ty = match self.common_type(&yes, &no, at)? {
                Number { scalar, lanes: 1 }
                    if scalar.is_float() || scalar.size() == mask.scalar.size() =>
                {
                    mask.with_scalar(scalar)
                }
                Number { lanes: 1, .. } => mask,
                ty => ty,
            };
            if mask.scalar.is_float() || ty.integer(true) != mask.integer(true) {
                return Err(at.problem(format!("`{mask}` cannot choose between values of `{ty}`")));
            }
            return Ok(condition
                .to(mask.integer(true))
                .select(yes.to(ty), no.to(ty)));
        }
        let condition = self.truth(condition, at)?;
        if self.unified_type(&yes, &no, at)? == Type::Void {
            self.branch(condition, at, then, otherwise);
            return Ok(Expr::zero(Type::Void));
        }
        let (yes, no) = self.unify(yes, no, at)?;
        let is_plain = yes.ty.number().is_some() && then.is_empty() && otherwise.is_empty();
        if is_plain || condition.as_int().is_some() {
            self.branch(condition.clone(), at, then, otherwise);
            return Ok(condition.select(yes, no));
        }
        let result = self.temporary(yes.ty.clone());
        then.push(Statement::Assign(result, yes));
        otherwise.push(Statement::Assign(result, no));
        self.branch(condition, at, then, otherwise);
        Ok(self.read(result))
    }

    /// `&&` or `||`, where `right` comes with the statements that lead to it.
    pub(super) fn logical(
        &mut self,
        operator: &'static str,
        left: Expr,
        (effects, right): (Block, Expr),
        at: Position,
    ) -> Parsed<Expr> {
        if left.number().lanes > 1 || right.number().lanes > 1 {
            self.block.extend(effects);
            return self.binary(operator, left, right, at);
        }
        let (left, right) = (self.truth(left, at)?, self.truth(right, at)?);
        if effects.is_empty() {
            return Ok(left.binary(operator, right));
        }
        let settled = (Vec::new(), Expr::int(operator == "||", Number::INT));
        match operator {
            "&&" => self.choose(left, (effects, right), settled, at),
            _ => self.choose(left, settled, (effects, right), at),
        }
    }
}

/// Whether each lane is a constant other than 0 and -1.
fn is_safe_divisor(divisor: &Expr) -> bool {
    match divisor.op {
        Op::Int(value) => value != 0 && value != -1,
        Op::Vector => divisor.operands.iter().all(is_safe_divisor),
        _ => false,
    }
}
