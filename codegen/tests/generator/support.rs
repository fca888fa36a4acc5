//! A small registry with rules of its own, and ways to change both and generate from them.

use std::collections::BTreeMap;

use codegen::emit::{self, Files};
use codegen::facts::Facts;
use codegen::{Model, Result, Rules, Todos, parse, resolve};

pub const SMALL: &str = include_str!("small.xml");

const RULES: [(&str, &str); 6] = [
    ("wrappers.toml", "[wrapped]\nclGetLampInfo = 'Lamp::info'"),
    (
        "types.toml",
        r#"vector_elements = ["cl_float"]
        vector_lanes = [3, 4]
        [foreign]
        Window = "void"
        [sets]
        error = "cl_int"
        [groups]
        Constants = "as-written"
        [constants]
        "CL_LOW*" = "cl_uint""#,
    ),
    (
        "names.toml",
        r#"[aliases]
        [links]
        "*" = "https://example.com/{name}"
        [prefixes]
        cl_lamp_colour = "CL_COLOUR_LIGHT_"
        cl_lamp_flags = "CL_LAMP_FLAG_"
        cl_lamp_info = "CL_LAMP_""#,
    ),
    (
        "queries.toml",
        r#"[results]
        CL_LAMP_NAME = "char[]"
        CL_LAMP_BULB = "cl_bulb""#,
    ),
    (
        "getters.toml",
        r#"reserved = ["clone"]
        [[families]]
        queries = "cl_lamp_info"
        untyped = "info"
        targets = ["impl crate::Lamp"]"#,
    ),
    (
        "errors.toml",
        r#"[codes]
        CL_SUCCESS = "It worked."
        CL_INVALID_LAMP = "That is no <lamp>."
        [commands.clGetLampInfo]
        CL_INVALID_LAMP = "The lamp is gone.""#,
    ),
];

/// A registry and its rules.
#[derive(Clone)]
pub struct Case {
    pub xml: String,
    rules: BTreeMap<&'static str, String>,
}

/// What each stage made.
pub struct Output {
    pub facts: Facts,
    pub model: Model,
    pub files: Files,
    pub todos: Todos,
}

fn replace(text: &mut String, from: &str, to: &str) {
    assert!(text.contains(from), "nothing to replace: {from}");
    *text = text.replace(from, to);
}

impl Case {
    pub fn small() -> Self {
        let rules = RULES.map(|(name, text)| (name, format!("format = 1\n{text}")));
        Self {
            xml: SMALL.into(),
            rules: rules.into(),
        }
    }

    pub fn edit(mut self, from: &str, to: &str) -> Self {
        replace(&mut self.xml, from, to);
        self
    }

    /// Adds `xml` where the registry says `<!-- more PLACE -->`.
    pub fn add(self, place: &str, xml: &str) -> Self {
        let mark = format!("<!-- more {place} -->");
        self.edit(&mark, &format!("{xml}\n{mark}"))
    }

    /// Adds an extension with constants of one type.
    pub fn members(mut self, ty: &str, names: &[&str]) -> Self {
        let mut required = String::new();
        for name in names {
            let value = self.xml.len();
            self = self.add("values", &format!("<enum name='{name}' value='{value}'/>"));
            required += &format!("<enum name='{name}'/>");
        }
        let require = format!("<require comment='{ty}'>{required}</require>");
        self.add(
            "extensions",
            &format!("<extension name='cl_acme_more_{ty}'>{require}</extension>"),
        )
    }

    pub fn edit_rules(mut self, file: &str, from: &str, to: &str) -> Self {
        replace(self.rules.get_mut(file).expect("a file of rules"), from, to);
        self
    }

    /// Adds a row to the `[table]` of `file`.
    pub fn row(self, file: &str, table: &str, row: &str) -> Self {
        self.edit_rules(file, &format!("[{table}]"), &format!("[{table}]\n{row}"))
    }

    pub fn rules(&self) -> Result<Rules> {
        Rules::read(&|name| {
            Ok(self
                .rules
                .get(name)
                .map_or("format = 1", String::as_str)
                .into())
        })
    }

    pub fn run(&self) -> Result<Output> {
        generate(self.xml.as_bytes(), &self.rules()?)
    }

    #[track_caller]
    pub fn output(&self) -> Output {
        self.run().unwrap()
    }
}

pub fn generate(xml: &[u8], rules: &Rules) -> Result<Output> {
    let mut todos = Todos::new();
    let facts = parse::parse("cl.xml", xml, &mut todos)?;
    let model = resolve::resolve("cl.xml", &facts, rules, &mut todos)?;
    let files = emit::emit(&model)?;
    Ok(Output {
        facts,
        model,
        files,
        todos,
    })
}

/// Code without the white space and trailing commas that depend on where its lines break.
fn squeeze(code: &str) -> String {
    let code: String = code.split_whitespace().collect();
    code.replace(",)", ")")
        .replace(",>", ">")
        .replace(",}", "}")
}

impl Output {
    /// Whether a file of the crate `package` holds `code`, however it is laid out.
    pub fn has(&self, package: &str, code: &str) -> bool {
        let (folder, code) = (format!("{package}/"), squeeze(code));
        let mut files = self.files.iter();
        files.any(|(path, text)| path.starts_with(&folder) && squeeze(text).contains(&code))
    }

    #[track_caller]
    pub fn assert_has(&self, package: &str, snippets: &[&str]) {
        let missing: Vec<_> = snippets
            .iter()
            .filter(|code| !self.has(package, code))
            .collect();
        assert!(missing.is_empty(), "{package} lacks {missing:#?}");
    }

    #[track_caller]
    pub fn assert_todo(&self, words: &str) {
        let found = self.todos.iter().any(|todo| todo.contains(words));
        assert!(found, "no to-do says {words:?}: {:#?}", self.todos);
    }
}
