//! `cargo xtask diff`: what another registry would change, as Markdown.

use std::path::Path;

use anyhow::{Result, bail};
use codegen::diff::Diff;
use codegen::{Todos, resolve};

use crate::checkout::{Options, Registry, print};

pub fn run(args: &[String]) -> Result<()> {
    let options = Options::parse(args, &[], &[])?;
    let checkout = options.checkout();
    // Only the new registry's to-dos are of any use.
    let (mut todos, mut past) = (Todos::new(), Todos::new());
    let (old, new) = match &options.operands[..] {
        [new] => (checkout.lock()?, new),
        [old, new] => (Registry::from_xml(old.as_ref(), &mut past)?, new),
        _ => bail!("usage: cargo xtask diff [OLD.xml] NEW.xml"),
    };
    let new = Registry::from_xml(new.as_ref(), &mut todos)?;
    let rules = checkout.rules()?;
    let old_model = resolve::resolve(&old.name, &old.facts, &rules, &mut past)?;
    let new_model = resolve::resolve(&new.name, &new.facts, &rules, &mut todos)?;
    let diff = Diff::between((&old.facts, &old_model), (&new.facts, &new_model));
    let [from, to] = [&old, &new].map(|registry| {
        Path::new(&registry.name)
            .file_name()
            .unwrap_or_default()
            .display()
    });
    print(&format!("## API changes from {from} to {to}\n\n{diff}"))?;
    // On the other stream, so that the report can be piped into a pull request.
    todos.iter().for_each(|todo| eprintln!("to do: {todo}"));
    Ok(())
}
