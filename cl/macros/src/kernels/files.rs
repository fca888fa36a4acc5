//! The source file and its headers, read as the program builder will read the embedded copies.

use std::path::{Path, PathBuf};

use cl_lang::source::{Inputs, Piece, Refusal, Unit};
use cl_lang::{Cause, Problem};

use super::options::Options;

/// Paths start at `root`. The first of the unit's files is the source.
pub fn assemble(root: &Path, options: &Options) -> Result<Unit, String> {
    let source = options.path.value();
    if !root.join(&source).is_file() {
        return Err(format!(
            "`{source}` is not a file; paths start at the folder of Cargo.toml"
        ));
    }
    let mut inputs = Inputs::default();
    inputs.pieces.push(Piece::File(source.into()));
    inputs.include_dirs = options.include_dirs.iter().map(PathBuf::from).collect();
    inputs.embedding_root = Some(root.to_owned());
    (inputs.assemble()).map_err(|(Refusal::File(why) | Refusal::Invalid(why))| why)
}

/// The problem with its place, what to do about it, and the line that it is about.
pub fn describe(
    unit: &Unit,
    options: &Options,
    Problem { at, message, cause }: &Problem,
) -> String {
    let advice = match cause {
        Cause::Macro => {
            "\nif this depends on a macro that is defined elsewhere, give that in `defines(..)` or `assume(..)`"
        }
        Cause::Header => "; give its folder in `include_dirs(..)`",
        Cause::Text | Cause::LateType => "",
    };
    let line = unit.map.line(at.line as usize);
    let shown: String = line
        .text
        .trim()
        .replace('\u{1B}', "␛")
        .chars()
        .take(200)
        .collect();
    let place = at.place(&unit.map);
    let word = (options.defines.iter()).find(|(_, value)| message.contains(&format!("`{value}`")));
    let note = word.and_then(|(name, value)| cl_lang::signatures::advice_on_word(name, value));
    let note = note.map(|advice| format!("\n{advice}"));
    format!(
        "{place}: {message}{advice}{}\n{} | {shown}",
        note.unwrap_or_default(),
        line.number
    )
}
