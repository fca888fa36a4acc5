//! Reads `cl.xml` into [`Facts`]. Nothing after this stage sees XML.

mod schema;
mod xml;

use crate::c::{self, Expression, Macro, Parsed, Primitive, is_identifier};
use crate::error::{Error, Result, Todos, excerpt};
use crate::facts::{self, Definition, Facts, Item, Place, Provider, Requirement, Version};
use xml::{Element, Node};

const API: &str = "opencl";

/// Reads a registry. `file` is its name in messages.
///
/// What cannot be read is left out with a to-do, unless a core version needs it.
pub fn parse(file: &str, bytes: &[u8], todos: &mut Todos) -> Result<Facts> {
    let (mut facts, unread) = read(file, &document(file, bytes)?, todos);
    let core = facts.core();
    let is_core = |odd: &&Unread| odd.is_core || core.contains(odd.name.as_str());
    if let Some(odd) = unread.iter().find(is_core) {
        return Err(odd.error.clone());
    }
    for odd in unread {
        todos.insert(format!("{}; it is left out", odd.error));
        // Of two definitions that differ, neither can be trusted.
        match odd.is_provider {
            true => drop(facts.providers.remove(&odd.name)),
            false => drop(facts.items.remove(&odd.name)),
        }
    }
    Ok(facts)
}

/// Reads a file of private extensions. Its author can mend it, so nothing is left out.
pub fn parse_private(file: &str, bytes: &[u8], todos: &mut Todos) -> Result<Facts> {
    let root = xml::parse(file, &crate::text::decode(file, bytes)?)?;
    schema::check_known(file, &root)?;
    let (facts, unread) = read(file, &root, todos);
    match unread.into_iter().next() {
        Some(odd) => Err(odd.error),
        None => Ok(facts),
    }
}

/// Something that could not be read.
struct Unread {
    name: String,
    is_provider: bool,
    /// Whether it is a core version, or stands in one.
    is_core: bool,
    error: Error,
}

fn read(file: &str, root: &Element, todos: &mut Todos) -> (Facts, Vec<Unread>) {
    schema::report_unknown(file, root, todos);
    let (facts, unread) = Default::default();
    let mut reader = Reader {
        file,
        facts,
        unread,
        todos,
    };
    let all = |outer, inner| {
        root.children(outer)
            .flat_map(move |list| list.children(inner))
    };
    for element in all("types", "type") {
        reader.attempt(element, Reader::read_type);
    }
    for group in root.children("enums") {
        let name = facts::group_name(group.attribute("name").unwrap_or(""));
        for element in group.children("enum") {
            reader.attempt(element, |reader, it| reader.read_constant(it, &name));
        }
    }
    for element in all("commands", "command") {
        reader.attempt(element, Reader::read_command);
    }
    for element in (root.children("feature")).chain(all("extensions", "extension")) {
        reader.attempt(element, Reader::read_provider);
    }
    (reader.facts, reader.unread)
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

/// A member without its `#if` lines, and without the mark that GCC wants on an anonymous union.
///
/// A condition around anything else would decide the layout, and nothing here can tell its truth.
fn unconditional(member: &str) -> Parsed<String> {
    let (mut outside, mut inside, mut depth) = (String::new(), String::new(), 0usize);
    for line in member.split_inclusive('\n') {
        match line.trim_start().strip_prefix('#').map(str::trim_start) {
            Some(rest) if rest.starts_with("if") => depth += 1,
            Some(rest) if rest.starts_with("endif") && depth > 0 => depth -= 1,
            _ if depth > 0 => inside += line,
            _ => outside += line,
        }
    }
    match c::is_blank(&inside.replace("__extension__", "")) {
        true => Ok(outside),
        false => Err("a member depends on the preprocessor".into()),
    }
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
        ..Requirement::default()
    }
}

struct Reader<'a> {
    file: &'a str,
    facts: Facts,
    unread: Vec<Unread>,
    todos: &'a mut Todos,
}

impl Reader<'_> {
    fn attempt(&mut self, element: &Element, read: impl FnOnce(&mut Self, &Element) -> Result<()>) {
        if let Err(error) = read(self, element) {
            self.unread.push(Unread {
                name: name_of(element.children("proto").next().unwrap_or(element)),
                is_provider: element.name == "extension",
                is_core: element.name == "feature",
                error,
            });
        }
    }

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
        let parts = element
            .elements()
            .filter(|part| ["member", "proto", "param"].contains(&&*part.name));
        let place = Place {
            parts: parts.map(|part| (part.line, c_text(part))).collect(),
            ..Place::new(self.file, element.line)
        };
        let item = Item {
            place,
            definition,
            fate: None,
        };
        self.facts.define(name, item)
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
                let member = |member| {
                    let text = unconditional(&c_text(member));
                    self.check(member, &name, text.and_then(|text| c::parse_member(&text)))
                };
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
            place: Place::new(self.file, element.line),
            obsolete: element.attribute("promotedto").is_none()
                && any(&["obsoletedby", "deprecatedby"]).any(is_identifier),
            depends: any(&["depends", "requires"]).find_map(facts::dependency),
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
                    self.attempt(item, |reader, item| reader.read_constant(item, ""));
                }
                let is_header = item.name == "type" && item_name.contains(['.', '/']);
                let is_item = is_constant || item.name == "type" || item.name == "command";
                if !is_item || is_header || Primitive::named(&item_name).is_some() {
                    continue;
                }
                if let Err(error) = facts::check_name(&Place::new(self.file, item.line), &item_name)
                {
                    self.unread.push(Unread {
                        name: item_name,
                        is_provider: false,
                        is_core: provider.core.is_some(),
                        error,
                    });
                    continue;
                }
                let requirement = provider.requires.entry(item_name).or_default();
                requirement.deprecated = requirement.deprecated.max(comment.deprecated);
                let depends = block.attribute("depends").and_then(facts::dependency);
                requirement.depends = requirement.depends.take().max(depends);
                if is_constant {
                    requirement.hints.extend(comment.hints.iter().cloned());
                }
            }
        }
        self.facts.provide(&name, provider)
    }
}
