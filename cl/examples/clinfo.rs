//! Prints every query of every platform and device: `cargo run --example clinfo [-- --json]`.
//!
//! Queries that a device does not claim to have are left out. One that it claims and then fails
//! to answer is printed with its error.

#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::process::ExitCode;

use cl::info::{DeviceInfo, PlatformInfo, Query, Value};
use cl::{ErrorKind, Platform};
use serde_json::{Map, Value as Json, json};

/// The name of each query, with its answer.
type Answers = Vec<(&'static str, cl::Result<Value>)>;

/// Each platform's answers, with those of its devices.
type Survey = Vec<(Answers, Vec<Answers>)>;

fn ask_all<Q: Query>(ask: impl Fn(Q) -> cl::Result<Value>) -> Answers {
    let answers = Q::ALL.iter().map(|&query| (query.name(), ask(query)));
    answers
        .filter(|(_, a)| {
            !a.as_ref()
                .is_err_and(|e| e.kind() == ErrorKind::Unsupported)
        })
        .collect()
}

pub(crate) fn survey() -> cl::Result<Survey> {
    let mut survey = Vec::new();
    for platform in Platform::all()? {
        let devices = platform.devices()?;
        survey.push((
            ask_all(|query: PlatformInfo| platform.info(query)),
            devices
                .iter()
                .map(|device| ask_all(|query: DeviceInfo| device.info(query)))
                .collect(),
        ));
    }
    Ok(survey)
}

pub(crate) fn as_text(survey: &Survey) -> String {
    let section = |title: String, answers: &Answers| {
        let width = answers
            .iter()
            .map(|(name, _)| name.len())
            .max()
            .unwrap_or(0);
        let lines = answers.iter().map(|(name, answer)| match answer {
            Ok(value) => format!("  {name:width$}  {value}\n"),
            Err(error) => format!("  {name:width$}  error: {}\n", error.message()),
        });
        title + &lines.collect::<String>()
    };
    let mut sections = Vec::new();
    for (p, (answers, devices)) in survey.iter().enumerate() {
        sections.push(section(format!("Platform {p}\n"), answers));
        for (d, answers) in devices.iter().enumerate() {
            sections.push(section(format!("Device {p}:{d}\n"), answers));
        }
    }
    if sections.is_empty() {
        "No OpenCL driver is installed.\n".into()
    } else {
        sections.join("\n")
    }
}

pub(crate) fn as_json(survey: &Survey) -> Json {
    let object = |answers: &Answers| -> Map<String, Json> {
        let json = |answer: &cl::Result<Value>| match answer {
            Ok(value) => value_as_json(value),
            Err(error) => json!({ "error": error.message() }),
        };
        answers
            .iter()
            .map(|(name, answer)| (name.to_string(), json(answer)))
            .collect()
    };
    let platforms = survey.iter().map(|(answers, devices)| {
        json!({ "platform": object(answers), "devices": devices.iter().map(object).collect::<Json>() })
    });
    platforms.collect()
}

fn value_as_json(value: &Value) -> Json {
    match value {
        Value::None => Json::Null,
        Value::Bool(value) => json!(value),
        Value::Unsigned(value) => json!(value),
        Value::Signed(value) => json!(value),
        Value::Float(value) => json!(value),
        Value::NameVersion(named) => {
            json!({ "name": named.name, "version": named.version.to_string() })
        }
        Value::Flags { bits, names, .. } => json!({ "bits": bits, "names": names }),
        Value::List(items) => items.iter().map(value_as_json).collect(),
        Value::Record(fields) => fields
            .iter()
            .map(|(name, v)| (*name, value_as_json(v)))
            .collect(),
        other => json!(other.to_string()),
    }
}

fn main() -> cl::Result<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let report = match &arguments[..] {
        [] => as_text(&survey()?),
        [flag] if flag == "--json" => format!("{:#}\n", as_json(&survey()?)),
        _ => {
            eprintln!("usage: clinfo [--json]");
            return Ok(ExitCode::from(2));
        }
    };
    match io::stdout().write_all(report.as_bytes()) {
        // `clinfo | head` closes the pipe early.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("cannot print the report: {error}");
            Ok(ExitCode::FAILURE)
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}
