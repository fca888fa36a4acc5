//! Joins each command with its origin and with what the safe crate has for it.

use super::Input;
use crate::error::{Result, Todos};
use crate::facts::Definition;
use crate::model::{Command, Coverage};

pub(super) fn resolve(input: &Input, todos: &mut Todos) -> Result<Vec<Command>> {
    let rules = &input.rules.wrappers;
    let mut commands = Vec::new();
    for (name, item) in &input.facts.items {
        let Definition::Command { signature, .. } = &item.definition else {
            continue;
        };
        let origin = input.origin(name);
        let coverage = match (
            input.row(&rules.wrapped, name),
            input.row(&rules.unwrapped, name),
        ) {
            (Some(_), Some(row)) => {
                return Err(rules.error(row, format!("`{name}` is in both tables")));
            }
            (Some(row), None) => Some(Coverage::Wrapped(
                row.get_ref()
                    .split_whitespace()
                    .map(str::to_owned)
                    .collect(),
            )),
            (None, row) => row.map(|row| Coverage::Unwrapped(row.get_ref().clone())),
        };
        if coverage.is_none() && origin.core.is_some() && item.fate.is_none() {
            todos.insert(format!(
                "{}: `{name}` has no wrapper, and no reason for that",
                rules.name
            ));
        }
        let (name, former, signature) = (name.clone(), input.former(name), signature.clone());
        commands.push(Command {
            symbol: input.layers.c_name(&name).to_owned(),
            name,
            former,
            origin,
            signature,
            coverage,
        });
    }
    Ok(commands)
}
