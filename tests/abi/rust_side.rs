//! Asks rustc about every item of `cl-sys`.
//!
//! The generator's model only supplies the names. Each value, layout and type is printed by a
//! program compiled from the generated source, so a fault in an emitter shows as well.

use std::path::Path;
use std::process::Command;

use codegen::c::Member;
use codegen::emit::tokens::{field_name, union_field_name};
use codegen::model::{Model, TypeKind};

/// What rustc says about one item. Types are as `std::any::type_name` gives them.
pub enum Fact {
    Constant {
        name: String,
        ty: String,
        value: String,
    },
    /// The result of a macro for [`ARGUMENTS`].
    Macro {
        name: String,
        arity: usize,
        value: String,
    },
    Type {
        name: String,
        ty: String,
        size: String,
        align: String,
    },
    Field {
        name: String,
        field: String,
        ty: String,
        offset: String,
    },
    Function {
        name: String,
        ty: String,
    },
}

/// Arguments for the version macros, with bits set in and beyond every field.
pub const ARGUMENTS: [&str; 3] = ["0xDEADBEEF", "0x12345678", "0x0BADF00D"];

const PRELUDE: &str = r#"
#![allow(warnings)]
mod generated { pub mod constants; pub mod pfn; pub mod types; }
use generated::{constants::*, pfn, types::*};
use std::any::type_name;
use std::mem::offset_of;

fn constant<T: std::fmt::Debug>(name: &str, value: T) {
    println!("constant\t{name}\t{}\t{value:?}", type_name::<T>());
}
fn call<T: std::fmt::Debug>(name: &str, arity: usize, value: T) {
    println!("macro\t{name}\t{arity}\t{value:?}");
}
fn layout<T>(name: &str) {
    println!("type\t{name}\t{}\t{}\t{}", type_name::<T>(), size_of::<T>(), align_of::<T>());
}
fn field<S, T>(name: &str, field: &str, offset: usize, _: fn(&S) -> *const T) {
    println!("field\t{name}\t{field}\t{}\t{offset}", type_name::<T>());
}
fn function<T>(name: &str) {
    println!("function\t{name}\t{}", type_name::<T>());
}
"#;

/// Compiles a copy of the generated source in `folder`, after `edit` has seen each file's text.
pub fn facts(model: &Model, folder: &Path, edit: impl Fn(String) -> String) -> Vec<Fact> {
    for part in ["constants", "pfn", "types"] {
        let copy = folder.join("generated").join(part);
        std::fs::create_dir_all(&copy).unwrap();
        for file in crate::root()
            .join("cl-sys/src/generated")
            .join(part)
            .read_dir()
            .unwrap()
        {
            let file = file.unwrap();
            let text = std::fs::read_to_string(file.path()).unwrap();
            std::fs::write(copy.join(file.file_name()), edit(text)).unwrap();
        }
    }
    let program = format!(
        "{PRELUDE}fn main() {{\n{}\n}}\n",
        statements(model).join("\n")
    );
    std::fs::write(folder.join("probe.rs"), program).unwrap();
    crate::output(
        Command::new("rustc")
            .args(["--edition=2024", "--cfg=feature=\"beta\"", "probe.rs"])
            .current_dir(folder),
    );
    crate::output(&mut Command::new(folder.join("probe")))
        .lines()
        .map(parse)
        .collect()
}

fn statements(model: &Model) -> Vec<String> {
    let mut lines = Vec::new();
    let of_extensions = model.extensions.iter().flat_map(|it| &it.constants);
    let constants = model.constants.iter().map(|constant| &constant.name);
    for name in constants.chain(of_extensions.flatten()) {
        lines.push(format!("constant({name:?}, {name});"));
    }
    for function in &model.macros {
        let (name, arity) = (&function.name, function.params.len());
        lines.push(format!(
            "call({name:?}, {arity}, {name}({}));",
            ARGUMENTS[..arity].join(", ")
        ));
    }
    for name in model.commands.iter().map(|command| &command.name) {
        lines.push(format!("function::<pfn::{name}>({name:?});"));
    }
    for item in &model.types {
        let name = &item.name;
        let fields = match &item.kind {
            TypeKind::Opaque | TypeKind::Foreign(_) => continue,
            TypeKind::Alias { .. } => Vec::new(),
            TypeKind::Dispatch(slots) => slots.iter().map(|it| (it.clone(), it.clone())).collect(),
            TypeKind::Vector { .. } => vec![("s".into(), "s".into())],
            TypeKind::Record { members, .. } => fields(members),
        };
        lines.push(format!("layout::<{name}>({name:?});"));
        lines.extend(fields.iter().map(|(c, rust)| {
            format!("field({name:?}, {c:?}, offset_of!({name}, {rust}), |x: &{name}| unsafe {{ &raw const x.{rust} }});")
        }));
    }
    lines
}

/// The name of each field in C, and its path in Rust, where an anonymous union has a name.
fn fields(members: &[Member]) -> Vec<(String, String)> {
    let mut unions = (0..).map(union_field_name);
    let mut fields = Vec::new();
    for member in members {
        let prefix = match member {
            Member::Field(_) => String::new(),
            Member::Union(_) => unions.next().unwrap() + ".",
        };
        let paths = member.fields().iter().map(|field| &field.name);
        fields.extend(paths.map(|name| (name.clone(), prefix.clone() + &field_name(name))));
    }
    fields
}

fn parse(line: &str) -> Fact {
    let (kind, rest) = line.split_once('\t').unwrap();
    let mut columns = rest.split('\t');
    let mut next = || columns.next().unwrap().to_owned();
    let name = next();
    match kind {
        "constant" => Fact::Constant {
            name,
            ty: next(),
            value: next(),
        },
        "macro" => Fact::Macro {
            name,
            arity: next().parse().unwrap(),
            value: next(),
        },
        "type" => Fact::Type {
            name,
            ty: next(),
            size: next(),
            align: next(),
        },
        "field" => Fact::Field {
            name,
            field: next(),
            ty: next(),
            offset: next(),
        },
        _ => Fact::Function { name, ty: next() },
    }
}
