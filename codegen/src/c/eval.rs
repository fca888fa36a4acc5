//! Works out the value of a C expression, refusing any that loses bits.

use super::{BinaryOp, Expr, Parsed, Scalar, UnaryOp};

/// The value of an expression on one target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// `unsigned` holds the width of an unsigned type, whose arithmetic wraps as C's does.
    /// Signed arithmetic is exact, so `1 << 31` is the bit that its author meant.
    Int {
        value: i128,
        unsigned: Option<u32>,
    },
    F32(f32),
    F64(f64),
}

/// What an expression can refer to.
pub struct Scope<'a> {
    pub pointer_bits: u32,
    pub constant: &'a dyn Fn(&str) -> Option<Number>,
    pub scalar: &'a dyn Fn(&str) -> Option<Scalar>,
}

impl Number {
    fn as_f64(self) -> f64 {
        match self {
            Self::Int { value, .. } => value as f64,
            Self::F32(value) => value.into(),
            Self::F64(value) => value,
        }
    }

    /// Converts as a cast does. The sign bit may change its meaning, but no bit may be cut off.
    pub fn convert(self, to: Scalar, pointer_bits: u32, name: &str) -> Parsed<Self> {
        match (self, to) {
            (_, Scalar::F32) => Ok(Self::F32(self.as_f64() as f32)),
            (_, Scalar::F64) => Ok(Self::F64(self.as_f64())),
            (Self::Int { value, unsigned }, Scalar::Int { bits, signed }) => {
                let bits = bits.unwrap_or(pointer_bits);
                let end = 1i128 << (bits - u32::from(signed));
                let wraps = unsigned == Some(bits) && value >= end;
                let value = if wraps { value - (1 << bits) } else { value };
                if !(-(1i128 << (bits - 1))..end).contains(&value) {
                    return Err(format!("{value} overflows `{name}` ({bits} bits)"));
                }
                int(value, (!signed).then_some(bits))
            }
            _ => Err(format!("a fraction cannot be a `{name}`")),
        }
    }
}

fn int(value: i128, unsigned: Option<u32>) -> Parsed<Number> {
    let end = 1i128 << unsigned.unwrap_or(64).max(32);
    if value >= end || value < i64::MIN.into() {
        return Err(overflow());
    }
    let value = unsigned.map_or(value, |bits| match value < 0 {
        true => value.rem_euclid(1 << bits),
        false => value,
    });
    // C widens anything narrower than `int` to `int`.
    let unsigned = unsigned.filter(|&bits| bits >= 32);
    Ok(Number::Int { value, unsigned })
}

fn overflow() -> String {
    "the value overflows".into()
}

/// The constants of `<stdint.h>`.
pub fn builtin(name: &str, pointer_bits: u32) -> Option<Number> {
    let (bits, signed) = match name {
        "SIZE_MAX" | "UINTPTR_MAX" => (pointer_bits, false),
        "INTPTR_MAX" => (pointer_bits, true),
        "UINT32_MAX" => (32, false),
        "INT32_MAX" => (32, true),
        "UINT64_MAX" => (64, false),
        "INT64_MAX" => (64, true),
        _ => return None,
    };
    int(
        (1 << (bits - u32::from(signed))) - 1,
        (!signed).then_some(bits),
    )
    .ok()
}

impl Scope<'_> {
    /// A scope in which only literals have a value.
    pub const EMPTY: Scope<'static> = Scope {
        pointer_bits: 64,
        constant: &|_| None,
        scalar: &|_| None,
    };

    pub fn evaluate(&self, expr: &Expr) -> Parsed<Number> {
        match expr {
            &Expr::Int {
                value,
                unsigned,
                long,
            } => {
                let bits = if long || value > u32::MAX.into() {
                    64
                } else {
                    32
                };
                int(value.into(), unsigned.then_some(bits))
            }
            &Expr::F32(value) => Ok(Number::F32(value)),
            &Expr::F64(value) => Ok(Number::F64(value)),
            Expr::Name(name) => (self.constant)(name)
                .or_else(|| builtin(name, self.pointer_bits))
                .ok_or_else(|| format!("unknown constant `{name}`")),
            Expr::Cast(name, operand) => {
                let to = (self.scalar)(name)
                    .ok_or_else(|| format!("unknown type `{name}` in a cast"))?;
                self.evaluate(operand)?.convert(to, self.pointer_bits, name)
            }
            Expr::Unary(op, operand) => unary(*op, self.evaluate(operand)?),
            Expr::Binary(op, left, right) => {
                binary(*op, self.evaluate(left)?, self.evaluate(right)?)
            }
        }
    }
}

fn unary(op: UnaryOp, operand: Number) -> Parsed<Number> {
    match (op, operand) {
        (UnaryOp::Negate, Number::Int { value, unsigned }) => int(-value, unsigned),
        (UnaryOp::Negate, Number::F32(value)) => Ok(Number::F32(-value)),
        (UnaryOp::Negate, Number::F64(value)) => Ok(Number::F64(-value)),
        (UnaryOp::Not, Number::Int { value, unsigned }) => match unsigned {
            Some(bits) => int(value ^ ((1 << bits) - 1), unsigned),
            None => int(!value, None),
        },
        (UnaryOp::Not, _) => Err("`~` needs a whole number".into()),
    }
}

fn binary(op: BinaryOp, left: Number, right: Number) -> Parsed<Number> {
    let (
        Number::Int { value: a, unsigned },
        Number::Int {
            value: b,
            unsigned: other,
        },
    ) = (left, right)
    else {
        let (a, b) = (left.as_f64(), right.as_f64());
        let value = match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::Div => a / b,
            _ => return Err("this operator needs whole numbers".into()),
        };
        return Ok(match (left, right) {
            (Number::F64(_), _) | (_, Number::F64(_)) => Number::F64(value),
            _ => Number::F32(value as f32),
        });
    };
    let value = match op {
        BinaryOp::Shl | BinaryOp::Shr if !(0..64).contains(&b) => {
            return Err(format!("a shift by {b} overflows"));
        }
        BinaryOp::Shl => return int(a << b, unsigned),
        BinaryOp::Shr => return int(a >> b, unsigned),
        BinaryOp::Div | BinaryOp::Rem if b == 0 => return Err("division by zero".into()),
        BinaryOp::Div => a / b,
        BinaryOp::Rem => a % b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::And => a & b,
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.checked_mul(b).ok_or_else(overflow)?,
    };
    // An operand too wide for 32 bits makes the whole expression 64 bits wide.
    let wide = a.abs().max(b.abs()) > u32::MAX.into();
    int(
        value,
        unsigned.max(other).map(|bits| if wide { 64 } else { bits }),
    )
}
