//! Finds the `clGet*Info` families, and joins each query with its result type.

use std::collections::BTreeMap;

use super::names::{self, Namer};
use super::sets::{Members, required};
use super::types::Types;
use crate::c::{self, Parsed};
use crate::error::{Result, Todos};
use crate::facts::reword;
use crate::model::{Answer, Command, Family, Origin, Query};
use crate::rules::Table;

/// The type of `param_name`, if the command has the shape that all queries share.
fn family_of(command: &Command) -> Option<&str> {
    let params = &command.signature.params;
    let answers = params.last()?.name == "param_value_size_ret";
    let selector = params
        .iter()
        .find(|param| answers && param.name == "param_name")?;
    selector.ty.name()
}

/// Reads `TYPE`, `TYPE[]` or either followed by `as WORD`.
fn parse_answer(text: &str) -> Parsed<Answer> {
    let (text, reading) = match text.split_once(" as ") {
        Some((text, reading)) => (text, Some(reading.to_owned())),
        None => (text, None),
    };
    let element = text.strip_suffix("[]");
    let declared = c::parse_declaration(element.unwrap_or(text))?;
    match declared.name.is_empty() {
        true => Ok(Answer {
            ty: declared.ty,
            list: element.is_some(),
            reading,
        }),
        false => Err(format!("`{text}` is not a type")),
    }
}

/// `answer` with a number for each array length, if its type can be held by value.
fn sized(answer: Answer, types: &Types) -> Parsed<Answer> {
    let ty = types.sized_arrays(&answer.ty)?;
    types.check_sized(&ty)?;
    Ok(Answer { ty, ..answer })
}

pub(super) fn resolve(
    namer: &mut Namer,
    commands: &[Command],
    members: &Members,
    types: &Types,
    todos: &mut Todos,
) -> Result<Vec<Family>> {
    let input = namer.input;
    let rules = &input.rules.queries;
    let mut answering = BTreeMap::new();
    let mut commands: Vec<_> = commands.iter().collect();
    commands.sort_by_key(|Command { origin, .. }| {
        (origin.beta, origin.warning.is_some(), origin.core.is_none())
    });
    for command in commands {
        if let Some(family) = family_of(command).filter(|name| members.contains_key(name)) {
            answering.entry(family).or_insert(command);
        }
    }
    let answer = |table: &Table, name: &str, todos: &mut Todos| -> Result<Option<Answer>> {
        let Some(row) = input.row(table, name) else {
            return Ok(None);
        };
        let text = reword(row.get_ref(), |word| input.present(word));
        let answer = parse_answer(&text).map_err(|cause| rules.error(row, cause))?;
        let sized = sized(answer, types).inspect_err(|cause| {
            let cause = format!("`{name}` is read as bytes: {cause}");
            todos.insert(rules.error(row, cause).to_string());
        });
        Ok(sized.ok())
    };
    let result = |name: &str, todos: &mut Todos| -> Result<Option<Answer>> {
        let row = input.row(&rules.results, name);
        if let Some(released) = input.layers.history.answers.get(name) {
            let text = reword(released, |word| input.current(word));
            let read = || parse_answer(&text).and_then(|answer| sized(answer, types));
            let answer = (!text.is_empty()).then(read).transpose();
            return answer.map_err(|cause| input.error(name, cause));
        }
        if row.is_none() {
            let file = &rules.name;
            todos.insert(format!(
                "{file}: the query `{name}` has no result type, so it gives bytes"
            ));
        }
        answer(&rules.results, name, todos)
    };
    let mut families = Vec::new();
    for (c_name, command) in answering {
        if input.rules.types.plain.iter().any(|plain| plain == c_name) {
            continue;
        }
        let mut members = required(members, c_name);
        members.retain(|member| input.row(&rules.not_queries, &member.name).is_none());
        if members.is_empty() {
            continue;
        }
        let prefix = namer.prefix(c_name, &members, todos);
        let mut queries = Vec::new();
        for variant in names::variants(input, c_name, &members, &prefix, names::camel_case) {
            let name = &variant.constant;
            if u32::try_from(variant.value).is_err() {
                return Err(input.error(name, "the value overflows a query, which has 32 bits"));
            }
            let result = result(name, todos)?;
            let input = answer(&rules.inputs, name, todos)?;
            queries.push(Query {
                variant,
                answer: result,
                input,
            });
        }
        let (name, former) = namer.type_names(c_name);
        let origin = Origin {
            beta: command.origin.beta || queries.iter().all(|it| it.variant.origin.beta),
            ..command.origin.clone()
        };
        families.push(Family {
            name,
            former,
            c_name: c_name.to_owned(),
            prefix,
            command: command.symbol.clone(),
            origin,
            queries,
        });
    }
    Ok(families)
}
