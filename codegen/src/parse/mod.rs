//! Reads `cl.xml` into [`Facts`]. Nothing after this stage sees XML.

mod schema;
mod xml;

use crate::c::{self, Expression, Macro, Parsed, Primitive, is_identifier};
use crate::error::{Error, Result, Todos, excerpt};
use crate::facts::{self, Definition, Facts, Item, Parts, Provider, Requirement, Version};
use xml::{Element, Node};

const API: &str = "opencl";

/// Reads a registry. `file` is its name in messages.
pub fn parse(file: &str, bytes: &[u8], todos: &mut Todos) -> Result<Facts> {
    let root = document(file, bytes)?;
    schema::report_unknown(file, &root, todos);
    let facts = Facts::default();
    let mut reader = Reader { file, facts, todos };
    let all = |outer, inner| {
        root.children(outer)
            .flat_map(move |list| list.children(inner))
    };
    all("types", "type").try_for_each(|element| reader.read_type(element))?;
    for group in root.children("enums") {
        let name = facts::group_name(group.attribute("name").unwrap_or(""));
        let mut constants = group.children("enum");
        constants.try_for_each(|element| reader.read_constant(element, &name))?;
    }
    all("commands", "command").try_for_each(|element| reader.read_command(element))?;
    let mut providers = root
        .children("feature")
        .chain(all("extensions", "extension"));
    providers.try_for_each(|element| reader.read_provider(element))?;
    Ok(reader.facts)
}

/// Checks only that `bytes` are a whole OpenCL registry, whatever is in it.
pub fn check_is_registry(file: &str, bytes: &[u8]) -> Result<()> {
    document(file, bytes).map(drop)
}

fn document(file: &str, bytes: &[u8]) -> Result<Element> {
    let root = xml::parse(file, &crate::text::decode(file, bytes)?)?;
    check_api(file, &root)?;
    Ok(root)
}

fn is_for_opencl(apis: &str) -> bool {
    apis.split([',', '|']).any(|api| api.trim() == API)
}

/// Khronos's other registries share the schema, and would otherwise fail on some detail.
fn check_api(file: &str, root: &Element) -> Result<()> {
    let apis = || {
        root.children("feature")
            .map(|f| (f.line, f.attribute("api").unwrap_or(API)))
    };
    if apis().any(|(_, api)| is_for_opencl(api)) {
        return Ok(());
    }
    let (line, reason) = match apis().next() {
        Some((line, api)) => (line, format!("it describes {}", excerpt(api))),
        None => (root.line, format!("it has no <feature api=\"{API}\">")),
    };
    Err(Error::at(
        file,
        line,
        format!("not an OpenCL registry: {reason}"),
    ))
}

/// The C text of a declaration, without the markup on its parts.
fn c_text(element: &Element) -> String {
    let mut text = String::new();
    for node in &element.content {
        match node {
            Node::Text(part) => text.push_str(part),
            Node::Element(child) if ["type", "name", "enum"].contains(&&*child.name) => {
                text.extend([" ", &c_text(child), " "]);
            }
            Node::Element(_) => {}
        }
    }
    text
}

/// The name of a definition: its `<name>` or its attribute.
fn name_of(element: &Element) -> String {
    match element.children("name").next() {
        Some(name) => c_text(name).trim().to_owned(),
        None => element.attribute("name").unwrap_or("").to_owned(),
    }
}

/// What the free text of a `<require comment>` says.
fn read_comment(comment: &str) -> Requirement {
    let words = comment.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let hints = words.enumerate().filter_map(|(at, word)| match word {
        "Error" | "Errors" | "error" | "errors" if at == 0 => Some(facts::ERROR_HINT.to_owned()),
        _ if word.starts_with("cl_") && is_identifier(word) => Some(word.to_owned()),
        _ => None,
    });
    let after = comment
        .split_once("deprecated in OpenCL ")
        .map(|(_, after)| after);
    Requirement {
        hints: hints.take(8).collect(),
        deprecated: after.and_then(|after| Version::parse(after.split(' ').next()?)),
    }
}

struct Reader<'a> {
    file: &'a str,
    facts: Facts,
    todos: &'a mut Todos,
}

impl Reader<'_> {
    fn check<T>(&self, element: &Element, name: &str, parsed: Parsed<T>) -> Result<T> {
        parsed.map_err(|cause| {
            Error::at(
                self.file,
                element.line,
                format!("in {}: {cause}", excerpt(name)),
            )
        })
    }

    /// Makes sure that the C text declares what the markup says it does.
    fn check_declares(&self, element: &Element, name: &str, declared: &str) -> Result<()> {
        if name == declared {
            return Ok(());
        }
        let cause = format!("its text declares `{declared}` instead");
        self.check(element, name, Err(cause))
    }

    fn define(&mut self, element: &Element, name: &str, definition: Definition) -> Result<()> {
        let line = element.line;
        let parts = element
            .elements()
            .filter(|part| ["member", "proto", "param"].contains(&&*part.name));
        let parts = Parts(parts.map(|part| (part.line, c_text(part))).collect());
        self.facts.define(
            self.file,
            name,
            Item {
                line,
                parts,
                definition,
            },
        )
    }

    fn todo(&mut self, element: &Element, what: String) {
        let (file, line) = (self.file, element.line.0);
        self.todos.insert(format!("{file}:{line}: {what}"));
    }

    fn read_type(&mut self, element: &Element) -> Result<()> {
        let name = name_of(element);
        let text = c_text(element);
        let text = text.trim();
        let definition = match element.attribute("category") {
            Some(kind @ ("struct" | "union")) => {
                let member = |member| self.check(member, &name, c::parse_member(&c_text(member)));
                let members: Vec<_> = element
                    .children("member")
                    .map(member)
                    .collect::<Result<_>>()?;
                match kind {
                    _ if members.is_empty() => {
                        return self.check(element, &name, Err("it has no members".into()));
                    }
                    "struct" => Definition::Struct(members),
                    _ => Definition::Union(members),
                }
            }
            _ if text.starts_with("#include") || Primitive::named(&name).is_some() => return Ok(()),
            // A header, named by its path.
            Some("include") if text.is_empty() && name.contains(['.', '/']) => return Ok(()),
            _ if text.is_empty() => Definition::Foreign,
            _ if text.starts_with('#') => match Macro::parse(text) {
                Ok((declared, definition)) => {
                    self.check_declares(element, &name, &declared)?;
                    Definition::Macro(definition)
                }
                // The preprocessor can do far more than any binding can follow.
                Err(cause) => {
                    self.todo(
                        element,
                        format!("the macro {} is left out: {cause}", excerpt(&name)),
                    );
                    return Ok(());
                }
            },
            _ => {
                let (alias, align) = self.check(element, &name, c::parse_typedef(text))?;
                self.check_declares(element, &name, &alias.name)?;
                Definition::Alias {
                    ty: alias.ty,
                    align,
                }
            }
        };
        self.define(element, &name, definition)
    }

    fn read_constant(&mut self, element: &Element, group: &str) -> Result<()> {
        let name = name_of(element);
        let written = element.attribute("value").or(element.attribute("alias"));
        let value = match (written, element.attribute("bitpos")) {
            (Some(value), None) => Expression::parse(value),
            (None, Some(bit)) => match bit.parse::<u8>() {
                Ok(bit @ 0..64) => Expression::parse(&format!("(1 << {bit})")),
                _ => Err(format!(
                    "bit {} overflows or is no number: bits go from 0 to 63",
                    excerpt(bit)
                )),
            },
            _ => Err("a constant needs either a `value` or a `bitpos`".into()),
        };
        let value = self.check(element, &name, value)?;
        let group = group.to_owned();
        self.define(element, &name, Definition::Constant { value, group })
    }

    fn read_command(&mut self, element: &Element) -> Result<()> {
        let Some(proto) = element.children("proto").next() else {
            return Err(Error::at(
                self.file,
                element.line,
                "a command has no <proto>",
            ));
        };
        let name = name_of(proto);
        let head = c_text(proto);
        let mut params = Vec::new();
        // Each is parsed alone first, so that an error has its line and none can smuggle in another.
        for param in element.children("param") {
            let text = c_text(param);
            let alone =
                c::parse_function(&format!("void f({text}\n)")).and_then(|(_, alone)| match alone
                    .params
                    .len()
                {
                    0 | 1 => Ok(alone.params),
                    _ => Err("one <param> declares several parameters".into()),
                });
            params.extend(
                self.check(param, &name, alone)?
                    .iter()
                    .map(ToString::to_string),
            );
        }
        let function = c::parse_function(&format!("{head}\n({})", params.join(", ")));
        let (declared, signature) = self.check(proto, &name, function)?;
        self.check_declares(proto, &name, &declared)?;
        // `VERSION_1_1_DEPRECATED` names the last version that had it, so the comment knows better.
        let deprecated = element.attribute("suffix").and_then(|suffix| {
            let number = suffix
                .strip_suffix("_DEPRECATED")?
                .rsplit_once("VERSION_")?
                .1;
            Version::parse(&number.replace('_', "."))
        });
        self.define(
            element,
            &name,
            Definition::Command {
                signature,
                deprecated,
            },
        )
    }

    fn read_provider(&mut self, element: &Element) -> Result<()> {
        let name = name_of(element);
        let apis = element.attribute("api").or(element.attribute("supported"));
        if !is_for_opencl(apis.unwrap_or(API)) {
            return Ok(());
        }
        let any = |keys: &'static [&str]| keys.iter().filter_map(|key| element.attribute(key));
        let mut provider = Provider {
            line: element.line,
            experimental: any(&["experimental", "provisional"]).any(|value| value == "true"),
            successor: any(&["promotedto", "obsoletedby", "deprecatedby"])
                .find(|name| is_identifier(name))
                .map(str::to_owned),
            ..Provider::default()
        };
        if element.name == "feature" {
            let number = element.attribute("number").and_then(Version::parse);
            let number = number.ok_or_else(|| "its `number` is not a version like 3.0".into());
            provider.core = Some(self.check(element, &name, number)?);
        } else if let Some(revision) = element.attribute("revision") {
            provider.revision = facts::dotted(revision);
            if provider.revision.is_none() {
                self.todo(
                    element,
                    format!("the revision {} is not like 1.0.0", excerpt(revision)),
                );
            }
        }
        for block in element.children("require") {
            let comment = read_comment(block.attribute("comment").unwrap_or(""));
            for item in block.elements() {
                let item_name = name_of(item);
                let is_constant = item.name == "enum";
                if is_constant
                    && ["value", "bitpos", "alias"]
                        .iter()
                        .any(|key| item.attribute(key).is_some())
                {
                    self.read_constant(item, "")?;
                }
                let is_header = item.name == "type" && item_name.contains(['.', '/']);
                let is_item = is_constant || item.name == "type" || item.name == "command";
                if !is_item || is_header || Primitive::named(&item_name).is_some() {
                    continue;
                }
                if !is_identifier(&item_name) {
                    return self.check(item, &item_name, Err("that is not a C identifier".into()));
                }
                let requirement = provider.requires.entry(item_name).or_default();
                requirement.deprecated = requirement.deprecated.max(comment.deprecated);
                if is_constant {
                    requirement.hints.extend(comment.hints.iter().cloned());
                }
            }
        }
        self.facts.provide(self.file, &name, provider)
    }
}
