//! Numbers, characters and strings.

use super::places::Operand;
use super::{Parsed, Parser};
use crate::checked::tree::{Expr, Number, Qualified, Type};
use crate::preprocess::expression;
use crate::{Address, Scalar};

impl Parser<'_> {
    /// The number or the character that is the next token.
    pub(super) fn literal(&mut self) -> Parsed<Expr> {
        let (text, at) = (self.peek(), self.at());
        self.next += 1;
        let character = || match unquote(text, '\'')?[..] {
            [byte] => Some(Expr::int(byte as i8, Number::INT)),
            _ => None,
        };
        (integer(text)
            .or_else(|| self.float(text))
            .or_else(character))
        .ok_or_else(|| at.problem(format!("`{text}` is not a number that is understood")))
    }

    /// Its text goes to the driver, which then rounds it as it would in the source.
    fn float(&self, text: &str) -> Option<Expr> {
        let lower = text.to_ascii_lowercase();
        let (number, scalar) = match lower.split_at_checked(lower.len() - 1)? {
            (number, "f") => (number, Scalar::Float),
            (number, "h") => (number, Scalar::Half),
            _ => (&*lower, Scalar::Double),
        };
        let is_valid = match number
            .strip_prefix("0x")
            .and_then(|hex| hex.split_once('p'))
        {
            Some((digits, exponent)) => {
                let digits = digits.replacen('.', "", 1);
                !digits.is_empty()
                    && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
                    && exponent.parse::<i32>().is_ok()
            }
            None => number.contains(['.', 'e']) && number.parse::<f64>().is_ok(),
        };
        is_valid.then(|| self.driver_literal(text, scalar))
    }

    pub(super) fn driver_literal(&self, text: &str, scalar: Scalar) -> Expr {
        match scalar {
            Scalar::Double if !self.dialect.has_double_literals => {
                Expr::literal(text, Number::FLOAT)
            }
            _ => Expr::literal(text, Number::of(scalar)),
        }
    }

    /// The bytes of the strings that come next, with no NUL at the end.
    pub(super) fn string(&mut self) -> Parsed<Vec<u8>> {
        let mut bytes = Vec::new();
        while self.peek().starts_with('"') {
            let piece = unquote(self.peek(), '"');
            bytes.extend(piece.ok_or_else(|| self.at().problem("this string is not understood"))?);
            self.next += 1;
        }
        Ok(bytes)
    }

    /// A string as the array that it is.
    pub(super) fn string_object(&mut self) -> Parsed<Operand> {
        let at = self.at();
        let object = Qualified {
            space: Address::Constant,
            is_const: true,
            ..Type::Array(Type::from(Number::of(Scalar::Char)).into(), 0).into()
        };
        let variable = self.new_variable("", object);
        self.initialise(variable, at)?;
        Ok(self.place_of(variable, at))
    }
}

fn integer(text: &str) -> Option<Expr> {
    let value = i128::from(expression::integer(text)?);
    let (is_unsigned, is_long) = (text.contains(['u', 'U']), text.contains(['l', 'L']));
    // The first type that holds it. Only a decimal number is never a `uint` unasked.
    let allowed = [
        (Number::INT, !is_unsigned && !is_long),
        (
            Number::UINT,
            !is_long && (is_unsigned || text.starts_with('0')),
        ),
        (Number::LONG, !is_unsigned),
        (Number::ULONG, true),
    ];
    let candidates = allowed.into_iter().filter(|(_, is_allowed)| *is_allowed);
    (candidates.map(|(ty, _)| Expr::int(value, ty))).find(|typed| typed.as_int() == Some(value))
}

fn unquote(text: &str, quote: char) -> Option<Vec<u8>> {
    let mut rest = text.strip_prefix(quote)?.strip_suffix(quote)?.as_bytes();
    let mut bytes = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        let (radix, most) = match *rest.first()? {
            b'0'..=b'7' => (8, 3),
            b'x' => (16, usize::MAX),
            letter => {
                let index = b"abfnrtv\\'\"?".iter().position(|known| *known == letter)?;
                bytes.push(b"\x07\x08\x0C\n\r\t\x0B\\'\"?"[index]);
                rest = &rest[1..];
                continue;
            }
        };
        rest = &rest[usize::from(radix == 16)..];
        let is_digit = |byte: &&u8| char::from(**byte).is_digit(radix);
        let digits;
        (digits, rest) = rest.split_at(rest.iter().take(most).take_while(is_digit).count());
        bytes.push(u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?);
    }
    Some(bytes)
}
