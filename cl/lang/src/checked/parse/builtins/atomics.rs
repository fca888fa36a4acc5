//! The atomic functions of OpenCL C 1.x and of C11.

use super::Call;
use crate::checked::parse::places::Operand;
use crate::checked::parse::{Parsed, Parser};
use crate::checked::tree::{Argument, Expr, Number, Op, Purpose};
use crate::{Address, Scalar};

const ORDERS: &str = "relaxed acquire release acq_rel seq_cst";
const SCOPES: &str = "work_item sub_group work_group device all_svm_devices all_devices";

/// Each operation of OpenCL C 1.x, and then each of C11, with the number of values that it is given.
const OLD: [(&str, usize); 3] = [
    ("inc dec", 0),
    ("add sub xchg min max and or xor", 1),
    ("cmpxchg", 2),
];
const NEW: [(&str, usize); 3] = [
    ("load flag_test_and_set flag_clear", 0),
    (
        "init store exchange fetch_add fetch_sub fetch_or fetch_xor fetch_and fetch_min fetch_max",
        1,
    ),
    ("compare_exchange_strong compare_exchange_weak", 2),
];

fn lists(words: &str, word: Option<&str>) -> bool {
    words.split(' ').any(|known| Some(known) == word)
}

pub(super) fn is_order_or_scope(word: &str) -> bool {
    lists(ORDERS, word.strip_prefix("memory_order_"))
        || lists(SCOPES, word.strip_prefix("memory_scope_"))
}

/// Whether it is an order or a scope by its name. One that is worked out could be any number.
pub(super) fn is_named(value: &Expr) -> bool {
    matches!(&value.op, Op::Literal(word) if is_order_or_scope(word))
}

impl Parser<'_> {
    pub(super) fn atomic(&mut self, call: &Call<'_>) -> Parsed<Expr> {
        let (name, at) = (call.name, call.at);
        let operation = name
            .split_once('_')
            .map_or("", |(_, rest)| rest.trim_end_matches("_explicit"));
        let count_in = |table: &[(&str, usize)]| {
            let row = table
                .iter()
                .find(|(names, _)| lists(names, Some(operation)));
            row.map(|(_, count)| *count)
        };
        let count = count_in(&OLD)
            .or(count_in(&NEW))
            .ok_or_else(|| call.misfit())?;
        let Some(([pointer, values @ ..], orders)) = call.arguments.split_at_checked(1 + count)
        else {
            return Err(call.misfit());
        };
        let mut object = self.pointee(pointer, at)?;
        let ty = (object.ty.number())
            .filter(|ty| ty.lanes == 1 && ty.size() >= 4 && object.space != Address::Constant)
            .ok_or_else(|| call.misfit())?;
        // C11 leaves a load that releases undefined, and a store that acquires.
        let forbidden: &[&str] = match operation {
            "load" => &["release", "acq_rel"],
            "store" | "flag_clear" => &["acquire", "acq_rel"],
            _ => &[],
        };
        let is_forbidden = |order: &Expr| matches!(&order.op, Op::Literal(word) if forbidden.iter().any(|end| word.ends_with(end)));
        if !orders.iter().all(is_named) || orders.iter().any(is_forbidden) {
            return Err(at.problem(format!(
                "`{name}` needs orders and a scope that it allows, each given by its name"
            )));
        }

        let type_name = match operation {
            _ if count_in(&OLD).is_some() => format!("volatile {ty}"),
            "flag_test_and_set" | "flag_clear" => "volatile atomic_flag".into(),
            _ => format!("volatile atomic_{ty}"),
        };
        object.align = None;
        let access = self.access(
            pointer.clone().retyped(object.pointer()),
            ty.size(),
            Purpose::Atomic,
            at,
        );
        let mut arguments = vec![Argument::Memory(access, type_name)];
        let mut expected = None;
        for (index, value) in values.iter().enumerate() {
            if operation.starts_with("compare_exchange") && index == 0 {
                let (place, variable) = (Operand::Memory(value.clone(), at), self.temporary(ty));
                let old = self.value(place.clone())?;
                self.store(Operand::Variable(variable), old, at)?;
                arguments.push(Argument::Output(variable));
                expected = Some((place, variable));
            } else {
                arguments.push(Argument::Value(self.convert(
                    value.clone(),
                    &ty.into(),
                    at,
                )?));
            }
        }
        arguments.extend(orders.iter().cloned().map(Argument::Value));
        let result = match operation {
            "init" | "store" | "flag_clear" => None,
            _ if expected.is_some() || operation == "flag_test_and_set" => {
                Some(Number::of(Scalar::Int))
            }
            _ => Some(ty),
        };
        let result = self.effect(name, result, arguments);
        if let Some((place, variable)) = expected {
            let (failed, _) = self.in_block(|this| this.store(place, this.read(variable), at))?;
            self.branch(result.clone(), at, Vec::new(), failed);
        }
        Ok(result)
    }
}
