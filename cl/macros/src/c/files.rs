//! Finds and decodes a source file and its headers.

use super::lex::{self, Token};
use super::{Position, Problem};
use std::path::{Component, Path, PathBuf};

pub struct File {
    /// The path from the crate's folder. The embedded copy is included and reported under it.
    pub name: String,
    pub path: PathBuf,
    /// With `\n` alone between lines.
    pub text: String,
}

/// The source, then every header met so far.
pub struct Files {
    root: PathBuf,
    include_dirs: Vec<String>,
    pub all: Vec<File>,
}

impl Files {
    /// `source` and `include_dirs` are relative to `root`.
    pub fn open(root: &Path, source: &str, include_dirs: Vec<String>) -> Result<Files, String> {
        let mut files = Files {
            root: root.to_owned(),
            include_dirs,
            all: Vec::new(),
        };
        files.load(normalize(source), root.join(source))?;
        Ok(files)
    }

    fn load(&mut self, name: String, path: PathBuf) -> Result<usize, String> {
        if let Some(index) = self.all.iter().position(|file| file.name == name) {
            return Ok(index);
        }
        let text = match path.is_file() {
            true => std::fs::read(&path).map_err(|error| format!("cannot be read: {error}")),
            false => Err("is not a file; paths start at the folder of Cargo.toml".into()),
        };
        let text = text
            .and_then(|bytes| decode(&bytes))
            .map_err(|problem| format!("`{name}` {problem}"))?;
        self.all.push(File { name, path, text });
        Ok(self.all.len() - 1)
    }

    pub(super) fn text(&self, file: usize) -> &str {
        &self.all[file].text
    }

    /// Loads the header that `operand`, as in `"a.h"` or `<a.h>`, means at `at`.
    pub(super) fn include(&mut self, operand: &[Token], at: Position) -> Result<usize, Problem> {
        let written = lex::spell(operand).replace('\\', "/");
        let between = |open, close| Some(written.strip_prefix(open)?.split_once(close)?.0);
        let Some(header) = between('"', '"').or(between('<', '>')) else {
            return Err(at.problem("a header must be named in quotes or angle brackets to be embedded; choose between headers with `#if`"));
        };
        let from = &self.all[at.file];
        let beside = (
            Path::new(&from.name).with_file_name(""),
            from.path.with_file_name(""),
        );
        let listed = self
            .include_dirs
            .iter()
            .map(|folder| (folder.into(), self.root.join(folder)));
        let found = (written
            .starts_with('"')
            .then_some(beside)
            .into_iter()
            .chain(listed))
        .map(|(name, path)| (name.join(header), path.join(header)))
        .find(|(_, path)| path.is_file());
        let Some((name, path)) = found else {
            return Err(at.problem(format!(
                "cannot find the header {written}; give its folder in `include_dirs(..)`"
            )));
        };
        self.load(normalize(&name.to_string_lossy()), path)
            .map_err(|message| at.problem(message))
    }

    /// Loads a header and those that it names, in every branch, as far as they exist.
    pub(super) fn include_if_present(&mut self, operand: &[Token], at: Position) {
        let mut next = self.all.len();
        let _ = self.include(operand, at);
        while next < self.all.len() {
            for line in lex::lines(self.text(next), next).unwrap_or_default() {
                match &line[..] {
                    [hash, word, operand @ ..] if hash.is("#") && word.is("include") => {
                        drop(self.include(operand, hash.at))
                    }
                    _ => {}
                }
            }
            next += 1;
        }
    }

    /// `file:line`.
    pub fn place(&self, at: Position) -> String {
        format!("{}:{}", self.all[at.file].name, at.line)
    }

    /// The problem with its place and the line that it is about.
    pub fn describe(&self, Problem { at, message }: &Problem) -> String {
        let line = self
            .text(at.file)
            .lines()
            .nth(at.line - 1)
            .unwrap_or_default();
        let shown: String = line.trim().chars().take(200).collect();
        format!("{}: {message}\n{} | {shown}", self.place(*at), at.line)
    }
}

/// Resolves `.` and `..` as the program builder will when it looks among the embedded headers.
fn normalize(name: &str) -> String {
    let mut path = PathBuf::new();
    for part in Path::new(name)
        .components()
        .filter(|part| *part != Component::CurDir)
    {
        if part != Component::ParentDir || path.file_name().is_none() || !path.pop() {
            path.push(part);
        }
    }
    path.to_string_lossy().replace('\\', "/")
}

/// Accepts what `Program::from_file` does. An error completes the sentence "the file ...".
fn decode(bytes: &[u8]) -> Result<String, String> {
    let text: String = match bytes {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            if bytes.len() % 2 == 1 {
                return Err("is UTF-16 that ends in the middle of a character".into());
            }
            let unit = if bytes[0] == 0xFF {
                u16::from_le_bytes
            } else {
                u16::from_be_bytes
            };
            String::from_utf16_lossy(&Vec::from_iter(
                bytes.as_chunks().0.iter().map(|&pair| unit(pair)),
            ))
        }
        _ => bytes
            .utf8_chunks()
            .flat_map(|chunk| {
                chunk
                    .valid()
                    .chars()
                    .chain(chunk.invalid().iter().map(|&latin1| latin1.into()))
            })
            .collect(),
    };
    let text = text
        .trim_start_matches('\u{FEFF}')
        .trim_end_matches(['\0', '\u{1A}']);
    if text.contains('\0') {
        return Err(
            "is not source text in UTF-8, Latin-1, or UTF-16 with a byte-order mark".into(),
        );
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
