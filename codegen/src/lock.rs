//! Writes and reads `registry/api.lock`: the [`Layers`], one fact to a line.
//!
//! The facts of `cl.xml` come first, and each other layer that has any follows under its heading.

use crate::c::Parsed;
use crate::error::{Error, Line, Result, excerpt};
use crate::fact_lines::{self, identifier};
use crate::facts::{Facts, Place, is_tag};
use crate::layers::{History, Layers};

/// The version of the format that this generator reads and writes.
pub const FORMAT: u32 = 1;

/// The last line, whose absence shows that the file was cut short.
const END: &str = "end";

const PRIVATE: &str = "[private]";
const KEPT: &str = "[kept]";
const HISTORY: &str = "[history]";

/// Puts the banner and the format before `lines`, and the end mark after.
pub(crate) fn frame(lines: impl Iterator<Item = String>) -> String {
    let body: String = lines.map(|line| line + "\n").collect();
    format!("# {}\nformat {FORMAT}\n{body}{END}\n", crate::emit::BANNER)
}

/// Checks what [`frame`] adds, and hands every other line to `read`.
pub(crate) fn unframe(
    file: &str,
    bytes: &[u8],
    mut read: impl FnMut(Line, &str) -> Result<()>,
) -> Result<()> {
    let text = crate::text::decode(file, bytes)?;
    let lines: Vec<_> = (1..)
        .zip(text.lines())
        .map(|(number, text)| (Line(number), text.trim()))
        .filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
        .collect();
    let fail = |line, cause: &str| Err(Error::at(file, line, cause));
    if let Some(&(line, _)) = lines.iter().find(|(_, text)| text.starts_with("<<<<<<<")) {
        return fail(
            line,
            "a merge conflict is left here; take either side and regenerate",
        );
    }
    let (line, first) = lines.first().copied().unwrap_or((Line(1), ""));
    match first.strip_prefix("format ") {
        Some(format) if format == FORMAT.to_string() => {}
        Some(format) => {
            return fail(
                line,
                &format!(
                    "this generator reads format {FORMAT}, not {}",
                    excerpt(format)
                ),
            );
        }
        None => return fail(line, "not a lock: it does not start with `format`"),
    }
    match &lines[1..] {
        [body @ .., (_, END)] => body.iter().try_for_each(|&(line, text)| read(line, text)),
        _ => fail(
            lines[lines.len() - 1].0,
            "the file is cut short: its last line is not `end`",
        ),
    }
}

fn history_lines(history: &History, lines: &mut Vec<String>) {
    let pairs = [
        ("form", &history.forms),
        ("prefix", &history.prefixes),
        ("answer", &history.answers),
    ];
    for (kind, pairs) in pairs {
        let line = |(name, text)| format!("{kind} {name} {text}").trim_end().to_owned();
        lines.extend(pairs.iter().map(line));
    }
    for (name, types) in &history.types {
        lines.push(format!("type {name} {}", types.join(" ")));
    }
    for (name, sets) in &history.lapsed {
        for (set, release) in sets {
            let line = format!("lapsed {name} {set} {}", release.as_deref().unwrap_or(""));
            lines.push(line.trim_end().to_owned());
        }
    }
    lines.extend(history.juniors.iter().map(|name| format!("junior {name}")));
    for (kind, names) in [
        ("beta", &history.beta),
        ("beta-provider", &history.beta_providers),
    ] {
        lines.extend(names.iter().map(|name| format!("{kind} {name}")));
    }
}

/// The text of the lock.
pub fn write(layers: &Layers) -> String {
    let mut lines = Vec::new();
    fact_lines::write(&layers.registry, &mut lines);
    for (heading, facts) in [(PRIVATE, &layers.private), (KEPT, &layers.kept)] {
        if *facts != Facts::default() {
            lines.push(heading.to_owned());
            fact_lines::write(facts, &mut lines);
        }
    }
    if layers.history != History::default() {
        lines.push(HISTORY.to_owned());
        history_lines(&layers.history, &mut lines);
    }
    frame(lines.into_iter())
}

/// Reads a lock. `file` is its name in messages.
pub fn read(file: &str, bytes: &[u8]) -> Result<Layers> {
    let (mut layers, mut section) = (Layers::default(), "");
    unframe(file, bytes, |line, text| {
        if let Some(heading) = [PRIVATE, KEPT, HISTORY].into_iter().find(|&it| it == text) {
            section = heading;
            return Ok(());
        }
        let place = Place::new(file, line);
        match section {
            HISTORY => read_history(text, &mut layers.history).map_err(|cause| place.error(cause)),
            KEPT => fact_lines::read(text, place, &mut layers.kept),
            PRIVATE => fact_lines::read(text, place, &mut layers.private),
            _ => fact_lines::read(text, place, &mut layers.registry),
        }
    })?;
    Ok(layers)
}

fn read_history(text: &str, history: &mut History) -> Parsed<()> {
    let words: Vec<_> = text.split_whitespace().collect();
    let wrong = || format!("{} is no line of {HISTORY}", excerpt(text));
    let id = |word: &&str| identifier(word).ok_or_else(wrong);
    match &words[..] {
        ["form", name, of] => drop(history.forms.insert(id(name)?, id(of)?)),
        ["prefix", name, prefix] => drop(history.prefixes.insert(id(name)?, id(prefix)?)),
        ["answer", name, text @ ..] => drop(history.answers.insert(id(name)?, text.join(" "))),
        ["type", name, types @ ..] if !types.is_empty() => {
            let types = types.iter().map(id).collect::<Parsed<_>>()?;
            history.types.insert(id(name)?, types);
        }
        ["lapsed", name, set, release @ ..]
            if release.len() < 2 && release.iter().all(|it| is_tag(it)) =>
        {
            let sets = history.lapsed.entry(id(name)?).or_default();
            sets.insert(id(set)?, release.first().map(|&tag| tag.to_owned()));
        }
        ["junior", name] => history.juniors.push(id(name)?),
        ["beta", name] => drop(history.beta.insert(id(name)?)),
        ["beta-provider", name] => drop(history.beta_providers.insert(id(name)?)),
        _ => return Err(wrong()),
    }
    Ok(())
}
