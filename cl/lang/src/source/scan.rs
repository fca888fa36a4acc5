//! Finds the preprocessor directives of a text, passing over comments and literals.

use std::ops::Range;

/// One directive, which may run over several lines.
#[derive(Debug)]
pub(super) struct Directive {
    /// Its whole lines in the text, with the last line end.
    pub bytes: Range<usize>,
    /// The word after `#`.
    pub keyword: String,
    /// The rest, with continued lines joined and comments removed.
    pub operand: String,
}

/// What [`scan`] learns about a text.
#[derive(Debug, Default)]
pub(super) struct Outline {
    pub directives: Vec<Directive>,
    /// The macro of an include guard that wraps the entire text.
    pub guard: Option<String>,
    /// A comment or conditional that crosses the edge of the text, with its byte offset. Pasted
    /// into another text, it would change the meaning of what surrounds it.
    pub unbalanced: Option<(usize, &'static str)>,
}

/// Outlines a text that [`clean`](super::text::clean) has prepared.
pub(super) fn scan(text: &str) -> Outline {
    let mut outline = Outline::default();
    let mut reader = Reader {
        text: text.as_bytes(),
        at: 0,
        open_comment: None,
    };
    let mut line = Vec::new();
    let mut open = Vec::new();
    // Counts what stands outside every conditional, and each branch of the outermost ones.
    let mut outer_items = 0;
    while reader.at < text.len() {
        let start = reader.at;
        reader.logical_line(&mut line);
        let Some(body) = after_hash(&line) else {
            outer_items += usize::from(open.is_empty() && !line.trim_ascii().is_empty());
            continue;
        };
        let body = String::from_utf8_lossy(body);
        let (keyword, operand) = split_word(&body);
        match keyword {
            "if" | "ifdef" | "ifndef" => {
                outer_items += usize::from(open.is_empty());
                open.push(start);
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" if open.is_empty() => {
                outline
                    .unbalanced
                    .get_or_insert((start, "this directive has no matching if"));
            }
            "elif" | "elifdef" | "elifndef" | "else" => outer_items += usize::from(open.len() == 1),
            "endif" => drop(open.pop()),
            _ => outer_items += usize::from(open.is_empty()),
        }
        outline.directives.push(Directive {
            bytes: start..reader.at,
            keyword: keyword.to_owned(),
            operand: operand.to_owned(),
        });
    }
    let unclosed = open
        .pop()
        .map(|at| (at, "unterminated conditional directive"));
    let comment = reader.open_comment.map(|at| (at, "unterminated comment"));
    outline.unbalanced = comment.or(outline.unbalanced).or(unclosed);
    if let ([test, define, ..], 1) = (&outline.directives[..], outer_items) {
        outline.guard = tested_as_undefined(test)
            .filter(|name| define.keyword == "define" && split_word(&define.operand).0 == *name)
            .map(str::to_owned);
    }
    outline
}

/// Splits off a leading identifier or number; both parts are trimmed.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let end = text
        .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .unwrap_or(text.len());
    (&text[..end], text[end..].trim_start())
}

fn tested_as_undefined(directive: &Directive) -> Option<&str> {
    let name = match directive.keyword.as_str() {
        "ifndef" => &directive.operand,
        "if" => directive
            .operand
            .strip_prefix('!')?
            .trim_start()
            .strip_prefix("defined")?,
        _ => return None,
    };
    let (name, rest) = split_word(name.trim_matches(['(', ')', ' ', '\t']));
    rest.is_empty().then_some(name)
}

fn after_hash(line: &[u8]) -> Option<&[u8]> {
    let line = line.trim_ascii_start();
    [&b"#"[..], b"%:", b"??="]
        .into_iter()
        .find_map(|hash| line.strip_prefix(hash))
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    open_comment: Option<usize>,
}

impl Reader<'_> {
    /// The next byte, once any backslash-newline pairs are passed.
    fn peek(&mut self) -> Option<u8> {
        while let [b'\\', rest @ ..] | [b'?', b'?', b'/', rest @ ..] = &self.text[self.at..] {
            let blanks = rest
                .iter()
                .take_while(|byte| matches!(byte, b' ' | b'\t'))
                .count();
            if rest.get(blanks) != Some(&b'\n') {
                break;
            }
            self.at = self.text.len() - rest.len() + blanks + 1;
        }
        self.text.get(self.at).copied()
    }

    fn next_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let byte = self.peek().filter(|&byte| wanted(byte))?;
        self.at += 1;
        Some(byte)
    }

    fn eat(&mut self, wanted: u8) -> bool {
        self.next_if(|byte| byte == wanted).is_some()
    }

    fn next_in_line(&mut self) -> Option<u8> {
        self.next_if(|byte| byte != b'\n')
    }

    fn logical_line(&mut self, line: &mut Vec<u8>) {
        line.clear();
        while let Some(byte) = self.next_in_line() {
            let start = self.at - 1;
            match byte {
                b'/' if self.eat(b'/') => while self.next_in_line().is_some() {},
                b'/' if self.eat(b'*') => {
                    self.block_comment(start);
                    line.push(b' ');
                }
                0x0B => line.push(b' '),
                b'"' | b'<' if after_hash(line).is_some_and(|w| w.trim_ascii() == b"include") => {
                    self.literal(line, byte, false);
                }
                b'"' | b'\'' => self.literal(line, byte, true),
                _ => line.push(byte),
            }
        }
        self.eat(b'\n');
    }

    fn block_comment(&mut self, start: usize) {
        while let Some(byte) = self.next_if(|_| true) {
            if byte == b'*' && self.eat(b'/') {
                return;
            }
        }
        self.open_comment = Some(start);
    }

    fn literal(&mut self, line: &mut Vec<u8>, opener: u8, escapes: bool) {
        let closer = if opener == b'<' { b'>' } else { opener };
        line.push(opener);
        while let Some(byte) = self.next_in_line() {
            line.push(byte);
            if byte == closer {
                break;
            }
            if byte == b'\\' && escapes {
                line.extend(self.next_in_line());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn includes(text: &str) -> Vec<String> {
        let directives = scan(text).directives.into_iter();
        directives
            .filter(|d| d.keyword == "include")
            .map(|d| d.operand)
            .collect()
    }

    #[test]
    fn directives_are_found_however_they_are_spelled() {
        let text = "  # include \"a\" // b\n/* c\n*/ #inc\\\nlude/**/<d//e>\n%:include\"f\\g\"\n";
        assert_eq!(includes(text), ["\"a\"", "<d//e>", "\"f\\g\""]);
    }

    #[test]
    fn comments_and_literals_hide_directives_and_each_other() {
        let hidden = "/*\n#include \"a\"\n*/\n// \\\n#include \"b\"\nx = \"\\\n#include <c>\";\n";
        assert_eq!(includes(hidden), [""; 0]);
        assert_eq!(
            includes("x = \"\\\"/*\"; y = '\"'; // /*\n#include <a>\n"),
            ["<a>"]
        );
    }

    #[test]
    fn a_guard_must_wrap_everything() {
        let guard = |text: &str| scan(text).guard;
        assert_eq!(
            guard("// a\n#ifndef G\n#define G\n#if 1\n#else\n#endif\n#endif\n").unwrap(),
            "G"
        );
        assert_eq!(
            guard("#if !defined(G)\n#define G 1\nint a;\n#endif\n").unwrap(),
            "G"
        );
        assert_eq!(guard("#ifndef G\n#define G\n#endif\nint a;\n"), None);
        assert_eq!(guard("#ifndef G\n#define G\n#else\nint a;\n#endif\n"), None);
        assert_eq!(guard("#ifndef G\n#define H\n#endif\n"), None);
        assert_eq!(guard("#if !defined(G) || A\n#define G\n#endif\n"), None);
    }

    #[test]
    fn what_is_left_open_is_reported() {
        for text in ["a\n#if 1\n", "a\n#endif\n", "a\n/* b\n"] {
            assert_eq!(scan(text).unbalanced.unwrap().0, 2, "{text}");
        }
    }
}
