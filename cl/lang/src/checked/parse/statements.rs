//! The grammar of statements. Plain blocks leave no trace, as variables belong to their function.

use super::attributes::Attributes;
use super::places::Operand;
use super::{Parsed, Parser, Surroundings};
use crate::checked::tree::{Block, Expr, Hazard, Number, Statement, Type, Unroll};
use crate::{Cause, Position};

const STARTS: [&str; 11] = [
    ";", "{", "if", "switch", "for", "while", "do", "break", "continue", "goto", "return",
];

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Parsed<()> {
        self.statement_or_value().map(drop)
    }

    /// Reads a statement, and gives its value if it is an expression.
    fn statement_or_value(&mut self) -> Parsed<Option<Operand>> {
        let start = self.next;
        match self.nested(Self::plain_statement) {
            // It is judged when the program is built, and the type is there.
            Err(problem) if problem.cause == Cause::LateType => {
                self.next = start;
                while !matches!(self.peek(), "" | "}") {
                    let ends = matches!(self.peek(), ";" | "{");
                    self.skip();
                    if ends && !matches!(self.peek(), "else" | "," | ")") {
                        break;
                    }
                }
                Ok(None)
            }
            result => result,
        }
    }

    fn plain_statement(&mut self) -> Parsed<Option<Operand>> {
        let (hinted, mut attributes) = (self.unroll_hint(), Attributes::default());
        // Those of a declaration are its own to read.
        let start = self.next;
        while self.eat("__attribute__") || self.eat("__attribute") {
            self.skip();
        }
        let is_declaration = self.is_type_at(0);
        self.next = start;
        if !is_declaration {
            self.attributes(&mut attributes)?;
        }
        while self.label()? {}
        if self.is_type_at(0) {
            return self.declaration().map(|()| None);
        }
        if STARTS.contains(&self.peek()) {
            return self.control(attributes.unroll.or(hinted)).map(|()| None);
        }
        let value = self.expression()?;
        self.expect(";").map(|()| Some(value))
    }

    /// A statement that begins with one of [`STARTS`].
    fn control(&mut self, unroll: Option<Unroll>) -> Parsed<()> {
        let (word, at) = (self.peek(), self.at());
        let around = self.function.surroundings;
        self.next += 1;
        let jump = match word {
            ";" => return Ok(()),
            "{" => {
                return self.scoped(|this| {
                    while !this.eat("}") {
                        if this.peek().is_empty() {
                            return Err(this.unexpected("`}`"));
                        }
                        this.statement()?;
                    }
                    Ok(())
                });
            }
            "if" => return self.if_statement(at),
            "switch" => return self.switch(at),
            "for" | "while" | "do" => {
                return self.scoped(|this| this.loop_statement(word, unroll, at));
            }
            "break" if around.can_break => Statement::Break,
            "continue" if around.can_continue => Statement::Continue,
            "goto" => {
                self.function.first_goto.get_or_insert(at);
                let (name, count) = (self.name()?, self.function.labels.len());
                Statement::Goto(
                    (self
                        .function
                        .labels
                        .entry(name.into())
                        .or_insert((count, Some(at))))
                    .0,
                )
            }
            "return" => Statement::Return(self.returned(at)?),
            _ => return Err(at.problem(format!("this `{word}` has nothing to leave"))),
        };
        self.emit(jump);
        self.expect(";")
    }

    /// GNU C's `({ statements; value; })`. No `break` or `continue` leaves it.
    pub(super) fn block_value(&mut self) -> Parsed<Operand> {
        self.next += 2;
        let outer = std::mem::take(&mut self.function.surroundings);
        let value = self.scoped(|this| {
            let mut last = None;
            while !this.eat("}") {
                last = this.statement_or_value()?;
            }
            this.value(last.unwrap_or(Operand::Value(Expr::zero(Type::Void))))
        });
        self.function.surroundings = outer;
        let value = value?;
        self.expect(")").map(|()| Operand::Value(value))
    }

    /// Reads a label of any kind, if one is next.
    fn label(&mut self) -> Parsed<bool> {
        let (word, at) = (self.peek(), self.at());
        if word != "case" && !(self.is_at_name() && self.peek_at(1) == ":") {
            return Ok(false);
        }
        self.next += 1;
        let label = match (word, self.function.surroundings.cases) {
            ("default", Some(_)) => Statement::Case(None),
            ("case", Some(ty)) => {
                let value = self.constant()?;
                Statement::Case(Some(self.convert(value, &ty.into(), at)?))
            }
            ("case" | "default", None) => {
                return Err(at.problem("this label is not directly inside its `switch`"));
            }
            _ => {
                let count = self.function.labels.len();
                let (number, wanted) = self
                    .function
                    .labels
                    .entry(word.into())
                    .or_insert((count, None));
                *wanted = None;
                Statement::Label(*number)
            }
        };
        self.emit(label);
        self.expect(":").map(|()| true)
    }

    fn returned(&mut self, at: Position) -> Parsed<Option<Expr>> {
        let result =
            (self.function.id).map_or(Type::Void, |id| self.tree.functions[id].result.clone());
        let value = match self.peek() {
            ";" => Expr::zero(result.clone()),
            _ => self.expression_value()?,
        };
        (result != Type::Void)
            .then(|| self.convert(value, &result, at))
            .transpose()
    }

    /// The statement that is the body of another.
    fn body(&mut self, surroundings: Surroundings) -> Parsed<Block> {
        let outer = std::mem::replace(&mut self.function.surroundings, surroundings);
        let body = self.in_block(|this| this.scoped(Self::statement));
        self.function.surroundings = outer;
        Ok(body?.0)
    }

    fn condition(&mut self) -> Parsed<Expr> {
        let at = self.at();
        let value = self.expression_value()?;
        self.truth(value, at)
    }

    fn if_statement(&mut self, at: Position) -> Parsed<()> {
        self.expect("(")?;
        let condition = self.condition()?;
        self.expect(")")?;
        let inside = Surroundings {
            cases: None,
            ..self.function.surroundings
        };
        let then = self.body(inside)?;
        let otherwise = if self.eat("else") {
            self.body(inside)?
        } else {
            Vec::new()
        };
        let site = self.site(at, Hazard::Branch);
        self.emit(Statement::If {
            condition,
            site,
            then,
            otherwise,
        });
        Ok(())
    }

    fn switch(&mut self, at: Position) -> Parsed<()> {
        self.expect("(")?;
        let value = self.expression_value()?;
        self.expect(")")?;
        self.index(value.clone(), at)?;
        let ty: Number = value.number().promoted();
        let body = self.body(Surroundings {
            can_break: true,
            cases: Some(ty),
            ..self.function.surroundings
        })?;
        let (value, site) = (value.to(ty), self.site(at, Hazard::Branch));
        self.emit(Statement::Switch { value, site, body });
        Ok(())
    }

    /// Reads a loop's condition up to and with `end`, as statements that leave unless it holds.
    fn loop_test(&mut self, end: &str, at: Position) -> Parsed<Block> {
        let (test, ()) = self.in_block(|this| {
            if this.peek() != end {
                let condition = this.condition()?;
                this.branch(condition, at, Vec::new(), vec![Statement::Break]);
            }
            this.expect(end)
        })?;
        Ok(test)
    }

    fn loop_statement(
        &mut self,
        keyword: &str,
        unroll: Option<Unroll>,
        at: Position,
    ) -> Parsed<()> {
        let inside = Surroundings {
            can_break: true,
            can_continue: true,
            cases: None,
        };
        let (mut body, mut step) = (Vec::new(), Vec::new());
        if keyword != "do" {
            self.expect("(")?;
        }
        if keyword == "for" {
            if self.is_type_at(0) || self.peek() == ";" {
                self.declaration()?;
            } else {
                self.expression()?;
                self.expect(";")?;
            }
            body = self.loop_test(";", at)?;
            if self.peek() != ")" {
                step = self.in_block(Self::expression)?.0;
            }
            self.expect(")")?;
        } else if keyword == "while" {
            body = self.loop_test(")", at)?;
        }
        body.extend(self.body(inside)?);
        if keyword == "do" {
            self.expect("while")?;
            self.expect("(")?;
            step = self.loop_test(")", at)?;
            self.expect(";")?;
        }
        let site = self.site(at, Hazard::Branch);
        self.emit(Statement::Loop {
            site,
            unroll,
            body,
            step,
        });
        Ok(())
    }
}
