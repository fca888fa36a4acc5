//! Barriers, fences, and the functions that a work-group or a sub-group calls together.

use super::{Call, atomics};
use crate::checked::parse::{Parsed, Parser};
use crate::checked::tree::{Argument, Expr, Hazard, Number, Op, Statement, Together};

const FENCES: [(&str, Option<Together>); 8] = [
    ("barrier", Some(Together::WorkGroup)),
    ("work_group_barrier", Some(Together::WorkGroup)),
    ("wait_group_events", Some(Together::WorkGroup)),
    ("sub_group_barrier", Some(Together::SubGroup)),
    ("mem_fence", None),
    ("read_mem_fence", None),
    ("write_mem_fence", None),
    ("atomic_work_item_fence", None),
];

pub(super) fn is_fence(name: &str) -> bool {
    FENCES.iter().any(|(known, _)| *known == name)
}

impl Parser<'_> {
    pub(super) fn fence(&mut self, call: &Call<'_>) -> Parsed<Expr> {
        let together = FENCES.iter().find(|(known, _)| *known == call.name);
        let together = together.and_then(|(_, together)| *together);
        // Flags that are worked out may differ between work-items, so the strongest are taken.
        let both = Expr::literal("CLK_LOCAL_MEM_FENCE", Number::UINT)
            .binary("|", Expr::literal("CLK_GLOBAL_MEM_FENCE", Number::UINT));
        let (name, values) = match (call.name, &call.arguments[..]) {
            // The work-items have done the copies themselves.
            ("wait_group_events", [_, _]) => ("barrier", vec![both]),
            (name, [flags, rest @ ..]) if rest.len() <= 2 && rest.iter().all(atomics::is_named) => {
                let is_plain = flags.is_constant() && flags.number().lanes == 1;
                let flags = if is_plain {
                    flags.clone().to(Number::UINT)
                } else {
                    both
                };
                (name, [&[flags], rest].concat())
            }
            _ => return Err(call.misfit()),
        };
        Ok(match together {
            Some(among) => self.collective(call, name, None, values, among),
            None => self.effect(
                name,
                None,
                values.into_iter().map(Argument::Value).collect(),
            ),
        })
    }

    /// Any `values` after the first name a work-item, which has to exist.
    pub(super) fn group_function(
        &mut self,
        call: &Call<'_>,
        ty: Number,
        values: Vec<Expr>,
        among: Together,
    ) -> Expr {
        let (mut name, at) = (call.name, call.at);
        let identity = |name: &str| Expr::new(Number::UINT, Op::Identity(name.into()), Vec::new());
        let mut arguments = Vec::new();
        for (index, value) in values.into_iter().enumerate() {
            let Some(axis) = index.checked_sub(1) else {
                arguments.push(self.keep(value));
                continue;
            };
            let (given, function) = (value.number(), call.name.to_owned());
            let size = match among {
                Together::SubGroup => identity("get_sub_group_size"),
                _ => Expr::call(
                    "get_local_size",
                    given,
                    vec![Expr::int(axis as u64, Number::UINT)],
                ),
            };
            let mut id = self.keep(value);
            let other = if name.ends_with("broadcast") {
                let values = [&id, &size].map(|value| value.clone().to(Number::ULONG));
                let hazard = Hazard::WorkItem {
                    function: function.clone(),
                };
                self.check(
                    id.clone().binary("<", size.clone()),
                    at,
                    hazard,
                    values.into(),
                );
                if id.as_int().is_none() {
                    let site = self.site(at, Hazard::Disagreement { function });
                    let [into, value] = [(); 2].map(|()| self.temporary(Number::UINT));
                    self.emit(Statement::Assign(value, id.to(Number::UINT)));
                    self.emit(Statement::Agree {
                        into,
                        value,
                        among,
                        site,
                    });
                    id = self.read(into).to(given);
                }
                Expr::int(0, given)
            } else {
                // A shuffle from outside the sub-group is allowed, and gives any value: here its own.
                let own = identity("get_sub_group_local_id");
                for (suffix, operator) in [("_xor", "^"), ("_up", "-"), ("_down", "+")] {
                    if let Some(plain) = name.strip_suffix(suffix) {
                        (name, id) = (plain, self.keep(own.clone().binary(operator, id)));
                    }
                }
                own
            };
            let chosen = (id.clone().binary("<", size)).select(id, other);
            arguments.push(chosen);
        }
        self.collective(call, name, Some(ty), arguments, among)
    }

    fn collective(
        &mut self,
        call: &Call<'_>,
        name: &str,
        result: Option<Number>,
        arguments: Vec<Expr>,
        among: Together,
    ) -> Expr {
        // A part of a sub-group may shuffle by itself.
        let hazard = match name.contains("shuffle") {
            true => Hazard::Branch,
            false => Hazard::Divergence {
                function: call.name.into(),
            },
        };
        let site = self.site(call.at, hazard);
        let into = result.map(|ty| self.temporary(ty));
        self.emit(Statement::Collective {
            into,
            name: name.into(),
            arguments,
            among,
            site,
        });
        self.result(into)
    }
}
