//! The elements and attributes that the reader knows, so that it can report any others.

use std::collections::BTreeMap;

use super::xml::Element;
use crate::error::{Error, Line, Result, Todos, excerpt};

/// Each element's parent, its name and its attributes. A comment is allowed anywhere.
const KNOWN: &[(&str, &str, &str)] = &[
    ("", "registry", ""),
    ("registry", "types", ""),
    ("types", "type", "category name requires"),
    ("type", "type", ""),
    ("type", "name", ""),
    ("type", "member", ""),
    ("member", "type", ""),
    ("member", "name", ""),
    ("member", "enum", ""),
    ("registry", "enums", "name type vendor start end"),
    ("enums", "enum", "name value bitpos alias"),
    ("enums", "unused", "start end vendor"),
    ("registry", "commands", ""),
    ("commands", "command", "prefix suffix"),
    ("command", "proto", ""),
    ("command", "param", ""),
    ("proto", "type", ""),
    ("proto", "name", ""),
    ("param", "type", ""),
    ("param", "name", ""),
    ("param", "enum", ""),
    ("registry", "feature", "api name number"),
    ("feature", "require", "condition depends"),
    ("registry", "extensions", ""),
    (
        "extensions",
        "extension",
        "name revision supported ratified experimental provisional promotedto obsoletedby \
         deprecatedby depends requires condition",
    ),
    ("extension", "require", "condition depends feature"),
    ("require", "type", "name"),
    ("require", "enum", "name value bitpos alias"),
    ("require", "command", "name requires"),
];

/// Adds a to-do for each kind of thing in the document that the reader ignores.
pub fn report_unknown(file: &str, root: &Element, todos: &mut Todos) {
    for (what, line) in unknown(root) {
        todos.insert(format!("{file}:{line}: unknown {what} is ignored"));
    }
}

/// Refuses a document with anything in it that the reader would ignore.
pub fn check_known(file: &str, root: &Element) -> Result<()> {
    match unknown(root).into_iter().min_by_key(|(_, line)| *line) {
        Some((what, line)) => Err(Error::at(file, Line(line), format!("unknown {what}"))),
        None => Ok(()),
    }
}

/// Each kind of unknown thing, and the first line that has it.
fn unknown(root: &Element) -> BTreeMap<String, u32> {
    let mut first_lines = BTreeMap::new();
    visit("", root, &mut |what, line| {
        first_lines.entry(what).or_insert(line);
    });
    first_lines
}

fn visit(parent: &str, element: &Element, unknown: &mut impl FnMut(String, u32)) {
    let name = element.name.as_str();
    if name == "comment" {
        return;
    }
    let Some((_, _, attributes)) = KNOWN.iter().find(|row| (row.0, row.1) == (parent, name)) else {
        return unknown(
            format!("element {} in <{parent}>", excerpt(name)),
            element.line.0,
        );
    };
    for (key, _) in &element.attributes {
        if key != "comment" && !attributes.split(' ').any(|known| known == key) {
            unknown(
                format!("attribute {} of <{name}>", excerpt(key)),
                element.line.0,
            );
        }
    }
    for child in element.elements() {
        visit(name, child, unknown);
    }
}
