//! The text that the driver gets, and the way back from a place in it to the user's own file.
//!
//! Some drivers report lines as `#line` renumbers them, and others count the lines of the text.

use super::scan::split_word;

/// An assembled text, and where each of its lines came from.
#[derive(Debug, Default)]
pub struct SourceMap {
    text: String,
    /// The number of lines in `text`.
    lines: usize,
    runs: Vec<Run>,
    /// What the user wrote on the lines of `text` that were rewritten, by line index.
    originals: Vec<(usize, String)>,
}

/// Consecutive lines of one file.
#[derive(Debug)]
struct Run {
    name: String,
    /// The number that its first line has in the file.
    line: usize,
    /// The index of its first line in the text, and how many lines it has.
    start: usize,
    len: usize,
}

/// A line of one of the user's files.
#[allow(missing_docs)]
pub struct Line<'a> {
    pub file: &'a str,
    pub number: usize,
    pub text: &'a str,
}

impl SourceMap {
    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Finds line `number` of what a driver's log calls `file`.
    pub fn find(&self, file: &str, number: usize) -> Option<Line<'_>> {
        let covers = |first: usize, run: &Run| (first..first + run.len).contains(&number);
        let (run, offset) = if self.runs.iter().any(|run| spell(&run.name) == file) {
            let run = self
                .runs
                .iter()
                .find(|run| covers(run.line, run) && spell(&run.name) == file)?;
            (run, number - run.line)
        } else if is_whole_text(file) {
            let run = self.runs.iter().find(|run| covers(run.start + 1, run))?;
            (run, number - run.start - 1)
        } else {
            return None;
        };
        Some(self.line(run.start + offset))
    }

    /// The file and the number in it of the text's line `index`, counted from 0.
    pub fn locate(&self, index: usize) -> (&str, usize) {
        let after = self.runs.partition_point(|run| run.start <= index);
        (self.runs[..after].last()).map_or(("", 0), |run| (&run.name, run.line + index - run.start))
    }

    /// The text's line `index`, as the user wrote it.
    pub fn line(&self, index: usize) -> Line<'_> {
        let (file, number) = self.locate(index);
        let text = self
            .original(index)
            .or_else(|| self.text.lines().nth(index));
        Line {
            file,
            number,
            text: text.unwrap_or_default(),
        }
    }

    /// What the user wrote on the line `index`, if the text has something else there.
    pub(crate) fn original(&self, index: usize) -> Option<&str> {
        let found = self.originals.iter().find(|(at, _)| *at == index);
        found.map(|(_, original)| original.as_str())
    }

    /// Starts the text with comments of which the `n`th shows line `n` of each file, for a driver that takes a line's
    /// number from `#line` but its text from the whole.
    pub fn echo_files(&mut self) {
        if self.runs.iter().all(|run| run.line == run.start + 1) {
            return;
        }
        let (lines, mut echoes) = (Vec::from_iter(self.text.lines()), Vec::<Vec<_>>::new());
        for run in &self.runs {
            let numbered = (run.line..).zip(&lines[run.start..][..run.len]);
            // A `#line` of the user's may give any number.
            for (number, text) in numbered
                .filter(|(n, text)| (1..=lines.len()).contains(n) && !text.trim().is_empty())
            {
                echoes.resize(echoes.len().max(number), Vec::new());
                echoes[number - 1].push(format!("{}: {}", spell(&run.name), text.trim()));
            }
        }
        let mut start = String::from_iter(echoes.iter().map(|echo| {
            format!(
                "// {}\n",
                echo.join("  //  ").trim_end_matches(['\\', '/', ' '])
            )
        }));
        let mut added = echoes.len();
        if let Some(first) = self.runs.first().filter(|run| run.start == 0) {
            start += &format!("#line {} \"{}\"\n", first.line, spell(&first.name));
            added += 1;
        }
        self.text.insert_str(0, &start);
        self.lines += added;
        self.runs.iter_mut().for_each(|run| run.start += added);
        self.originals.iter_mut().for_each(|(at, _)| *at += added);
    }

    /// Appends whole lines of the current file.
    pub(super) fn copy(&mut self, lines: &str) {
        let count = lines.bytes().filter(|&byte| byte == b'\n').count();
        self.text.push_str(lines);
        self.lines += count;
        if let Some(run) = self.runs.last_mut() {
            run.len += count;
        }
    }

    /// Appends one line in place of the lines `written`, keeping the numbers of those that follow.
    pub(super) fn replace(&mut self, written: &str, line: &str) {
        let first = written.lines().next().unwrap_or_default();
        self.originals.push((self.lines, first.to_owned()));
        self.copy(&format!(
            "{line}{}",
            "\n".repeat(written.lines().count().max(1))
        ));
    }

    /// Appends a line that is in no file. Positions hold again after the next `move_to`.
    pub(super) fn generate(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
        self.lines += 1;
    }

    /// Starts with a file whose lines need no renumbering.
    pub(super) fn begin(&mut self, name: &str) {
        self.start_run(name, 1);
    }

    /// Makes the next line number `line` of the file `name`.
    pub(super) fn move_to(&mut self, name: &str, line: usize) {
        self.generate(&format!("#line {line} \"{}\"", spell(name)));
        self.start_run(name, line);
    }

    /// Tells the compiler the current position again.
    pub(super) fn restate(&mut self) {
        let (name, line) = self.position();
        self.move_to(&name, line);
    }

    /// Takes note of a `#line` that the user wrote.
    pub(super) fn follow(&mut self, operand: &str) {
        let (number, rest) = split_word(operand);
        let Ok(line) = number.parse::<u32>() else {
            return;
        };
        let name = match rest.trim_matches('"') {
            "" => self.position().0,
            name => name.replace("\\\\", "\\"),
        };
        self.move_to(&name, line as usize);
    }

    /// The file and number of the next line.
    pub(super) fn position(&self) -> (String, usize) {
        self.runs
            .last()
            .map(|run| (run.name.clone(), run.line + run.len))
            .unwrap_or_default()
    }

    /// How often the position has been set.
    pub(super) fn moves(&self) -> usize {
        self.runs.len()
    }

    fn start_run(&mut self, name: &str, line: usize) {
        self.runs.push(Run {
            name: name.to_owned(),
            line,
            start: self.lines,
            len: 0,
        });
    }
}

/// A name as `#line` gives it. It has no escapes, which Intel's driver does not decode, and is
/// never what a driver calls the whole text.
fn spell(name: &str) -> String {
    let plain = name
        .replace('\\', "/")
        .replace(|c: char| c == '"' || c == '?' || c.is_control(), "_");
    if plain.is_empty() || is_driver_name(&plain) {
        format!("./{plain}")
    } else {
        plain
    }
}

/// Whether Oclgrind, NVIDIA or Intel, which counts its builds, gives this name to the whole text.
fn is_driver_name(name: &str) -> bool {
    name == "input.cl" || name == "<kernel>" || name.bytes().all(|byte| byte.is_ascii_digit())
}

/// Other drivers name a temporary file, gone by now, or use a name of their own making.
fn is_whole_text(name: &str) -> bool {
    let compilers_own = name.ends_with(".h")
        || [
            "<built-in>",
            "<command line>",
            "<scratch space>",
            "<unknown>",
        ]
        .contains(&name);
    is_driver_name(name)
        || name.contains("tempfile")
        || !(compilers_own || std::path::Path::new(name).is_file())
}
