//! Expressions. Each is printed with its exact type, and in a form that is defined for all values.

use super::Printer;
use crate::checked::prove::Claim;
use crate::checked::tree::{Expr, Number, Op, Type, space_prefix};
use crate::{Address, Scalar};

/// The fields of a `__cl_pointer`.
pub(super) struct Pointer {
    pub base: String,
    pub offset: String,
    pub length: String,
    pub origin: String,
    pub skew: String,
}

impl Printer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> String {
        if expr.ty.pointee().is_some() {
            let Pointer {
                base,
                offset,
                length,
                origin,
                skew,
            } = self.pointer(expr);
            let name = self.type_name(&expr.ty);
            return format!("({name}){{{base}, {offset}, {length}, {origin}, {skew}}}");
        }
        let ty = expr.number();
        if let Op::OffsetOf | Op::Address = expr.op {
            let Pointer { base, offset, .. } = self.pointer(&expr.operands[0]);
            return match expr.op {
                Op::Address => format!("((ulong)(size_t){base} + {offset})"),
                _ => format!("((long){offset})"),
            };
        }
        let operands = Vec::from_iter(expr.operands.iter().map(|operand| self.expr(operand)));
        let may_overflow =
            !ty.scalar.is_float() && !self.is_folded && !self.is_proved(Claim::fits(expr));
        match (&expr.op, &operands[..]) {
            (Op::Int(value), _) => integer(*value, ty),
            (Op::Literal(name), _) if name.starts_with("memory_") => name.to_string(),
            (Op::Literal(text), _) => format!("(({ty}){text})"),
            (Op::Variable(variable), _) if self.is_widened(*variable) => format!("v{variable}.xyz"),
            (Op::Variable(variable), _) => format!("v{variable}"),
            (Op::Unary("-"), [x]) if may_overflow && ty.scalar.is_signed() => {
                wrapping(&integer(0, ty), "-", x, ty)
            }
            (Op::Unary(operator), [x]) => narrowed(format!("({operator}{x})"), ty),
            (Op::Binary(operator @ ("+" | "-" | "*" | "<<")), [a, b]) if may_overflow => {
                wrapping(a, operator, b, ty)
            }
            (Op::Binary(operator), [a, b]) => narrowed(format!("({a} {operator} {b})"), ty),
            (Op::Select, [condition, yes, no]) => {
                narrowed(format!("({condition} ? {yes} : {no})"), ty)
            }
            (Op::Saturate(rounding), [x]) => {
                format!(
                    "{}({x})",
                    self.saturation(expr.operands[0].number(), ty, rounding)
                )
            }
            (Op::Convert, [x]) if ty.lanes > 1 => format!("convert_{ty}({x})"),
            (Op::Convert, [x]) => format!("(({ty}){x})"),
            (Op::Vector, parts) => format!("(({ty})({}))", parts.join(", ")),
            (Op::Lanes(lanes), [x]) => {
                format!(
                    "{x}.s{}",
                    String::from_iter(lanes.iter().map(|lane| format!("{lane:x}")))
                )
            }
            (Op::Call(name) | Op::Identity(name), arguments) if ty.lanes == 1 => {
                format!("(({ty}){name}({}))", arguments.join(", "))
            }
            (Op::Call(name) | Op::Identity(name), arguments) => {
                format!("({name}({}))", arguments.join(", "))
            }
            _ => format!("({}){{{{0}}}}", self.type_name(&expr.ty)),
        }
    }

    /// The name of a function that converts and saturates. The drivers' own convert first and choose
    /// afterwards, so they pass through an undefined value.
    fn saturation(&mut self, from: Number, to: Number, rounding: &str) -> String {
        let wide = from.with_scalar(from.scalar.max(Scalar::Float));
        let (suffix, digits) = match wide.scalar {
            Scalar::Float => ("f", f32::MANTISSA_DIGITS),
            _ => ("", f64::MANTISSA_DIGITS),
        };
        let bits = 8 * to.scalar.size() as u32 - u32::from(to.scalar.is_signed());
        let least = -i128::from(to.scalar.is_signed()) << bits;
        // The greatest number that both types have.
        let greatest = (1i128 << bits) - (1 << bits.saturating_sub(digits));
        let (limit, mask) = (integer((1 << bits) - 1, to), to.integer(true));
        let name = format!("__cl_{from}_to_{to}{rounding}");
        self.declarations.insert(format!(
            "__cl_inline {to} {name}({from} given) {{
  {wide} x = convert_{wide}(given), least = {least}.0{suffix}, greatest = {greatest}.0{suffix};
  {wide} tame = x > greatest ? greatest : x >= least ? x : x < least ? least : ({wide})0;
  return convert_{mask}(x > greatest) ? {limit} : convert_{to}{rounding}(tame);
}}\n"
        ));
        name
    }

    pub(super) fn pointer(&mut self, expr: &Expr) -> Pointer {
        let space = expr.ty.pointee().map_or(Address::Private, |to| to.space);
        let cast = format!("({}uchar *)", space_prefix(space));
        let whole = |base: String, length: u64, origin: usize| Pointer {
            base,
            offset: "0UL".into(),
            length: format!("{length}UL"),
            origin: format!("{origin}U"),
            skew: "0U".into(),
        };
        match expr.op {
            Op::Variable(variable) => {
                let field = |name: &str| format!("v{variable}.{name}");
                Pointer {
                    base: field("base"),
                    offset: field("offset"),
                    length: field("length"),
                    origin: field("origin"),
                    skew: field("skew"),
                }
            }
            Op::AddressOf(variable) => {
                let ty: &Type = &self.tree.variables[variable].object.ty;
                let name = match space {
                    Address::Local => "v",
                    Address::Constant => "&__cl_c",
                    _ => "&v",
                };
                whole(format!("({cast}{name}{variable})"), ty.size(), variable + 1)
            }
            Op::Offset => {
                let (inner, bytes) = (
                    self.pointer(&expr.operands[0]),
                    self.expr(&expr.operands[1]),
                );
                let offset = format!("({} + (ulong){bytes})", inner.offset);
                Pointer { offset, ..inner }
            }
            Op::Convert => {
                let inner = self.pointer(&expr.operands[0]);
                let base = format!("({cast}{})", inner.base);
                Pointer { base, ..inner }
            }
            _ => whole(format!("({cast}0)"), 0, 0),
        }
    }
}

fn integer(value: i128, ty: Number) -> String {
    match ty.scalar {
        Scalar::Int if ty.lanes == 1 && value >= 0 => value.to_string(),
        _ => format!("(({ty})({})0x{:x}UL)", ty.scalar.name(), value as u64),
    }
}

/// C widens a small scalar in every operation.
fn narrowed(text: String, ty: Number) -> String {
    if ty == ty.promoted() {
        text
    } else {
        format!("(({ty}){text})")
    }
}

/// Unsigned arithmetic wraps, where signed overflow would let the driver assume anything.
fn wrapping(a: &str, operator: &str, b: &str, ty: Number) -> String {
    let unsigned = ty.promoted().integer(false);
    match ty.lanes {
        _ if ty == unsigned => format!("({a} {operator} {b})"),
        1 => format!("(({ty})(({unsigned}){a} {operator} ({unsigned}){b}))"),
        _ => format!("(as_{ty}(as_{unsigned}({a}) {operator} as_{unsigned}({b})))"),
    }
}
