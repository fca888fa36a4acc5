//! Emits `docs/coverage.md`: what the safe crate has for each command.

use super::BANNER;
use crate::model::{Command, Coverage, Model};

pub fn emit(model: &Model) -> String {
    let (core, extension): (Vec<_>, Vec<_>) =
        model.commands.iter().partition(|c| c.origin.core.is_some());
    let is_wrapped = |command: &&&Command| matches!(command.coverage, Some(Coverage::Wrapped(_)));
    let (total, wrapped) = (core.len(), core.iter().filter(is_wrapped).count());
    let mut page = format!(
        "<!-- {BANNER} -->\n\n# From C to `cl`\n\n\
         `cl` wraps {wrapped} of the {total} core commands; the table says why it leaves out the others.\n\
         Searching the API documentation for a C name finds the same items. Every command, wrapped or\n\
         not, is in `cl::sys`. The rows come from `registry/wrappers.toml`.\n\n\
         ## Core commands\n\n{}",
        table(core.iter())
    );
    // An experimental extension is outside the promise, and has no rows until it is final.
    let extension = Vec::from_iter(extension.into_iter().filter(|c| !c.origin.beta));
    if !extension.is_empty() {
        let (total, wrapped) = (extension.len(), extension.iter().filter(is_wrapped).count());
        page += &format!(
            "\n## Extension commands\n\n`cl` wraps {wrapped} of these {total}.\n\n{}",
            table(extension.iter())
        );
    }
    page
}

fn table<'a>(commands: impl Iterator<Item = &'a &'a Command>) -> String {
    let rows = commands.map(
        |Command {
             name,
             origin,
             coverage,
             ..
         }| {
            let mut from = origin.provider().unwrap_or_default();
            if let Some(version) = origin.deprecated {
                from += &format!(", deprecated by {version}");
            }
            let wrapper = match coverage {
                Some(Coverage::Wrapped(paths)) => format!("`{}`", paths.join("`, `")),
                Some(Coverage::Unwrapped(reason)) => format!("None: {reason}"),
                None => "None yet.".to_owned(),
            };
            format!("| `{name}` | {from} | {wrapper} |\n")
        },
    );
    format!(
        "| Command | From | In `cl` |\n|---|---|---|\n{}",
        rows.collect::<String>()
    )
}
