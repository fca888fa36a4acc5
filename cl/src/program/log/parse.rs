//! Reads diagnostics out of the logs of the different compilers.

use cl_lang::source::SourceMap;

use super::{Diagnostic, Position, Severity};

const SEVERITIES: [(&str, Severity); 5] = [
    ("fatal error", Severity::Error),
    ("error", Severity::Error),
    ("fatal", Severity::Error),
    ("warning", Severity::Warning),
    ("note", Severity::Note),
];

/// A file, line and column as the log gives them.
type Place<'a> = (&'a str, usize, usize);

struct Entry<'a> {
    severity: Severity,
    place: Option<Place<'a>>,
    /// Where the text is written, if it came to `place` through a macro.
    spelling: Option<Place<'a>>,
    message: &'a str,
}

pub(super) fn parse(log: &str, map: &SourceMap) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = Vec::new();
    let mut repeated = false;
    let mut lines = log.lines().peekable();
    while let Some(line) = lines.next() {
        // A quoted line of source can look like anything; the caret beneath gives it away.
        if lines.peek().is_some_and(|next| is_caret_line(next)) {
            continue;
        }
        let Some(entry) = severity_first(line).or_else(|| place_first(line)) else {
            continue;
        };
        let own = entry.place.and_then(|place| in_own_source(place, map));
        // Notes on the compiler's headers list every overload of a built-in function.
        if entry.severity == Severity::Note && (own.is_none() || repeated) {
            continue;
        }
        let diagnostic = Diagnostic {
            severity: entry.severity,
            message: entry.message.trim().to_owned(),
            position: own.or_else(|| entry.place.map(elsewhere)),
        };
        // PoCL reports from two passes, and several devices report the same.
        if entry.severity != Severity::Note {
            repeated = found.contains(&diagnostic);
        }
        if !repeated {
            found.push(diagnostic);
            found.extend(
                entry
                    .spelling
                    .and_then(|place| in_own_source(place, map))
                    .map(|position| {
                        let message = "expanded from a macro here".to_owned();
                        Diagnostic {
                            severity: Severity::Note,
                            message,
                            position: Some(position),
                        }
                    }),
            );
        }
    }
    found
}

fn is_caret_line(line: &str) -> bool {
    line.contains('^') && line.chars().all(|c| " \t|~^".contains(c))
}

/// `error: FILE:2:8: text` from PoCL, `error: text`, and `ptxas fatal   : text` from NVIDIA.
fn severity_first(line: &str) -> Option<Entry<'_>> {
    let (label, rest) = line
        .strip_prefix("ptxas ")
        .unwrap_or(line)
        .split_once(": ")?;
    let &(_, severity) = SEVERITIES
        .iter()
        .find(|(word, _)| *word == label.trim_end())?;
    let rest = rest.strip_prefix("<invalid loc>: ").unwrap_or(rest);
    let located = rest.match_indices(": ").find_map(|(at, _)| {
        let (head, message) = (&rest[..at], &rest[at + 2..]);
        let (head, spelling) = match head.split_once(" <Spelling=") {
            Some((head, spelling)) => (head, place(spelling.strip_suffix('>')?)),
            None => (head, None),
        };
        Some(Entry {
            severity,
            place: Some(place(head)?),
            spelling,
            message,
        })
    });
    located.or(Some(Entry {
        severity,
        place: None,
        spelling: None,
        message: rest,
    }))
}

/// `FILE:2:8: error: text`, from the other drivers.
fn place_first(line: &str) -> Option<Entry<'_>> {
    line.match_indices(": ").find_map(|(at, _)| {
        let (label, message) = line[at + 2..].split_once(": ")?;
        let &(_, severity) = SEVERITIES.iter().find(|(word, _)| *word == label)?;
        Some(Entry {
            severity,
            place: Some(place(&line[..at])?),
            spelling: None,
            message,
        })
    })
}

fn place(text: &str) -> Option<Place<'_>> {
    let (rest, column) = text.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    Some((
        file,
        line.parse::<u32>().ok()? as usize,
        column.parse().ok()?,
    ))
}

fn in_own_source((file, line, column): Place, map: &SourceMap) -> Option<Position> {
    let line = map.find(file, line)?;
    // Compilers count bytes, and editors count characters.
    let before = line
        .text
        .char_indices()
        .take_while(|&(at, _)| at + 1 < column)
        .count();
    Some(Position {
        file: line.file.to_owned(),
        line: line.number,
        column: before + 1,
        text: Some(line.text.to_owned()),
    })
}

fn elsewhere((file, line, column): Place) -> Position {
    Position {
        file: file.to_owned(),
        line,
        column,
        text: None,
    }
}

#[cfg(test)]
mod tests {
    use cl_lang::source::{Inputs, Piece};

    use crate::program::log::BuildLog;

    /// Renders a log about a text whose fourth line is the second of `a b.h`.
    fn render(log: &str) -> String {
        let mut inputs = Inputs::default();
        inputs.pieces.push(Piece::Text {
            name: None,
            text: "#include \"a b.h\"\n".into(),
        });
        inputs
            .headers
            .push(("a b.h".into(), "\n\t/*é*/ x;\n".into()));
        BuildLog::new(log.into(), &inputs.assemble().unwrap().map).to_string()
    }

    #[test]
    fn every_drivers_format_gives_the_same_report() {
        for log in [
            "error: a b.h:2:9: bad: x\nerror: a b.h:2:9: bad: x\nDevice cpu failed to build",
            "error: a b.h:2:9 <Spelling=/usr/x.h:1:1>: bad: x",
            "Compilation started\na b.h:2:9: error: bad: x\n  2 | k:1:1: error: no\n    | ^~",
            "input.cl:4:9: fatal error: bad: x\nerror: no\n  ^\nopencl-c.h:8:2: note: candidate",
            "<kernel>:4:9: error: bad: x",
            "C:\\Temp\\OCL1.cl:4:9: error: bad: x\r\n",
        ] {
            let expected = "a b.h:2:8: error: bad: x\n 2 | \t/*é*/ x;\n   | \t      ^";
            assert_eq!(render(log), expected, "{log}");
        }
    }

    #[test]
    fn places_outside_the_source_are_kept_as_reported() {
        assert_eq!(render("x.h:7:1: warning: w"), "x.h:7:1: warning: w");
        assert_eq!(
            render("<kernel>:99:0: warning: w"),
            "<kernel>:99:0: warning: w"
        );
        assert_eq!(render("warning: <invalid loc>: w"), "warning: w");
        assert_eq!(
            render("ptxas fatal   : Unresolved g"),
            "error: Unresolved g"
        );
    }
}
