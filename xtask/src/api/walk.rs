//! Lists what can be reached from a crate's root in rustdoc's JSON, one item to a line.

use std::collections::BTreeSet;

use serde_json::Value;

use super::print::{self, around, list, text, variant, when};

/// Generated types whose methods and traits stand for those of every type of their kind.
const SAMPLES: &[&str] = &[
    "cl::enums::FilterMode",
    "cl::flags::MapFlags",
    "cl_sys::info::PipeInfo",
];

/// Traits that rustdoc lists, but that no stable program can name.
const UNSTABLE: &[&str] = &[
    "Freeze",
    "StructuralPartialEq",
    "TrivialClone",
    "UnsafeUnpin",
];

#[derive(Default)]
pub struct Listing {
    pub lines: BTreeSet<String>,
    /// Where the API departs from its own conventions.
    pub faults: BTreeSet<String>,
}

impl Listing {
    pub fn add(&mut self, json: &Value) {
        let mut walk = Walk { json, out: self };
        let root = walk.get(&json["root"]);
        walk.item(text(&root["name"]), root);
    }
}

struct Walk<'a> {
    json: &'a Value,
    out: &'a mut Listing,
}

fn is_generated(item: &Value) -> bool {
    let file = text(&item["span"]["filename"]);
    file.split(['/', '\\']).any(|part| part == "generated")
}

fn has_attribute(item: &Value, spellings: &[&str]) -> bool {
    let attributes = item["attrs"].to_string();
    spellings.iter().any(|one| attributes.contains(one))
}

impl<'a> Walk<'a> {
    /// Null for an item that is private or of another crate.
    fn get(&self, id: &Value) -> &'a Value {
        &self.json["index"][id.to_string()]
    }

    fn items(&self, ids: &Value) -> Vec<&'a Value> {
        let items = list(ids).iter().map(|id| self.get(id));
        items.filter(|item| !item.is_null()).collect()
    }

    fn members(&mut self, parent: &str, ids: &Value) {
        for item in self.items(ids) {
            match variant(&item["inner"]) {
                ("use", import) => self.import(parent, import),
                _ => self.item(&format!("{parent}::{}", text(&item["name"])), item),
            }
        }
    }

    fn import(&mut self, parent: &str, import: &Value) {
        let target = self.get(&import["id"]);
        let glob = import["is_glob"] == true;
        let name = if glob { "*" } else { text(&import["name"]) };
        let path = format!("{parent}::{name}");
        if target.is_null() {
            let source = text(&import["source"]);
            self.out.lines.insert(format!("{path}  use {source}"));
        } else if glob {
            self.members(parent, &target["inner"]["module"]["items"]);
        } else {
            self.item(&path, target);
        }
    }

    fn item(&mut self, path: &str, item: &Value) {
        let (kind, node) = variant(&item["inner"]);
        let listed = !is_generated(item) || SAMPLES.contains(&path);
        if listed {
            self.line(path, item, "");
        }
        if kind == "module" {
            self.members(path, &node["items"]);
        } else if kind == "trait" {
            self.members(path, &node["items"]);
            for block in self.items(&node["implementations"]) {
                self.implementation(path, block, !is_generated(block));
            }
        } else if !is_generated(item) {
            let shape = variant(&node["kind"]).1;
            for ids in [&node["variants"], &node["fields"], &shape["fields"], shape] {
                self.members(path, ids);
            }
        }
        let blocks = self.items(&node["impls"]);
        for block in &blocks {
            // The compiler's own implementations come from no file.
            let by_hand = !block["span"].is_null() && !is_generated(block);
            let wanted = by_hand || SAMPLES.contains(&path) || (listed && !is_generated(block));
            self.implementation(path, block, wanted);
        }
        let debug = |block: &&Value| text(&block["inner"]["impl"]["trait"]["path"]) == "Debug";
        if matches!(kind, "struct" | "enum") && listed && !blocks.iter().any(debug) {
            self.out.faults.insert(format!("{path} is not Debug"));
        }
    }

    fn implementation(&mut self, path: &str, block: &Value, wanted: bool) {
        let node = &block["inner"]["impl"];
        if !wanted || !node["blanket_impl"].is_null() {
            return;
        }
        let parameters = print::parameters(&node["generics"]);
        let target = print::ty(&node["for"]) + &print::predicates(&node["generics"]);
        if node["trait"].is_null() {
            let within = around("  in impl", &parameters, &format!(" {target}"));
            for item in self.items(&node["items"]) {
                if !is_generated(item) || item["inner"]["function"].is_object() {
                    self.line(&format!("{path}::{}", text(&item["name"])), item, &within);
                }
            }
            return;
        }
        let name = print::path(&node["trait"]);
        if UNSTABLE.contains(&name.as_str()) || node["is_negative"] == true {
            return;
        }
        let types = self.items(&node["items"]).into_iter().filter_map(|item| {
            let ty = print::ty(item["inner"].get("assoc_type")?.get("type")?);
            Some(format!("; type {} = {ty}", text(&item["name"])))
        });
        let types = String::from_iter(types);
        let line = format!("{path}  impl{parameters} {name} for {target}{types}");
        self.out.lines.insert(line);
    }

    fn line(&mut self, path: &str, item: &Value, within: &str) {
        let (kind, node) = variant(&item["inner"]);
        let parameters = print::parameters(&node["generics"]);
        let bounds = around(": ", &print::bounds(&node["bounds"]), "");
        let what = match kind {
            "function" => {
                let signature = print::signature(&node["sig"]);
                // An error names the line of the user's call only if the function passes it on.
                let fallible = path.starts_with("cl::") && signature.contains(") -> Result<");
                if fallible && !has_attribute(item, &["TrackCaller", "track_caller"]) {
                    let fault = format!("{path} can fail, and is not #[track_caller]");
                    self.out.faults.insert(fault);
                }
                let header = print::header(&node["header"]);
                format!("{header}fn{parameters}{signature}")
            }
            "struct" | "enum" | "union" | "module" | "variant" | "macro" | "assoc_type" => {
                format!("{kind}{parameters}{bounds}")
            }
            "trait" => {
                let header = when(&node["is_unsafe"], "unsafe ");
                format!("{header}trait{parameters}{bounds}")
            }
            "type_alias" => format!("type{parameters} = {}", print::ty(&node["type"])),
            "constant" | "assoc_const" => format!("const: {}", print::ty(&node["type"])),
            "static" => format!("static: {}", print::ty(&node["type"])),
            "struct_field" => format!("field: {}", print::ty(node)),
            "extern_crate" => format!("use {}", text(&node["name"])),
            _ => print::UNKNOWN.into(),
        };
        let predicates = print::predicates(&node["generics"]);
        let marks = [
            (has_attribute(item, &["non_exhaustive"]), "non_exhaustive"),
            (has_attribute(item, &["\"repr\""]), "repr"),
            (!item["deprecation"].is_null(), "deprecated"),
        ];
        let marks = marks.iter().filter(|mark| mark.0);
        let marks = String::from_iter(marks.map(|mark| format!("#[{}] ", mark.1)));
        let line = format!("{path}  {marks}{what}{predicates}{within}");
        self.out.lines.insert(line);
    }
}
