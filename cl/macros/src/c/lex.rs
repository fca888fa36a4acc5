//! Splits text into logical lines of preprocessing tokens, dropping comments.

use super::{Position, Problem};
use std::rc::Rc;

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

/// Longest first. Compound assignments occur only in function bodies, which are skipped.
const OPERATORS: [&str; 10] = ["...", "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

/// `text` ends its lines with `\n`. Empty lines are left out.
pub fn lines(text: &str, file: usize) -> Result<Vec<Vec<Token>>, Problem> {
    let (chars, line_of) = splice(text);
    let mut lines = Vec::new();
    let mut line = Vec::new();
    let mut spaced = false;
    let mut index = 0;
    while index < chars.len() {
        let rest = &chars[index..];
        let at = Position {
            file,
            line: line_of[index],
        };
        let blank = match rest {
            ['/', '/', ..] => rest.iter().take_while(|&&c| c != '\n').count(),
            ['/', '*', body @ ..] => match body.windows(2).position(|pair| pair == ['*', '/']) {
                Some(end) => end + 4,
                None => return Err(at.problem("this comment is never closed")),
            },
            // Files that were joined have byte-order marks inside.
            [c, ..] if c.is_whitespace() || *c == '\u{FEFF}' => 1,
            _ => 0,
        };
        if rest[0] == '\n' && !line.is_empty() {
            lines.push(std::mem::take(&mut line));
        }
        if blank > 0 {
            index += blank;
        } else {
            let text: String = rest[..token_length(rest)].iter().collect();
            index += text.chars().count();
            line.push(Token {
                text: text.into(),
                at,
                spaced,
                frozen: false,
            });
        }
        spaced = blank > 0;
    }
    lines.extend((!line.is_empty()).then_some(line));
    Ok(lines)
}

/// Joins lines that end in a backslash, and notes the line that each character came from.
fn splice(text: &str) -> (Vec<char>, Vec<usize>) {
    let (mut chars, mut line_of) = (Vec::new(), Vec::new());
    for (index, line) in text.split('\n').enumerate() {
        // Compilers forgive spaces after the backslash.
        match line.trim_end().strip_suffix('\\') {
            Some(start) => chars.extend(start.chars()),
            None => chars.extend(line.chars().chain(['\n'])),
        }
        line_of.resize(chars.len(), index + 1);
    }
    (chars, line_of)
}

fn token_length(rest: &[char]) -> usize {
    match rest {
        ['0'..='9', ..] | ['.', '0'..='9', ..] => {
            let continues = |pair: &&[char]| match pair {
                ['e' | 'E' | 'p' | 'P', '+' | '-'] | [_, '.'] => true,
                _ => is_name_char(pair[1]),
            };
            1 + rest.windows(2).take_while(continues).count()
        }
        [c, ..] if is_name_char(*c) => rest.iter().take_while(|&&c| is_name_char(c)).count(),
        // A lone quote is legal in `#error don't` and in skipped text.
        ['"' | '\'', ..] => quoted_length(rest).unwrap_or(1),
        _ => OPERATORS
            .iter()
            .find(|operator| {
                operator
                    .chars()
                    .eq(rest.iter().copied().take(operator.len()))
            })
            .map_or(1, |operator| operator.len()),
    }
}

fn quoted_length(rest: &[char]) -> Option<usize> {
    let mut index = 1;
    loop {
        match *rest.get(index)? {
            '\n' => return None,
            '\\' => index += 2,
            c if c == rest[0] => return Some(index + 1),
            _ => index += 1,
        }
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
