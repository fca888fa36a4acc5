//! Splits text into logical lines of preprocessing tokens, dropping comments.

use std::rc::Rc;

use crate::{Position, Problem};

#[derive(Clone, Debug)]
pub struct Token {
    pub text: Rc<str>,
    pub at: Position,
    /// White space comes before it, which tells `#define F(x)` from `#define F (x)`.
    pub spaced: bool,
    /// It named a macro inside that macro's own expansion, so it is never expanded again.
    pub frozen: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    pub fn is_name(&self) -> bool {
        self.text
            .starts_with(|c: char| is_name_char(c) && !c.is_ascii_digit())
    }

    /// A token with other text in the same place.
    pub fn with_text(&self, text: &str) -> Token {
        Token {
            text: text.into(),
            frozen: false,
            ..*self
        }
    }
}

/// The tokens as text, spaced as they were written.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        let would_join = text.ends_with(is_name_char) && token.text.starts_with(is_name_char);
        if !text.is_empty() && (token.spaced || would_join) {
            text.push(' ');
        }
        text += &token.text;
    }
    text
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Longest first.
const OPERATORS: [&str; 23] = [
    "...", "<<=", ">>=", "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "->",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
];

const DIGRAPHS: [(&str, &str); 6] = [
    ("%:%:", "##"),
    ("%:", "#"),
    ("<:", "["),
    (":>", "]"),
    ("<%", "{"),
    ("%>", "}"),
];

/// Gives the lines of a text that are not empty.
pub struct Lines {
    /// With continued lines joined.
    text: String,
    /// Where each line of the original begins in `text`.
    starts: Vec<usize>,
    offset: usize,
    at: Position,
}

impl Lines {
    /// `text` ends its lines with `\n`.
    pub fn new(text: &str, unit: u32) -> Lines {
        let (mut joined, mut starts) = (String::with_capacity(text.len()), Vec::new());
        for line in text.split('\n') {
            starts.push(joined.len());
            // Compilers forgive spaces after the backslash.
            match line.trim_end().strip_suffix('\\') {
                Some(start) => joined += start,
                None => joined.extend([line, "\n"]),
            }
        }
        let mut lines = Lines {
            text: joined,
            starts,
            offset: 0,
            at: Position {
                unit,
                line: 0,
                column: 1,
            },
        };
        lines.advance(0);
        lines
    }

    fn advance(&mut self, length: usize) {
        let end = self.offset + length;
        while let Some(&start) = self.starts.get(self.at.line as usize + 1)
            && start <= end
        {
            (self.offset, self.at.line, self.at.column) = (start, self.at.line + 1, 1);
        }
        self.at.column += self.text[self.offset..end].chars().count() as u32;
        self.offset = end;
    }
}

impl Iterator for Lines {
    type Item = Vec<Token>;

    fn next(&mut self) -> Option<Vec<Token>> {
        let (mut line, mut spaced) = (Vec::new(), false);
        while let Some(first) = self.text[self.offset..].chars().next()
            && (first != '\n' || line.is_empty())
        {
            let rest = &self.text[self.offset..];
            let blank = match rest.as_bytes() {
                [b'/', b'/', ..] => line_length(rest),
                [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
                _ if first.is_whitespace() => first.len_utf8(),
                _ => 0,
            };
            let mut length = blank;
            if blank == 0 {
                let digraph = DIGRAPHS.iter().find(|(pair, _)| rest.starts_with(pair));
                length = digraph.map_or_else(|| token_length(rest, first), |(pair, _)| pair.len());
                line.push(Token {
                    text: digraph.map_or(&rest[..length], |(_, sign)| sign).into(),
                    at: self.at,
                    spaced,
                    frozen: false,
                });
            }
            spaced = blank > 0;
            self.advance(length);
        }
        (!line.is_empty()).then_some(line)
    }
}

fn line_length(rest: &str) -> usize {
    rest.find('\n').unwrap_or(rest.len())
}

fn token_length(rest: &str, first: char) -> usize {
    let until = |end: Option<usize>| end.unwrap_or(rest.len());
    match rest.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let mut previous = first;
            until(rest.find(|c: char| {
                let is_exponent =
                    matches!(std::mem::replace(&mut previous, c), 'e' | 'E' | 'p' | 'P');
                !(is_name_char(c) || c == '.' || (is_exponent && matches!(c, '+' | '-')))
            }))
        }
        _ if is_name_char(first) => until(rest.find(|c| !is_name_char(c))),
        // A lone quote is legal in `#error don't` and in skipped text, and takes the rest of its line.
        [b'"' | b'\'', body @ ..] => {
            let mut escaped = false;
            let end = body.iter().position(|&byte| {
                let ends = byte == b'\n' || (!escaped && char::from(byte) == first);
                escaped = byte == b'\\' && !escaped;
                ends
            });
            until(end.map(|end| end + 1 + usize::from(body[end] != b'\n')))
        }
        _ => (OPERATORS.iter())
            .find(|operator| rest.starts_with(**operator))
            .map_or(first.len_utf8(), |operator| operator.len()),
    }
}

/// How a token changes the depth of brackets.
pub fn nesting(token: &Token) -> isize {
    match &*token.text {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// Given tokens that start with an opening bracket: what it encloses, and what follows its partner.
pub fn enclosed(tokens: &[Token]) -> Result<(&[Token], &[Token]), Problem> {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        depth += nesting(token);
        if depth == 0 {
            return Ok((&tokens[1..index], &tokens[index + 1..]));
        }
    }
    Err(tokens[0]
        .at
        .problem(format!("this `{}` is never closed", tokens[0].text)))
}

/// Splits at the commas that are outside any brackets.
pub fn split_at_commas(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += nesting(token);
        depth == 0 && token.is(",")
    })
}
