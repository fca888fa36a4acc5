//! Calls of built-in functions. Those that are given only numbers are rows of `table.txt`; each family
//! that is given more has a file. A name that none of them knows is refused.

mod atomics;
mod groups;
mod images;
mod printf;
mod table;
mod transfers;

use super::places::{Operand, padded};
use super::{Parsed, Parser};
use crate::checked::tree::{Argument, Expr, Number, Op, Statement, Type};
use crate::{Position, Problem, Scalar};

/// A call whose arguments have been read.
struct Call<'a> {
    name: &'a str,
    arguments: Vec<Expr>,
    at: Position,
}

impl Call<'_> {
    /// The arguments, if there are just so many.
    fn take<const N: usize>(&self) -> Parsed<[Expr; N]> {
        self.arguments.clone().try_into().map_err(|_| self.misfit())
    }

    fn misfit(&self) -> Problem {
        let types = Vec::from_iter(self.arguments.iter().map(|value| value.ty.to_string()));
        (self.at).problem(format!(
            "`{}({})` is not known",
            self.name,
            types.join(", ")
        ))
    }
}

/// The suffixes that choose a rounding.
const ROUNDINGS: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];

/// `name` without any rounding suffix, and that suffix.
fn split_rounding(name: &str) -> (&str, &'static str) {
    let split = |suffix| Some((name.strip_suffix(suffix)?, suffix));
    ROUNDINGS.into_iter().find_map(split).unwrap_or((name, ""))
}

impl Parser<'_> {
    /// What follows the `(` of a call to `name`, which the program does not declare.
    pub(super) fn built_in(&mut self, name: &str, at: Position) -> Parsed<Expr> {
        if name == "printf" {
            return self.printf(at);
        }
        let arguments = self.values(")", |this| match atomics::is_order_or_scope(this.peek()) {
            true => this.name().map(|word| Expr::literal(word, Number::INT)),
            false => this.argument(),
        })?;
        let call = &Call {
            name,
            arguments,
            at,
        };
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        match name {
            _ if table::has(name) => self.call_from_table(call),
            "shuffle" | "shuffle2" => self.shuffle(call),
            // Hints. An assumption that is false would let the driver drop any check.
            "prefetch" | "__builtin_assume" => Ok(Expr::zero(Type::Void)),
            "__builtin_expect" => self.index(call.take::<2>()?[0].clone(), at),
            _ if groups::is_fence(name) => self.fence(call),
            _ if starts(&["convert_"]) => self.conversion(call),
            _ if starts(&["as_"]) => self.reinterpretation(call),
            _ if starts(&["vload", "vstore"]) => self.vector_transfer(call),
            "async_work_group_copy" | "async_work_group_strided_copy" => self.group_copy(call),
            _ if starts(&["atomic_", "atom_"]) => self.atomic(call),
            _ if starts(&["read_image", "write_image", "get_image_"]) => self.image_function(call),
            _ => Err(self.unknown(name, at, format!("the function `{name}` is not known"))),
        }
    }

    /// Emits a call that cannot be part of an expression, and gives its result.
    fn effect(&mut self, name: &str, result: Option<Number>, arguments: Vec<Argument>) -> Expr {
        let into = result.map(|ty| self.temporary(ty));
        self.emit(Statement::Builtin {
            into,
            name: name.into(),
            arguments,
        });
        self.result(into)
    }

    fn call_from_table(&mut self, call: &Call<'_>) -> Parsed<Expr> {
        let types = Vec::from_iter(call.arguments.iter().map(|value| match value.ty {
            Type::Bool => Number::INT.into(),
            _ => value.ty.clone(),
        }));
        let overload = table::resolve(call.name, &types, self.size_type(false))
            .ok_or_else(|| call.misfit())?;
        let (mut values, mut output) = (Vec::new(), None);
        for (value, (ty, is_output)) in call.arguments.iter().cloned().zip(overload.parameters) {
            match is_output {
                true => output = Some((value, self.temporary(ty))),
                false => values.push(value.to(ty)),
            }
        }
        let ty = overload.result;
        if let Some(among) = overload.together {
            return Ok(self.group_function(call, ty, values, among));
        }
        // The function writes to a variable of ours, from which an ordinary store goes on.
        if let Some((pointer, variable)) = output {
            let arguments = values
                .into_iter()
                .map(Argument::Value)
                .chain([Argument::Output(variable)]);
            let result = self.effect(call.name, Some(ty), arguments.collect());
            self.store(
                Operand::Memory(pointer, call.at),
                self.read(variable),
                call.at,
            )?;
            return Ok(result);
        }
        // Drivers write these in plain C, where an overflow or an empty range is undefined.
        Ok(match (call.name, &values[..]) {
            ("abs", [x]) if x.number().scalar.is_signed() => {
                let x = self.keep(x.clone());
                (x.clone().with("<", 0))
                    .select(x.clone().unary("-"), x)
                    .to(ty)
            }
            ("mul24", [a, b]) => a.clone().binary("*", b.clone()),
            ("mad24", [a, b, c]) => a.clone().binary("*", b.clone()).binary("+", c.clone()),
            ("mad_hi", [a, b, c]) => {
                Expr::call("mul_hi", ty, vec![a.clone(), b.clone()]).binary("+", c.clone())
            }
            ("clamp", [x, low, high]) if !ty.scalar.is_float() => {
                let raised = Expr::call("max", ty, vec![x.clone(), low.clone()]);
                Expr::call("min", ty, vec![raised, high.clone()])
            }
            (name, _) if overload.is_identity => Expr::new(ty, Op::Identity(name.into()), values),
            (name, _) => Expr::call(name, ty, values),
        })
    }

    /// `convert_int4_sat_rte` and its like. From floating point it always saturates.
    fn conversion(&mut self, call: &Call<'_>) -> Parsed<Expr> {
        let (stem, rounding) = split_rounding(&call.name["convert_".len()..]);
        let name = stem.trim_end_matches("_sat");
        let [value] = call.take()?;
        let own = self.require_number(&value, call.at)?;
        let (scalar, lanes) = (Scalar::with_lanes(name))
            .filter(|(_, lanes)| *lanes == own.lanes || own.lanes == 1)
            .ok_or_else(|| call.misfit())?;
        let (ty, value) = (Number { scalar, lanes }, value.to(own.with_lanes(lanes)));
        Ok(match own.scalar.is_float() && !scalar.is_float() {
            true => Expr::new(ty, Op::Saturate(rounding), vec![value]),
            false => Expr::call(
                &format!(
                    "convert_{name}{}{rounding}",
                    if name == stem { "" } else { "_sat" }
                ),
                ty,
                vec![value],
            ),
        })
    }

    /// `as_float4` and its like.
    fn reinterpretation(&mut self, call: &Call<'_>) -> Parsed<Expr> {
        let [value] = call.take()?;
        let own = self.require_number(&value, call.at)?;
        let ty = (Scalar::with_lanes(&call.name["as_".len()..]))
            .map(|(scalar, lanes)| Number { scalar, lanes })
            .filter(|ty| ty.size() == own.size())
            .ok_or_else(|| call.misfit())?;
        let value = if ty.lanes == own.lanes {
            value
        } else {
            padded(value)
        };
        Ok(Expr::call(&format!("as_{ty}"), ty, vec![value]))
    }

    fn shuffle(&mut self, call: &Call<'_>) -> Parsed<Expr> {
        let mut values = call.arguments.clone();
        let (Some(mask), Some(first)) = (values.pop(), call.arguments.first()) else {
            return Err(call.misfit());
        };
        let (ty, picks) = (
            self.require_number(first, call.at)?,
            self.require_number(&mask, call.at)?,
        );
        let wanted = if call.name == "shuffle" { 1 } else { 2 };
        let fits = values.len() == wanted && values.iter().all(|value| value.ty == first.ty);
        if !fits
            || picks != ty.integer(false).with_lanes(picks.lanes)
            || !ty.lanes.is_power_of_two()
        {
            return Err(call.misfit());
        }
        values.push(mask.with("&", ty.lanes * wanted as u8 - 1));
        Ok(Expr::call(call.name, ty.with_lanes(picks.lanes), values))
    }
}
