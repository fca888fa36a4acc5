//! Splits C text into words, numbers and punctuation.

use super::Parsed;
use crate::error::excerpt;
use crate::limits;

/// Whether `text` is one ASCII identifier of a sensible length.
pub fn is_identifier(text: &str) -> bool {
    text.len() <= limits::NAME_BYTES
        && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.bytes().all(is_word_byte)
        && text.bytes().any(|byte| byte != b'_')
}

/// Whether `text` is nothing but white space and comments.
pub fn is_blank(text: &str) -> bool {
    tokenize(text).is_ok_and(|tokens| tokens.is_empty())
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The length of the number at the start of `text`, by the C preprocessor's rule.
fn number_length(text: &[u8]) -> usize {
    let hex = matches!(text, [b'0', b'x' | b'X', ..]);
    let continues = |at: usize| match text[at] {
        b'+' | b'-' => !hex && matches!(text[at - 1], b'e' | b'E'),
        byte => is_word_byte(byte) || byte == b'.',
    };
    (1..text.len())
        .find(|&at| !continues(at))
        .unwrap_or(text.len())
}

fn tokenize(mut text: &str) -> Parsed<Vec<&str>> {
    let mut tokens = Vec::new();
    loop {
        // A backslash only ever continues a macro on the next line.
        text = text.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '\\');
        let bytes = text.as_bytes();
        let length = match bytes {
            [] => return Ok(tokens),
            [b'/', b'*', ..] => {
                text = text[2..].split_once("*/").ok_or("a comment never ends")?.1;
                continue;
            }
            [b'/', b'/', ..] => {
                text = text.split_once('\n').map_or("", |(_, rest)| rest);
                continue;
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number_length(bytes),
            [b'<', b'<', ..] | [b'>', b'>', ..] | [b'=', b'=', ..] => 2,
            [byte, ..] if is_word_byte(*byte) => {
                bytes.iter().take_while(|&&b| is_word_byte(b)).count()
            }
            [byte, ..] if b"()[]{},;*/%+-~&|^#".contains(byte) => 1,
            _ => return Err(format!("unexpected text {}", excerpt(text))),
        };
        if length > limits::NAME_BYTES {
            let (text, limit) = (excerpt(text), limits::NAME_BYTES);
            return Err(format!(
                "{text} is longer than the limit of {limit} characters"
            ));
        }
        tokens.push(&text[..length]);
        text = &text[length..];
    }
}

/// A position in a list of tokens.
pub(super) struct Cursor<'a> {
    tokens: Vec<&'a str>,
    next: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    /// Runs `parser`, which must use up all of `text`.
    pub fn parse<T>(text: &'a str, parser: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let mut cursor = Self {
            tokens: tokenize(text)?,
            next: 0,
            depth: 0,
        };
        let parsed = parser(&mut cursor)?;
        match cursor.rest() {
            [] => Ok(parsed),
            _ => Err(cursor.expected("the end")),
        }
    }

    pub fn rest(&self) -> &[&'a str] {
        &self.tokens[self.next..]
    }

    /// The next token, or "" at the end.
    pub fn peek(&self) -> &'a str {
        self.rest().first().copied().unwrap_or("")
    }

    pub fn skip(&mut self, count: usize) {
        self.next = self.tokens.len().min(self.next + count);
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.eat_all(&[token])
    }

    pub fn eat_all(&mut self, tokens: &[&str]) -> bool {
        let found = self.rest().starts_with(tokens);
        if found {
            self.skip(tokens.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        match self.eat(token) {
            true => Ok(()),
            false => Err(self.expected(&format!("`{token}`"))),
        }
    }

    pub fn identifier(&mut self) -> Parsed<&'a str> {
        let token = self.peek();
        if !is_identifier(token) {
            return Err(self.expected("a name"));
        }
        self.skip(1);
        Ok(token)
    }

    pub fn expected(&self, what: &str) -> String {
        match self.peek() {
            "" => format!("expected {what}, but the text ends"),
            token => format!("expected {what}, found {}", excerpt(token)),
        }
    }

    /// Runs `parser` one level deeper, which bounds the recursion.
    pub fn nested<T>(&mut self, parser: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == limits::DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        let parsed = parser(self);
        self.depth -= 1;
        parsed
    }
}

pub(super) fn too_deep() -> String {
    format!("nested deeper than the limit of {}", limits::DEPTH)
}
