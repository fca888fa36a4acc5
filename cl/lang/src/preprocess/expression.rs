//! Evaluates integer constant expressions: the conditions of `#if` and the lengths of arrays.

use super::lex::Token;
use crate::MAX_DEPTH;

/// C computes these in 64 bits, unsigned if either operand is.
#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value {
            bits: truth.into(),
            unsigned: false,
        }
    }
}

/// Loosest first.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// How tightly a binary operator binds.
pub fn precedence(operator: &str) -> Option<usize> {
    LEVELS.iter().position(|level| level.contains(&operator))
}

/// `None` unless the tokens are exactly one expression of literals.
pub fn evaluate(tokens: &[Token]) -> Option<i64> {
    let mut parser = Parser { tokens, depth: 0 };
    let value = parser.conditional()?;
    parser.tokens.is_empty().then_some(value.bits)
}

struct Parser<'a> {
    tokens: &'a [Token],
    depth: usize,
}

impl Parser<'_> {
    fn eat(&mut self, text: &str) -> Option<()> {
        self.tokens.first().filter(|token| token.is(text))?;
        self.tokens = &self.tokens[1..];
        Some(())
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Option<Value>) -> Option<Value> {
        self.depth += 1;
        let value = if self.depth > MAX_DEPTH / 2 {
            None
        } else {
            parse(self)
        };
        self.depth -= 1;
        value
    }

    fn conditional(&mut self) -> Option<Value> {
        let condition = self.binary(0)?;
        if self.eat("?").is_none() {
            return Some(condition);
        }
        let yes = self.nested(Self::conditional)?;
        self.eat(":")?;
        let no = self.nested(Self::conditional)?;
        let bits = if condition.bits != 0 {
            yes.bits
        } else {
            no.bits
        };
        Some(Value {
            bits,
            unsigned: yes.unsigned || no.unsigned,
        })
    }

    fn binary(&mut self, loosest: usize) -> Option<Value> {
        let mut left = self.unary()?;
        while let Some((operator, rest)) = self.tokens.split_first() {
            let Some(level) = precedence(&operator.text).filter(|&level| level >= loosest) else {
                break;
            };
            self.tokens = rest;
            left = apply(&operator.text, left, self.binary(level + 1)?);
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Value> {
        let token = self.tokens.split_off_first()?;
        match &*token.text {
            "(" => self
                .nested(Self::conditional)
                .filter(|_| self.eat(")").is_some()),
            "+" => self.nested(Self::unary),
            "-" => self.nested(Self::unary).map(|value| Value {
                bits: value.bits.wrapping_neg(),
                ..value
            }),
            "~" => self.nested(Self::unary).map(|value| Value {
                bits: !value.bits,
                ..value
            }),
            "!" => self
                .nested(Self::unary)
                .map(|value| (value.bits == 0).into()),
            text => literal(text),
        }
    }
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    let unsigned = left.unsigned || right.unsigned;
    let widen = |bits: i64, unsigned| {
        if unsigned {
            i128::from(bits as u64)
        } else {
            i128::from(bits)
        }
    };
    let (a, b) = (widen(left.bits, unsigned), widen(right.bits, unsigned));
    let wide = match operator {
        "||" => return (a != 0 || b != 0).into(),
        "&&" => return (a != 0 && b != 0).into(),
        "==" => return (a == b).into(),
        "!=" => return (a != b).into(),
        "<" => return (a < b).into(),
        ">" => return (a > b).into(),
        "<=" => return (a <= b).into(),
        ">=" => return (a >= b).into(),
        "<<" => {
            return Value {
                bits: left.bits.wrapping_shl(b as u32),
                ..left
            };
        }
        ">>" => {
            return Value {
                bits: widen(left.bits, left.unsigned).wrapping_shr(b as u32) as i64,
                ..left
            };
        }
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        // `N && 8 / N` may divide by zero where it does not count; elsewhere the driver objects.
        "/" => a.checked_div(b).unwrap_or(0),
        _ => a.checked_rem(b).unwrap_or(0),
    };
    Value {
        bits: wide as i64,
        unsigned,
    }
}

/// The value of an integer literal, whatever its suffix.
pub fn integer(text: &str) -> Option<u64> {
    let number = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&number[2..], 16),
        [b'0', b'b' | b'B', ..] => (&number[2..], 2),
        [b'0', ..] => (number, 8),
        _ => (number, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}

fn literal(text: &str) -> Option<Value> {
    if let [b'\'', byte, b'\''] = *text.as_bytes() {
        return Some(Value {
            bits: byte.into(),
            unsigned: false,
        });
    }
    // No source has such a token, but a device's answer may be one.
    if text.starts_with('-') {
        return text.parse().ok().map(|bits| Value {
            bits,
            unsigned: false,
        });
    }
    let bits = integer(text)? as i64;
    Some(Value {
        bits,
        unsigned: bits < 0 || text.contains(['u', 'U']),
    })
}
