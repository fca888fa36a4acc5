//! `cargo xtask diff`: what another registry would change, as Markdown.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use codegen::Todos;
use codegen::diff::Diff;
use codegen::update::{Released, update};

use crate::checkout::{Checkout, Registry, print};

#[derive(clap::Args)]
pub struct Options {
    /// The old registry and the new one, or only the new one to compare it with the lock
    #[arg(required = true, value_name = "XML")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    checkout: Checkout,
}

pub fn run(Options { files, checkout }: Options) -> Result<()> {
    // Only the new registry's to-dos are of any use.
    let (mut todos, mut past) = (Todos::new(), Todos::new());
    let rules = checkout.rules()?;
    let (old, released, new) = match &files[..] {
        [new] => (checkout.lock()?, checkout.released(&rules)?, new),
        [old, new] => (Registry::from_xml(old, &mut past)?, None, new),
        _ => bail!("usage: cargo xtask diff [OLD.xml] NEW.xml"),
    };
    let new = Registry::from_xml(new, &mut todos)?;
    let before = update(
        checkout.layers(&old, &mut past)?,
        None,
        released.as_ref(),
        &rules,
        &mut past,
    )?;
    let released = released.unwrap_or_else(|| Released {
        layers: before.layers.clone(),
        surface: before.surface.clone(),
    });
    let layers = checkout.layers(&new, &mut todos)?;
    let after = update(layers, None, Some(&released), &rules, &mut todos)?;
    let diff = Diff::between(&before, &after);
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
