//! Joins the error codes with their explanations.

use super::sets::Members;
use super::{Input, names};
use crate::error::{Result, Todos};
use crate::facts::{Definition, ERROR_HINT};
use crate::model::ErrorCode;

pub(super) fn resolve(
    input: &Input,
    members: &Members,
    todos: &mut Todos,
) -> Result<Vec<ErrorCode>> {
    let rules = &input.rules.errors;
    let codes = members.get(ERROR_HINT).map_or(&[][..], Vec::as_slice);
    let is_command =
        |name: &str| matches!(input.definition(name), Some(Definition::Command { .. }));
    let commands: Vec<_> = rules
        .commands
        .iter()
        .filter(|(name, _)| is_command(name.get_ref()))
        .collect();
    let mut errors = Vec::new();
    for variant in names::variants(input, ERROR_HINT, codes, "CL_", str::to_ascii_uppercase) {
        let name = &variant.constant;
        if i32::try_from(variant.value).is_err() {
            return Err(input.error(name, "the value overflows an error code"));
        }
        let explanation = input
            .row(&rules.codes, name)
            .map(|row| row.get_ref().clone());
        if explanation.is_none()
            && variant.origin.provider().is_some()
            && variant.origin.warning.is_none()
        {
            todos.insert(format!(
                "{}: the error `{name}` has no explanation",
                rules.name
            ));
        }
        let by_command = commands.iter().filter_map(|(command, texts)| {
            Some((
                command.get_ref().clone(),
                input.row(texts, name)?.get_ref().clone(),
            ))
        });
        let by_command = by_command.collect();
        errors.push(ErrorCode {
            variant,
            explanation,
            by_command,
        });
    }
    Ok(errors)
}
