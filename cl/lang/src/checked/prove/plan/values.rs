//! Expressions as terms.
//!
//! Each walk of a statement visits the same parts of its expressions, whatever is known of them. So a claim
//! about one part has a duty for every call of its function.

use super::{Planner, Value};
use crate::Scalar;
use crate::checked::prove::terms::{Operator, Query, Term, TermId};
use crate::checked::prove::{Claim, Memory, Reason, Test};
use crate::checked::tree::{Expr, Number, Op, Type};

/// Integers, and the short vectors of them that coordinates are kept in.
pub(super) fn followed(ty: &Type) -> Option<Number> {
    ty.number()
        .filter(|ty| !ty.scalar.is_float() && ty.lanes <= 4)
}

fn operator(name: &str) -> Option<Operator> {
    use Operator::*;
    Some(match name {
        "+" => Add,
        "-" => Subtract,
        "*" => Multiply,
        "/" => Divide,
        "%" => Remainder,
        "&" => And,
        "|" => Or,
        "^" => Xor,
        "<<" => ShiftLeft,
        ">>" => ShiftRight,
        "min" => Min,
        "max" => Max,
        _ => return None,
    })
}

fn query(name: &str) -> Option<Query> {
    Some(match name {
        "get_global_id" => Query::GlobalId,
        "get_local_id" => Query::LocalId,
        "get_group_id" => Query::GroupId,
        "get_global_size" => Query::GlobalSize,
        "get_local_size" => Query::LocalSize,
        "get_num_groups" => Query::Groups,
        "get_global_offset" => Query::Offset,
        _ => return None,
    })
}

impl Planner<'_> {
    /// The value of each lane, or of a pointer.
    pub(super) fn lanes(&mut self, value: &Expr, is_steering: bool) -> Vec<Option<Value>> {
        self.is_steering = is_steering;
        let Some(ty) = followed(&value.ty) else {
            return vec![value.ty.pointee().and_then(|_| self.pointer(value))];
        };
        let terms = (0..ty.lanes).map(|lane| self.term(value, lane));
        terms
            .map(|term| Some(Value { term, memory: None }))
            .collect()
    }

    /// The test that a scalar is not 0.
    pub(super) fn test(&mut self, value: &Expr, is_steering: bool) -> TermId {
        self.is_steering = is_steering;
        self.truth(value)
    }

    fn truth(&mut self, value: &Expr) -> TermId {
        if followed(&value.ty).is_none() {
            return self.terms.maybe(Reason::Data, self.is_steering);
        }
        let term = self.term(value, 0);
        self.terms.truth(term)
    }

    pub(super) fn start_of(&mut self, memory: Memory) -> Value {
        Value {
            term: self.terms.int(0, Scalar::Long),
            memory: Some(memory),
        }
    }

    /// `None` if it is not known which memory it points to.
    fn pointer(&mut self, pointer: &Expr) -> Option<Value> {
        match (&pointer.op, &pointer.operands[..]) {
            (Op::Variable(variable), _) => self.state.values.get(&(*variable, 0)).copied(),
            (Op::AddressOf(variable), _) => {
                let size = self.tree.variables[*variable].object.ty.size();
                Some(self.start_of(Memory::Variable(*variable, size)))
            }
            (Op::Convert, [inner]) => self.pointer(inner),
            (Op::Offset, [inner, bytes]) => {
                let (inner, bytes) = (self.pointer(inner), self.term(bytes, 0));
                let term = self.terms.binary(Operator::Add, inner?.term, bytes);
                Some(Value { term, ..inner? })
            }
            _ => None,
        }
    }

    /// One lane of a value that is [`followed`].
    fn term(&mut self, value: &Expr, lane: u8) -> TermId {
        self.effort += 1;
        self.understood(value, lane).unwrap_or_else(|| {
            let mut reason = Reason::NotFollowed;
            value.walk(&mut |part| {
                if part.number().scalar.is_float() {
                    reason = Reason::Data;
                }
            });
            match value.is_test() && value.number().lanes == 1 {
                true => self.terms.maybe(reason, self.is_steering),
                false => self
                    .terms
                    .unknown(value.number().scalar, reason, self.is_steering),
            }
        })
    }

    fn understood(&mut self, value: &Expr, lane: u8) -> Option<TermId> {
        let Number { scalar: ty, lanes } = value.number();
        if let (Op::OffsetOf, [pointer]) = (&value.op, &value.operands[..]) {
            return Some(self.pointer(pointer)?.term);
        }
        if !value
            .operands
            .iter()
            .all(|operand| followed(&operand.ty).is_some())
        {
            return None;
        }
        let is_alike = || {
            value
                .operands
                .iter()
                .all(|operand| operand.number() == value.number())
        };
        Some(match (&value.op, &value.operands[..]) {
            (Op::Int(number), _) => self.terms.int(*number, ty),
            (Op::Variable(variable), _) => self.variable(*variable, lane, ty),
            (Op::Convert, [x]) => {
                let x = self.term(x, lane);
                self.terms.convert(x, ty)
            }
            (Op::Lanes(picked), [vector]) => self.term(vector, picked[usize::from(lane)]),
            (Op::Vector, [all]) if all.number().lanes == 1 => self.term(all, 0),
            (Op::Vector, parts) => {
                let mut all = (parts.iter())
                    .flat_map(|part| (0..part.number().lanes).map(move |own| (part, own)));
                let (part, own) = all.nth(lane.into())?;
                self.term(part, own)
            }
            (Op::Unary(sign), [x]) => {
                let (from, x) = (
                    self.terms.int(if *sign == "-" { 0 } else { -1 }, ty),
                    self.term(x, lane),
                );
                self.terms.binary(Operator::Subtract, from, x)
            }
            (Op::Select, [test, yes, no]) if test.number().lanes == 1 => {
                let (test, yes, no) = (self.truth(test), self.term(yes, lane), self.term(no, lane));
                self.terms.select(test, yes, no)
            }
            (Op::Binary(name), [a, b]) if value.is_test() && lanes == 1 => {
                self.comparison(name, a, b)
            }
            (Op::Binary(name), [a, b]) => {
                let (operator, a, b) = (operator(name)?, self.term(a, lane), self.term(b, lane));
                let may_overflow = matches!(*name, "+" | "-" | "*") && ty.is_signed();
                if may_overflow && self.is_steering && lanes == 1 && ty >= Scalar::Int {
                    self.require(Claim::fits(value), Test::Fits(operator, a, b));
                }
                self.terms.binary(operator, a, b)
            }
            (Op::Call(name), [a, b]) if is_alike() => {
                let (operator, a, b) = (operator(name)?, self.term(a, lane), self.term(b, lane));
                self.terms.binary(operator, a, b)
            }
            (Op::Call(name) | Op::Identity(name), [axis]) => {
                let axis = axis.as_int().filter(|axis| *axis < 3)? as usize;
                self.terms.add(Term::Query(query(name)?, axis), ty)
            }
            _ => return None,
        })
    }

    /// One that is not known gets a term of its own, so that a guard can speak of it.
    fn variable(&mut self, variable: usize, lane: u8, ty: Scalar) -> TermId {
        if let Some(known) = self.state.values.get(&(variable, lane)) {
            return known.term;
        }
        let term = self
            .terms
            .unknown(ty, Reason::NotFollowed, self.steers(variable));
        if !self.findings.origins.addressed.contains(&variable) {
            (self.state.values).insert((variable, lane), Value { term, memory: None });
        }
        term
    }

    fn comparison(&mut self, name: &str, a: &Expr, b: &Expr) -> TermId {
        if let "&&" | "||" = name {
            let (a, b) = (self.truth(a), self.truth(b));
            return if name == "&&" {
                self.terms.both(a, b)
            } else {
                self.terms.either(a, b)
            };
        }
        let (a, b) = (self.term(a, 0), self.term(b, 0));
        let test = match name {
            "==" | "!=" => self.terms.equal(a, b),
            "<" | ">=" => self.terms.less(a, b),
            _ => self.terms.less(b, a),
        };
        match name {
            "==" | "<" | ">" => test,
            _ => self.terms.not(test),
        }
    }
}
