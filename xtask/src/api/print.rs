//! Prints the types, bounds and signatures of rustdoc's JSON as Rust.
//!
//! A path is cut to its last part, so that moving a private module or an import changes nothing.

use serde_json::Value;

/// Stands for a node that a later Rust has added or renamed.
pub const UNKNOWN: &str = "<unknown>";

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or(UNKNOWN)
}

/// The name and contents of an enum's variant.
pub fn variant(value: &Value) -> (&str, &Value) {
    match value.as_object().and_then(|object| object.iter().next()) {
        Some((name, contents)) => (name, contents),
        None => (text(value), &Value::Null),
    }
}

fn join(values: &Value, print: fn(&Value) -> String, separator: &str) -> String {
    Vec::from_iter(list(values).iter().map(print)).join(separator)
}

/// `inner` between `open` and `close`, or nothing if it is empty.
pub fn around(open: &str, inner: &str, close: &str) -> String {
    match inner {
        "" => String::new(),
        _ => format!("{open}{inner}{close}"),
    }
}

pub fn when<'a>(flag: &Value, word: &'a str) -> &'a str {
    if *flag == true { word } else { "" }
}

pub fn ty(value: &Value) -> String {
    let (kind, node) = variant(value);
    let inner = || ty(&node["type"]);
    let lifetime = |open, close| around(open, node["lifetime"].as_str().unwrap_or(""), close);
    match kind {
        "resolved_path" => path(node),
        "generic" | "primitive" => text(node).into(),
        "tuple" if list(node).len() == 1 => format!("({},)", ty(&node[0])),
        "tuple" => format!("({})", join(node, ty, ", ")),
        "slice" => format!("[{}]", ty(node)),
        "array" => format!("[{}; {}]", inner(), text(&node["len"])),
        "impl_trait" => format!("impl {}", bounds(node)),
        "dyn_trait" => {
            let traits = join(&node["traits"], |one| path(&one["trait"]), " + ");
            format!("dyn {traits}{}", lifetime(" + ", ""))
        }
        "borrowed_ref" => {
            let mutable = when(&node["is_mutable"], "mut ");
            format!("&{}{mutable}{}", lifetime("", " "), inner())
        }
        "raw_pointer" if node["is_mutable"] == true => format!("*mut {}", inner()),
        "raw_pointer" => format!("*const {}", inner()),
        "function_pointer" => format!("{}fn{}", header(&node["header"]), signature(&node["sig"])),
        "qualified_path" => format!("{}::{}", ty(&node["self_type"]), text(&node["name"])),
        _ => UNKNOWN.into(),
    }
}

pub fn path(node: &Value) -> String {
    let name = text(&node["path"]).rsplit("::").next().unwrap_or_default();
    let arguments = match variant(&node["args"]) {
        ("angle_bracketed", inside) => {
            let plain = list(&inside["args"]).iter().map(argument);
            let named = list(&inside["constraints"]).iter().map(constraint);
            around("<", &Vec::from_iter(plain.chain(named)).join(", "), ">")
        }
        ("parenthesized", inside) => {
            format!("({}){}", join(&inside["inputs"], ty, ", "), output(inside))
        }
        _ => String::new(),
    };
    format!("{name}{arguments}")
}

fn argument(value: &Value) -> String {
    match variant(value) {
        ("type", node) => ty(node),
        ("const", node) => text(&node["expr"]).into(),
        (_, lifetime) => text(lifetime).into(),
    }
}

fn constraint(node: &Value) -> String {
    match variant(&node["binding"]) {
        ("equality", term) => format!("{} = {}", text(&node["name"]), argument(term)),
        (_, limits) => format!("{}: {}", text(&node["name"]), bounds(limits)),
    }
}

pub fn bounds(values: &Value) -> String {
    let bound = |value: &Value| match variant(value) {
        ("trait_bound", node) if node["modifier"] == "maybe" => {
            format!("?{}", path(&node["trait"]))
        }
        ("trait_bound", node) => path(&node["trait"]),
        ("use", captures) => {
            let capture = |one: &Value| text(variant(one).1).into();
            format!("use<{}>", join(captures, capture, ", "))
        }
        (_, lifetime) => text(lifetime).into(),
    };
    join(values, bound, " + ")
}

/// `<'a, T: Pod>`, less the parameters that stand for an `impl Trait`.
pub fn parameters(generics: &Value) -> String {
    let printed = list(&generics["params"]).iter().filter_map(|parameter| {
        let name = text(&parameter["name"]);
        Some(match variant(&parameter["kind"]) {
            ("type", node) if node["is_synthetic"] == true => return None,
            ("type", node) => {
                let default = Some(&node["default"]).filter(|default| !default.is_null());
                let default = around(" = ", &default.map(ty).unwrap_or_default(), "");
                let limits = around(": ", &bounds(&node["bounds"]), "");
                format!("{name}{limits}{default}")
            }
            ("const", node) => format!("const {name}: {}", ty(&node["type"])),
            _ => name.into(),
        })
    });
    around("<", &Vec::from_iter(printed).join(", "), ">")
}

pub fn predicates(generics: &Value) -> String {
    let predicate = |value: &Value| match variant(value) {
        ("bound_predicate", node) => format!("{}: {}", ty(&node["type"]), bounds(&node["bounds"])),
        (_, node) => {
            let outlives = join(&node["outlives"], |one| text(one).into(), " + ");
            format!("{}: {outlives}", text(&node["lifetime"]))
        }
    };
    let all = join(&generics["where_predicates"], predicate, ", ");
    around(" where ", &all, "")
}

pub fn header(node: &Value) -> String {
    let abi = match variant(&node["abi"]).0 {
        "Rust" => String::new(),
        abi => format!("extern {abi:?} "),
    };
    let words = ["const ", "async ", "unsafe "];
    let words = words.map(|word| when(&node[format!("is_{}", word.trim())], word));
    words.concat() + &abi
}

/// `(&self, name: Type) -> Output`
pub fn signature(node: &Value) -> String {
    let input = |pair: &Value| match (text(&pair[0]), ty(&pair[1])) {
        ("self", receiver) if receiver.ends_with("Self") => receiver.replace("Self", "self"),
        (name, ty) => format!("{name}: {ty}"),
    };
    format!("({}){}", join(&node["inputs"], input, ", "), output(node))
}

fn output(node: &Value) -> String {
    match &node["output"] {
        Value::Null => String::new(),
        output => format!(" -> {}", ty(output)),
    }
}
