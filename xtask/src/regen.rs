//! `cargo xtask regen`: writes the generated code.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};
use codegen::{LOCK, Rules, Todos, emit, lock, parse, resolve, text};

pub fn run(args: &[String]) -> Result<()> {
    let root = crate::root();
    let xml = match args {
        [] => Some(root.join("registry/cl.xml")).filter(|path| path.exists()),
        [flag, path] if flag == "--xml" => Some(PathBuf::from(path)),
        _ => bail!("usage: cargo xtask regen [--xml FILE]"),
    };
    let mut todos = Todos::new();
    let name = xml
        .as_ref()
        .map_or(LOCK.into(), |path| path.display().to_string());
    println!("reading {name}");
    let facts = match &xml {
        Some(path) => parse::parse(&name, &text::read_bytes(path)?, &mut todos)?,
        None => lock::read(LOCK, &text::read_bytes(&root.join(LOCK))?)?,
    };
    let rules = Rules::load(&root.join("registry"))?;
    let mut files = emit::emit(&resolve::resolve(&name, &facts, &rules, &mut todos)?)?;
    files.insert(LOCK.into(), lock::write(&facts));
    for (path, text) in files {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(path, text)?;
    }
    todos.iter().for_each(|todo| println!("to do: {todo}"));
    Ok(())
}
