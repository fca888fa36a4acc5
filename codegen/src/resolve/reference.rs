//! What the documentation says of each item: its meaning, its standing and where to read more.

use super::names::vendor;
use super::{Input, Requirer};
use crate::error::Todos;
use crate::facts::{Definition, Fate, in_release, words};
use crate::model::{Model, Origin, Variant};
use crate::rules::Row;

/// What stands for the core versions in a list of vendors.
const CORE: &str = "core";

/// A superseded form is still in the registry by name, and still right for older drivers.
pub(super) fn warning(fate: &Fate) -> Option<String> {
    match fate {
        Fate::Dropped(by) => Some(format!("dropped from the registry{}", in_release(by))),
        Fate::Superseded(_) => None,
    }
}

/// The link that a row gives for the item `name` of `provider`. An empty row gives none.
fn link(row: &Row, name: &str, provider: &str) -> Option<String> {
    let link = row.get_ref().replace("{name}", name);
    let link = link.replace("{extension}", provider);
    Some(link.replace("{vendor}", &vendor(provider))).filter(|link| !link.is_empty())
}

impl Input<'_> {
    pub(super) fn add_reference(&self, name: &str, requirers: &[Requirer], origin: &mut Origin) {
        let meaning = self.row(&self.rules.reference.meanings, name);
        origin.meaning = meaning.map(|row| row.get_ref().clone());
        origin.link = self.item_link(name, requirers, origin);
        if origin.core.is_none() {
            origin.remarks = self.provider_remarks(requirers);
        }
        let fate = self.facts.items.get(name).and_then(|it| it.fate.as_ref());
        origin.warning = fate.and_then(warning);
        let c_name = self.layers.c_name(name);
        if let Some(Fate::Superseded(by)) = fate {
            let present = self.present.get(c_name).unwrap_or(&c_name);
            origin.remarks.push(format!(
                "**`{c_name}` changed{}.** This is what it was before, which is right only for \
                 drivers that are as old; `{present}` is what it is now.",
                in_release(by)
            ));
        } else if c_name != name {
            (origin.remarks).push(format!("This is the present form of `{c_name}`."));
        }
    }

    /// `OpenCL 1.2`, or the name of an extension as code.
    fn title(&self, provider: &str) -> String {
        match self.facts.providers.get(provider).and_then(|it| it.core) {
            Some(version) => format!("OpenCL {version}"),
            None => format!("`{provider}`"),
        }
    }

    /// A dependency in words.
    fn spelled_out(&self, depends: &str) -> String {
        let pieces = depends.split_inclusive(['+', ',', '(', ')']).map(|piece| {
            let name = words(piece).next().unwrap_or("");
            let sign = piece[name.len()..]
                .replace('+', " and ")
                .replace(',', " or ");
            (words(piece)
                .map(|name| self.title(name))
                .collect::<String>())
                + &sign
        });
        pieces.collect()
    }

    pub(super) fn provider_remarks(&self, requirers: &[Requirer]) -> Vec<String> {
        let mut remarks = Vec::new();
        for &(name, provider, requirement) in requirers {
            if let Some(depends) = &provider.depends {
                remarks.push(format!(
                    "`{name}` depends on {}.",
                    self.spelled_out(depends)
                ));
            }
            if let Some(depends) = &requirement.depends {
                let depends = self.spelled_out(depends);
                remarks.push(format!("`{name}` has it only along with {depends}."));
            }
            if let Some(successor) = &provider.successor {
                let verb = match provider.obsolete {
                    true => "is replaced by",
                    false => "is promoted to",
                };
                remarks.push(format!("`{name}` {verb} {}.", self.title(successor)));
            }
        }
        remarks
    }

    pub(super) fn extension_link(&self, name: &str, extension: &str) -> Option<String> {
        let page = self.rules.reference.pages.matching(extension);
        let row = page.or_else(|| self.rules.names.links.matching(extension))?;
        link(row, name, extension)
    }

    fn item_link(&self, name: &str, requirers: &[Requirer], origin: &Origin) -> Option<String> {
        let (pages, links) = (&self.rules.reference.pages, &self.rules.names.links);
        let c_name = self.layers.c_name(name);
        let first = origin.extensions.first().map_or("", String::as_str);
        if let Some(row) = pages.matching(c_name).filter(|_| c_name != first) {
            return link(row, c_name, first);
        }
        let is_first =
            |(_, provider, _): &&Requirer| provider.core.is_some() && provider.core == origin.core;
        let Some((version, ..)) = requirers.iter().find(is_first) else {
            let mut extensions = origin.extensions.iter();
            return match first {
                "" => link(links.matching("unrequired")?, c_name, ""),
                _ => extensions.find_map(|extension| self.extension_link(c_name, extension)),
            };
        };
        let kind = match self.definition(name) {
            Some(Definition::Command { .. }) => "core_command",
            Some(Definition::Constant { .. }) => "core",
            _ if links.peek("core_type").is_some() => "core_type",
            _ => "core",
        };
        link(
            pages.get(version).or_else(|| links.matching(kind))?,
            c_name,
            "",
        )
    }
}

/// Adds a to-do for each query and value that should have a meaning and has none.
pub(super) fn report_unexplained(input: &Input, model: &Model, todos: &mut Todos) {
    let rules = &input.rules.reference;
    let mut report = |Variant {
                          constant, origin, ..
                      }: &Variant,
                      wanted: &[String]| {
        let vendors = origin.extensions.iter().map(|name| vendor(name));
        let mut vendors = vendors.chain(origin.core.map(|_| CORE.to_owned()));
        let is_due = origin.meaning.is_none() && origin.warning.is_none();
        if is_due && vendors.any(|vendor| wanted.contains(&vendor)) {
            let name = input.layers.c_name(constant);
            todos.insert(format!("{}: `{name}` has no meaning", rules.name));
        }
    };
    for query in model.families.iter().flat_map(|family| &family.queries) {
        report(&query.variant, &rules.explain_queries);
    }
    for member in model.sets.iter().flat_map(|set| &set.members) {
        report(member, &rules.explain_values);
    }
}
