//! `printf`, whose format has to be a literal that matches the arguments.

use crate::checked::parse::{Parsed, Parser};
use crate::checked::tree::{Argument, Expr, Number};
use crate::{Position, Scalar};

/// Drivers format a number in a buffer of their own, so a width or a precision has at most two digits.
const MOST_DIGITS: usize = 2;

/// What one conversion takes.
#[derive(Debug, PartialEq)]
enum Wanted {
    Text,
    Number(Number),
}

impl Parser<'_> {
    /// What follows `printf(`.
    pub(super) fn printf(&mut self, at: Position) -> Parsed<Expr> {
        let refuse = |why: &str| at.problem(format!("the format of `printf` {why}"));
        if !self.peek().starts_with('"') {
            return Err(refuse("is not a literal"));
        }
        let mut format = self.string()?;
        format.truncate(
            format
                .iter()
                .position(|byte| *byte == 0)
                .unwrap_or(format.len()),
        );
        let wanted =
            conversions(&format).ok_or_else(|| refuse("has a conversion that is not known"))?;
        let mut arguments = vec![Argument::Text(format)];
        for wanted in wanted {
            if !self.eat(",") {
                return Err(refuse("needs more arguments"));
            }
            arguments.push(match wanted {
                Wanted::Text if self.peek().starts_with('"') => Argument::Text(self.string()?),
                Wanted::Text => return Err(refuse("has `%s` for what is not a literal")),
                Wanted::Number(ty) => {
                    let value = self.argument()?;
                    let value = self.keep(value);
                    let is_alike = |own: &Number| {
                        own.scalar.is_float() == ty.scalar.is_float() && own.lanes == ty.lanes
                    };
                    let own = (value.ty.number().filter(is_alike)).ok_or_else(|| {
                        refuse(&format!("takes `{ty}` where it is given `{}`", value.ty))
                    })?;
                    // A scalar `%f` takes a `double` too.
                    Argument::Value(value.to(if ty == Number::FLOAT { own.max(ty) } else { ty }))
                }
            });
        }
        while self.eat(",") {
            self.assignment()?;
        }
        self.expect(")")?;
        Ok(self.effect("printf", Some(Number::INT), arguments))
    }
}

/// `%[flags][width][.precision][vN][length]conversion`.
fn conversions(format: &[u8]) -> Option<Vec<Wanted>> {
    let (text, mut all) = (String::from_utf8_lossy(format), Vec::new());
    let mut rest = &*text;
    while let Some((_, after)) = rest.split_once('%') {
        if let Some(after) = after.strip_prefix('%') {
            rest = after;
            continue;
        }
        let end = after.find(|c: char| c.is_ascii_alphabetic() && !"vhl".contains(c))?;
        let (middle, conversion) = (
            after[..end].trim_start_matches(['-', '+', ' ', '#', '0']),
            &after[end..=end],
        );
        rest = &after[end + 1..];
        let (sizes, length) = middle.split_at(middle.find(['h', 'l']).unwrap_or(middle.len()));
        let (sizes, lanes) = match sizes.split_once('v') {
            Some((sizes, lanes)) => (
                sizes,
                Scalar::with_lanes(&format!("int{lanes}"))
                    .filter(|(_, lanes)| *lanes > 1)?
                    .1,
            ),
            None => (sizes, 1),
        };
        let is_small = |digits: &str| {
            digits.len() <= MOST_DIGITS && digits.bytes().all(|digit| digit.is_ascii_digit())
        };
        if !sizes.splitn(2, '.').all(is_small) {
            return None;
        }
        let (is_integer, is_float) = (
            "diouxX".contains(conversion),
            "aAeEfFgG".contains(conversion),
        );
        let scalar = match (length, lanes) {
            ("", 1) if conversion == "s" => {
                all.push(Wanted::Text);
                continue;
            }
            ("", 1) if conversion == "c" => Scalar::Int,
            ("" | "h" | "hh", 1) | ("hl", 2..) if is_integer => Scalar::Int,
            ("hh", _) if is_integer => Scalar::Char,
            ("h", _) if is_integer => Scalar::Short,
            ("l", _) if is_integer => Scalar::Long,
            ("" | "l", 1) | ("hl", 2..) if is_float => Scalar::Float,
            ("h", 2..) if is_float => Scalar::Half,
            ("l", _) if is_float => Scalar::Double,
            _ => return None,
        };
        all.push(Wanted::Number(Number { scalar, lanes }));
    }
    Some(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_are_read_as_the_specification_defines_them() {
        let wanted = conversions(b"100%% %-08.3f %#v4hhx, %lu%s%c").unwrap();
        let chars = Number::of(Scalar::Char).with_lanes(4);
        let [a, b, c, d] = [Number::FLOAT, chars, Number::LONG, Number::INT].map(Wanted::Number);
        assert_eq!(wanted, [a, b, c, Wanted::Text, d]);
        for bad in [
            "%n", "%p", "%*d", "%100d", "%.100f", "%v4d", "%v5hld", "%lld", "%", "%1$d", "%ls",
        ] {
            assert_eq!(conversions(bad.as_bytes()), None, "{bad}");
        }
    }
}
