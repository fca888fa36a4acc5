//! The grammar of expressions. As in Clang, operands are evaluated from left to right, but an assignment's
//! value before its place.

use std::slice::from_mut;

use super::places::Operand;
use super::{Parsed, Parser, Symbol};
use crate::checked::tree::{Expr, FunctionId, Number, Statement, Type};
use crate::preprocess::expression::precedence;
use crate::{Position, words};

const BINARY: [&str; 18] = [
    "*", "/", "%", "+", "-", "<<", ">>", "&", "^", "|", "<", ">", "<=", ">=", "==", "!=", "&&",
    "||",
];

/// The operator with a lifetime that the tree can keep.
fn operator(text: &str) -> Option<&'static str> {
    BINARY.into_iter().find(|known| *known == text)
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Operand> {
        let mut last = self.assignment()?;
        while self.eat(",") {
            last = Operand::Value(self.argument()?);
        }
        Ok(last)
    }

    pub(super) fn expression_value(&mut self) -> Parsed<Expr> {
        let operand = self.expression()?;
        self.value(operand)
    }

    /// The value of an expression that has no comma.
    pub(super) fn argument(&mut self) -> Parsed<Expr> {
        let operand = self.assignment()?;
        self.value(operand)
    }

    pub(super) fn constant(&mut self) -> Parsed<Expr> {
        let at = self.at();
        match self.in_block(Self::argument)? {
            (effects, value) if effects.is_empty() && value.is_constant() => Ok(value),
            _ => Err(at.problem("this is not a constant that is understood")),
        }
    }

    pub(super) fn integer(&mut self) -> Parsed<i128> {
        let at = self.at();
        (self.constant()?.as_int())
            .ok_or_else(|| at.problem("this is not an integer that is known here"))
    }

    pub(super) fn count(&mut self) -> Parsed<u64> {
        let at = self.at();
        u64::try_from(self.integer()?).map_err(|_| at.problem("this number is negative"))
    }

    pub(super) fn assignment(&mut self) -> Parsed<Operand> {
        self.nested(|this| {
            let start = this.block.len();
            let place = this.conditional()?;
            let (text, at) = (this.peek(), this.at());
            let combined = (text.strip_suffix('='))
                .filter(|_| operator(text).is_none())
                .and_then(operator);
            if text != "=" && combined.is_none() {
                return Ok(place);
            }
            this.next += 1;
            let finding = this.block.split_off(start);
            let mut value = this.argument()?;
            this.emit_after(from_mut(&mut value), finding);
            if let Some(operator) = combined {
                let old = this.value(place.clone())?;
                value = this.binary(operator, old, value, at)?;
            }
            this.store(place, value, at).map(Operand::Value)
        })
    }

    fn conditional(&mut self) -> Parsed<Operand> {
        let first = self.operators(0)?;
        let at = self.at();
        if !self.eat("?") {
            return Ok(first);
        }
        let condition = self.value(first)?;
        let yes = self.in_block(Self::expression_value)?;
        self.expect(":")?;
        let no = self.in_block(|this| {
            let operand = this.nested(Self::conditional)?;
            this.value(operand)
        })?;
        self.choose(condition, yes, no, at).map(Operand::Value)
    }

    /// Binary operators that bind at least as tightly as `loosest`.
    fn operators(&mut self, loosest: usize) -> Parsed<Operand> {
        let mut left = self.prefixed()?;
        while let Some(operator) = operator(self.peek())
            && let Some(level) = precedence(operator).filter(|level| *level >= loosest)
        {
            let at = self.at();
            self.next += 1;
            let mut first = self.value(left)?;
            let second = |this: &mut Self| {
                let operand = this.operators(level + 1)?;
                this.value(operand)
            };
            left = Operand::Value(if let "&&" | "||" = operator {
                let second = self.in_block(second)?;
                self.logical(operator, first, second, at)?
            } else {
                let second = self.after(from_mut(&mut first), second)?;
                self.binary(operator, first, second, at)?
            });
        }
        Ok(left)
    }

    fn inner_operand(&mut self) -> Parsed<Operand> {
        self.nested(Self::prefixed)
    }

    fn inner_value(&mut self) -> Parsed<Expr> {
        let operand = self.inner_operand()?;
        self.value(operand)
    }

    /// A cast, or an operand with its unary operators.
    fn prefixed(&mut self) -> Parsed<Operand> {
        let (text, at) = (self.peek(), self.at());
        if text == "(" && self.is_type_at(1) {
            return self.after_type();
        }
        self.next += 1;
        let value = match text {
            "++" | "--" => {
                let place = self.inner_operand()?;
                let old = self.value(place.clone())?;
                self.step(place, old, text, at)?
            }
            "&" => {
                let place = self.inner_operand()?;
                self.address(place, at)?
            }
            "*" => {
                let pointer = self.inner_value()?;
                self.pointee(&pointer, at)?;
                return Ok(Operand::Memory(pointer, at));
            }
            "sizeof" | "vec_step" => self.measure(text, at)?,
            _ => match ["+", "-", "~", "!"]
                .into_iter()
                .find(|known| *known == text)
            {
                Some(operator) => {
                    let value = self.inner_value()?;
                    self.unary(operator, value, at)?
                }
                None => {
                    self.next -= 1;
                    let first = self.primary()?;
                    return self.suffixed(first, at);
                }
            },
        };
        Ok(Operand::Value(value))
    }

    /// Stores `old` plus or minus one.
    fn step(&mut self, place: Operand, old: Expr, sign: &str, at: Position) -> Parsed<Expr> {
        let operator = if sign == "++" { "+" } else { "-" };
        let new = self.binary(operator, old, Expr::int(1, Number::INT), at)?;
        self.store(place, new, at)
    }

    /// What follows `sizeof` or `vec_step`.
    fn measure(&mut self, keyword: &str, at: Position) -> Parsed<Expr> {
        let (_, ty) = self.in_block(|this| {
            if this.is_type_at(1) && this.eat("(") {
                let object = this.type_name()?;
                return this.expect(")").map(|()| object.ty);
            }
            let operand = this.inner_operand()?;
            Ok(this.type_of(&operand))
        })?;
        let size = self.size_type(false);
        if keyword == "vec_step" {
            let lanes = ty
                .number()
                .map_or(1, |number| number.lanes.next_power_of_two());
            return Ok(Expr::int(lanes, Number::INT));
        }
        if ty.pointee().is_some() {
            return Ok(Expr::int(size.size(), size));
        }
        self.require_data(&ty, at)
            .map(|()| Expr::int(ty.size(), size))
    }

    /// `(type)` and what follows: a cast, a vector literal or a compound literal.
    fn after_type(&mut self) -> Parsed<Operand> {
        let at = self.at();
        self.next += 1;
        let object = self.type_name()?;
        self.expect(")")?;
        let vector = object.ty.number().filter(|number| number.lanes > 1);
        let literal = match (self.peek(), vector) {
            ("{", _)
                if self.function.id.is_some() && (object.ty.is_aggregate() || vector.is_none()) =>
            {
                if !matches!(object.ty, Type::Array(_, 0)) {
                    self.require_data(&object.ty, at)?;
                }
                let variable = self.unnamed(object);
                self.initialise(variable, at)?;
                self.place_of(variable, at)
            }
            (open @ ("(" | "{"), Some(vector)) if !self.is_type_at(1) => {
                self.next += 1;
                let parts = self.values(if open == "(" { ")" } else { "}" }, Self::argument)?;
                Operand::Value(self.vector(vector, parts, at)?)
            }
            _ => {
                let value = self.inner_value()?;
                return self.cast(value, &object.ty, at).map(Operand::Value);
            }
        };
        self.suffixed(literal, at)
    }

    fn suffixed(&mut self, mut operand: Operand, at: Position) -> Parsed<Operand> {
        loop {
            let text = self.peek();
            self.next += 1;
            operand = match text {
                "[" => {
                    let base = match &mut operand {
                        Operand::Value(base) | Operand::Memory(base, _) => from_mut(base),
                        _ => &mut [],
                    };
                    let index = self.after(base, Self::expression_value)?;
                    self.expect("]")?;
                    self.subscript(operand, index, at)?
                }
                "." | "->" => {
                    if text == "->" {
                        operand = Operand::Memory(self.value(operand)?, at);
                    }
                    let name = self.name()?;
                    self.member(operand, name, at)?
                }
                "++" | "--" => {
                    let old = self.value(operand.clone())?;
                    let old = self.keep(old);
                    self.step(operand, old.clone(), text, at)?;
                    Operand::Value(old)
                }
                _ => {
                    self.next -= 1;
                    return Ok(operand);
                }
            };
        }
    }

    fn primary(&mut self) -> Parsed<Operand> {
        let at = self.at();
        match self.peek().as_bytes() {
            [b'(', ..] if self.peek_at(1) == "{" && self.function.id.is_some() => {
                self.block_value()
            }
            [b'(', ..] => {
                self.next += 1;
                let inner = self.expression()?;
                self.expect(")").map(|()| inner)
            }
            [b'^', ..] => Err(at.problem("it uses a block")),
            [b'"', ..] => self.string_object(),
            [b'0'..=b'9' | b'\'', ..] | [b'.', _, ..] => self.literal().map(Operand::Value),
            _ if self.is_at_name() => self.named(at),
            _ => Err(self.unexpected("a value")),
        }
    }

    fn named(&mut self, at: Position) -> Parsed<Operand> {
        let name = self.name()?;
        let value = match self.find(name).cloned() {
            Some(Symbol::Variable(variable)) => return Ok(self.place_of(variable, at)),
            Some(Symbol::Constant(value)) => value,
            Some(Symbol::Refused(problem)) => return Err(problem),
            Some(Symbol::Function(function)) if self.eat("(") => self.call(function, at)?,
            Some(_) => return Err(at.problem(format!("`{name}` is used as a value"))),
            None if ["asm", "__asm", "__asm__"].contains(&name) => {
                return Err(at.problem("it uses assembly"));
            }
            None if self.eat("(") => self.built_in(name, at)?,
            None if name == "true" || name == "false" => {
                self.convert(Expr::int(name == "true", Number::INT), &Type::Bool, at)?
            }
            None => match words::constants().find(|(known, _)| known == name) {
                Some((_, scalar)) => self.driver_literal(name, scalar),
                None => return Err(self.unknown(name, at, format!("`{name}` is not known"))),
            },
        };
        Ok(Operand::Value(value))
    }

    /// What follows the `(` of a call to a function of the program's.
    fn call(&mut self, function: FunctionId, at: Position) -> Parsed<Expr> {
        let given = self.values(")", Self::argument)?;
        let called = &self.tree.functions[function];
        let (parameters, result) = (called.parameters.clone(), called.result.clone());
        if given.len() != parameters.len() {
            let message = format!("`{}` takes {} argument(s)", called.name, parameters.len());
            return Err(at.problem(message));
        }
        let pairs = given.into_iter().zip(&parameters);
        let arguments =
            (pairs.map(|(value, ty)| self.convert(value, ty, at))).collect::<Parsed<_>>()?;
        if result.is_aggregate() {
            self.require_data(&result, at)?;
        }
        let into = (result != Type::Void).then(|| self.temporary(result));
        self.emit(Statement::Call {
            into,
            function,
            arguments,
            at,
        });
        Ok(self.result(into))
    }

    /// The value of a call that has put it `into` a variable, or has none.
    pub(super) fn result(&self, into: Option<usize>) -> Expr {
        into.map_or(Expr::zero(Type::Void), |into| self.read(into))
    }
}
