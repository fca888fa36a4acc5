//! Parses C constant expressions and `#define`s.

use std::fmt;
use std::num::IntErrorKind;

use super::lexer::{Cursor, is_identifier};
use super::{Parsed, decl};
use crate::error::excerpt;
use crate::limits;

/// A node of an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// An integer literal.
    Int {
        /// Its value.
        value: u64,
        /// Whether it has a `U` suffix.
        unsigned: bool,
        /// Whether it has an `L` suffix.
        long: bool,
    },
    /// A `float` literal.
    F32(f32),
    /// A `double` literal.
    F64(f64),
    /// Another constant, or a parameter of a macro.
    Name(String),
    /// A cast to a named type.
    Cast(String, Box<Expr>),
    /// An operator with one operand.
    Unary(UnaryOp, Box<Expr>),
    /// An operator with two.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    /// `-`
    Negate,
    /// `~`
    Not,
}

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    /// `|`
    Or,
    /// `^`
    Xor,
    /// `&`
    And,
    /// `<<`
    Shl,
    /// `>>`
    Shr,
    /// `+`
    Add,
    /// `-`
    Sub,
    /// `*`
    Mul,
    /// `/`
    Div,
    /// `%`
    Rem,
}

impl BinaryOp {
    /// The operator that `token` spells, and how tightly it binds.
    fn parse(token: &str) -> Option<(Self, u8)> {
        Some(match token {
            "|" => (Self::Or, 1),
            "^" => (Self::Xor, 2),
            "&" => (Self::And, 3),
            "<<" => (Self::Shl, 4),
            ">>" => (Self::Shr, 4),
            "+" => (Self::Add, 5),
            "-" => (Self::Sub, 5),
            "*" => (Self::Mul, 6),
            "/" => (Self::Div, 6),
            "%" => (Self::Rem, 6),
            _ => return None,
        })
    }
}

impl Expr {
    /// Calls `visit` on each name that the expression uses.
    pub fn names<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        match self {
            Self::Int { .. } | Self::F32(_) | Self::F64(_) => {}
            Self::Name(name) => visit(name),
            Self::Cast(_, operand) | Self::Unary(_, operand) => operand.names(visit),
            Self::Binary(_, left, right) => {
                left.names(visit);
                right.names(visit);
            }
        }
    }
}

/// An expression together with its text, which is spaced the same way whatever the source did.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    /// The text.
    pub text: String,
    /// What it means.
    pub tree: Expr,
}

impl Expression {
    /// Parses a constant expression.
    pub fn parse(text: &str) -> Parsed<Self> {
        Cursor::parse(text, |cursor| expression(cursor, &[]))
    }
}

/// A `#define`.
#[derive(Clone, Debug, PartialEq)]
pub struct Macro {
    /// Its parameters. With none it is a constant.
    pub params: Vec<String>,
    /// What it stands for.
    pub body: Expression,
    /// What it stands for where pointers have 32 bits, if that is something else.
    pub narrow: Option<Expression>,
}

const IF_NARROW: [&str; 5] = ["#", "if", "INTPTR_MAX", "==", "INT32_MAX"];

impl Macro {
    /// Parses a `#define`, or two of them under a test of the pointer width, and gives the name.
    pub fn parse(text: &str) -> Parsed<(String, Self)> {
        Cursor::parse(text, |cursor| {
            if !cursor.eat_all(&IF_NARROW) {
                return define(cursor);
            }
            let (name, narrow) = define(cursor)?;
            ["#", "else"].iter().try_for_each(|t| cursor.expect(t))?;
            let (other, mut wide) = define(cursor)?;
            ["#", "endif"].iter().try_for_each(|t| cursor.expect(t))?;
            if name != other || !narrow.params.is_empty() || !wide.params.is_empty() {
                return Err("the two branches must define one constant".into());
            }
            wide.narrow = Some(narrow.body);
            Ok((name, wide))
        })
    }

    /// The definition of `name` on one line, in the form that [`Macro::parse`] reads.
    pub fn define(&self, name: &str) -> String {
        let body = &self.body;
        match &self.narrow {
            Some(narrow) => {
                let test = IF_NARROW[1..].join(" ");
                format!("#{test} #define {name} {narrow} #else #define {name} {body} #endif")
            }
            None if self.params.is_empty() => format!("#define {name} {body}"),
            None => format!("#define {name}({}) {body}", self.params.join(", ")),
        }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn define(cursor: &mut Cursor) -> Parsed<(String, Macro)> {
    cursor.expect("#")?;
    cursor.expect("define")?;
    let name = cursor.identifier()?.to_owned();
    check_length(cursor.rest())?;
    let params = macro_parameters(cursor);
    let body = expression(cursor, &params)?;
    let narrow = None;
    Ok((
        name,
        Macro {
            params,
            body,
            narrow,
        },
    ))
}

/// C tells a parameter list from a body by the space before it, which XML tools do not keep.
/// Here it is a list of lower-case names, one of which the body goes on to use.
fn macro_parameters(cursor: &mut Cursor) -> Vec<String> {
    let rest = cursor.rest();
    let (["(", ..], Some(close)) = (rest, rest.iter().position(|&token| token == ")")) else {
        return Vec::new();
    };
    let mut params = Vec::new();
    for param in rest[1..close].split(|&token| token == ",") {
        match param {
            [name] if is_lower_case_name(name) => params.push((*name).to_owned()),
            _ => return Vec::new(),
        }
    }
    if params.len() == 1 && !rest[close..].contains(&params[0].as_str()) {
        return Vec::new();
    }
    cursor.skip(close + 1);
    params
}

/// Types and parameters start in lower case and constants do not, which tells a cast from a sum.
fn is_lower_case_name(token: &str) -> bool {
    is_identifier(token) && !token.starts_with(|c: char| c.is_ascii_uppercase())
}

fn check_length(tokens: &[&str]) -> Parsed<()> {
    let limit = limits::EXPRESSION_TOKENS;
    match tokens.len() > limit {
        true => Err(format!(
            "an expression is longer than the limit of {limit} tokens"
        )),
        false => Ok(()),
    }
}

fn expression(cursor: &mut Cursor, params: &[String]) -> Parsed<Expression> {
    check_length(cursor.rest())?;
    let tokens = cursor.rest().to_vec();
    let tree = binary(cursor, params, 0)?;
    let mut text = String::new();
    let mut is_sign = false;
    let mut previous = "(";
    for &token in &tokens[..tokens.len() - cursor.rest().len()] {
        if previous != "(" && token != ")" && !is_sign {
            text.push(' ');
        }
        text.push_str(token);
        let follows_operand = previous == ")" || previous.ends_with(char::is_alphanumeric);
        is_sign = ["-", "+", "~"].contains(&token) && !follows_operand;
        previous = token;
    }
    Ok(Expression { text, tree })
}

fn binary(cursor: &mut Cursor, params: &[String], weaker: u8) -> Parsed<Expr> {
    let mut left = unary(cursor, params)?;
    while let Some((op, strength)) = BinaryOp::parse(cursor.peek())
        && strength > weaker
    {
        cursor.skip(1);
        let right = binary(cursor, params, strength)?;
        left = Expr::Binary(op, Box::new(left), Box::new(right));
    }
    Ok(left)
}

fn unary(cursor: &mut Cursor, params: &[String]) -> Parsed<Expr> {
    let operand = |cursor: &mut Cursor| cursor.nested(|c| unary(c, params)).map(Box::new);
    if cursor.eat("+") {
        Ok(*operand(cursor)?)
    } else if cursor.eat("-") {
        Ok(Expr::Unary(UnaryOp::Negate, operand(cursor)?))
    } else if cursor.eat("~") {
        Ok(Expr::Unary(UnaryOp::Not, operand(cursor)?))
    } else if cursor.eat("(") {
        let next = cursor.peek();
        if is_lower_case_name(next) && !params.iter().any(|param| param == next) {
            let ty = decl::type_name(cursor)?;
            cursor.expect(")")?;
            return Ok(Expr::Cast(ty, operand(cursor)?));
        }
        let inner = cursor.nested(|c| binary(c, params, 0))?;
        cursor.expect(")")?;
        Ok(inner)
    } else if is_identifier(cursor.peek()) {
        Ok(Expr::Name(cursor.identifier()?.to_owned()))
    } else {
        literal(cursor)
    }
}

pub(super) fn literal(cursor: &mut Cursor) -> Parsed<Expr> {
    let token = cursor.peek();
    if !token.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return Err(cursor.expected("a value"));
    }
    cursor.skip(1);
    let malformed = || format!("{} is not a number", excerpt(token));
    let text = token.to_ascii_lowercase();
    if !text.starts_with("0x") && text.contains(['.', 'e']) {
        let float = match text.strip_suffix('f') {
            Some(digits) => digits.parse().map(Expr::F32),
            None => text.parse().map(Expr::F64),
        };
        return float.map_err(|_| malformed());
    }
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    if !["", "u", "l", "ll", "ul", "lu", "ull", "llu"].contains(&suffix) {
        return Err(malformed());
    }
    let value = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None if digits.starts_with('0') => u64::from_str_radix(digits, 8),
        None => digits.parse(),
    };
    match value {
        Ok(value) => Ok(Expr::Int {
            value,
            unsigned: suffix.contains('u'),
            long: suffix.contains('l'),
        }),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            Err(format!("{} overflows 64 bits", excerpt(token)))
        }
        Err(_) => Err(malformed()),
    }
}
