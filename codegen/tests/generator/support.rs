//! A small registry with rules of its own, and ways to change both and generate from them.

use std::collections::BTreeMap;

use codegen::emit::{self, Files};
use codegen::layers::Layers;
use codegen::surface::Surface;
use codegen::update::{Released, Update, update};
use codegen::{Result, Rules, Todos, lock, parse};

pub const SMALL: &str = include_str!("small.xml");

const RULES: [(&str, &str); 8] = [
    ("reference.toml", "[meanings]"),
    ("dispatch.toml", ""),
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
        cl_lamp_info = "CL_LAMP_"
        [changed]"#,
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
    private: Option<String>,
    rules: BTreeMap<&'static str, String>,
}

/// What each stage made.
pub struct Output {
    pub update: Update,
    pub files: Files,
    pub todos: Todos,
}

impl std::ops::Deref for Output {
    type Target = Update;

    fn deref(&self) -> &Update {
        &self.update
    }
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
            private: None,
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

    /// Gives it a file of private extensions with this content.
    pub fn private(mut self, xml: &str) -> Self {
        self.private = Some(format!("<registry>\n{xml}</registry>"));
        self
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
        Rules::read(&|name| Ok(self.rules.get(name).map(|text| text.clone().into())))
    }

    pub fn run(&self) -> Result<Output> {
        self.run_over(None)
    }

    fn run_over(&self, released: Option<&Released>) -> Result<Output> {
        let mut todos = Todos::new();
        let mut layers = Layers::from(parse::parse("cl.xml", self.xml.as_bytes(), &mut todos)?);
        if let Some(xml) = &self.private {
            let file = parse::parse_private("own.xml", xml.as_bytes(), &mut todos)?;
            layers.add_private(&file, &mut todos)?;
        }
        finish(layers, released, &self.rules()?, todos)
    }

    #[track_caller]
    pub fn output(&self) -> Output {
        self.run().unwrap()
    }

    /// What it gives as the release `v2`, after `old` has been committed.
    pub fn try_after(&self, old: &Output) -> Result<Output> {
        self.run_over(Some(&old.committed()))
    }

    /// The same, with no break. Regenerating after the commit must then change nothing.
    #[track_caller]
    pub fn after(&self, old: &Output) -> Output {
        let new = self.try_after(old).unwrap();
        assert_eq!(new.breaks, []);
        let again = self.try_after(&new).unwrap();
        assert_eq!(lock::write(&again.layers), lock::write(&new.layers));
        assert!(again.files == new.files && again.unnamed.is_empty());
        new
    }
}

pub fn generate(xml: &[u8], rules: &Rules) -> Result<Output> {
    let mut todos = Todos::new();
    let facts = parse::parse("cl.xml", xml, &mut todos)?;
    finish(facts.into(), None, rules, todos)
}

fn finish(next: Layers, old: Option<&Released>, rules: &Rules, mut todos: Todos) -> Result<Output> {
    let update = update(next, Some("v2"), old, rules, &mut todos)?;
    let files = emit::emit(&update.model)?;
    Ok(Output {
        update,
        files,
        todos,
    })
}

/// Expects a refusal whose message starts with `place` and holds `cause`.
#[track_caller]
pub fn assert_fails(result: Result<Output>, place: &str, cause: &str) {
    let message = result.map_or_else(|error| error.to_string(), |_| format!("no {cause:?}"));
    assert!(
        message.starts_with(place) && message.contains(cause),
        "{message}"
    );
}

/// Code without the white space and trailing commas that depend on where its lines break.
fn squeeze(code: &str) -> String {
    let code: String = code.split_whitespace().collect();
    code.replace(",)", ")")
        .replace(",>", ">")
        .replace(",}", "}")
}

impl Output {
    /// What the two locks say when they are read back.
    pub fn committed(&self) -> Released {
        Released {
            layers: lock::read(codegen::LOCK, lock::write(&self.layers).as_bytes()).unwrap(),
            surface: Surface::read("public.lock", self.surface.write().as_bytes()).unwrap(),
        }
    }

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
