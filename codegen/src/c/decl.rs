//! Parses C declarations: typedefs, struct members and function prototypes.

use super::lexer::{Cursor, is_identifier, too_deep};
use super::{Length, Member, Param, Parsed, Signature, Type, expr};
use crate::limits;

/// Parses a type and, if there is one, a name: `const char* name`, `size_t[3]`.
pub fn parse_declaration(text: &str) -> Parsed<Param> {
    Cursor::parse(text, |cursor| declaration(cursor, false))
}

/// Parses `typedef TYPE NAME;`, and gives the alignment that an attribute asks for.
pub fn parse_typedef(text: &str) -> Parsed<(Param, Option<u64>)> {
    Cursor::parse(text, |cursor| {
        cursor.expect("typedef")?;
        let alias = named(cursor)?;
        let mut align = None;
        if cursor.eat_all(&["__attribute__", "(", "(", "aligned", "("]) {
            let bytes = number(cursor)?;
            if !bytes.is_power_of_two() || bytes > 4096 {
                return Err(format!("{bytes} is not an alignment"));
            }
            align = Some(bytes);
            (0..3).try_for_each(|_| cursor.expect(")"))?;
        }
        // Some releases forget it.
        cursor.eat(";");
        Ok((alias, align))
    })
}

/// Parses a prototype: `cl_int clFlush(cl_command_queue queue)`.
pub fn parse_function(text: &str) -> Parsed<(String, Signature)> {
    Cursor::parse(text, |cursor| {
        let (result, _) = specifier(cursor)?;
        let name = cursor.identifier()?.to_owned();
        let params = parameters(cursor)?;
        Ok((name, Signature { result, params }))
    })
}

/// Parses one member of a struct, with no semicolon.
pub fn parse_member(text: &str) -> Parsed<Member> {
    Cursor::parse(text, member)
}

/// Parses the members of a struct, with their braces.
pub fn parse_members(text: &str) -> Parsed<Vec<Member>> {
    Cursor::parse(text, |cursor| braced(cursor, member))
}

fn member(cursor: &mut Cursor) -> Parsed<Member> {
    match cursor.eat("union") {
        true => braced(cursor, named).map(Member::Union),
        false => named(cursor).map(Member::Field),
    }
}

fn braced<T>(cursor: &mut Cursor, item: fn(&mut Cursor) -> Parsed<T>) -> Parsed<Vec<T>> {
    cursor.expect("{")?;
    let mut items = Vec::new();
    while items.is_empty() || !cursor.eat("}") {
        items.push(item(cursor)?);
        cursor.expect(";")?;
    }
    Ok(items)
}

fn named(cursor: &mut Cursor) -> Parsed<Param> {
    let declared = declaration(cursor, false)?;
    match declared.name.is_empty() {
        true => Err(cursor.expected("a name")),
        false => Ok(declared),
    }
}

/// Parses the name of a type, which for C's own integers can be several words.
pub(super) fn type_name(cursor: &mut Cursor) -> Parsed<String> {
    const WORDS: [&str; 6] = ["unsigned", "signed", "char", "short", "int", "long"];
    let rest = cursor.rest();
    let words = rest
        .iter()
        .take(4)
        .take_while(|w| WORDS.contains(w))
        .count();
    if words == 0 {
        return cursor.identifier().map(str::to_owned);
    }
    let name = rest[..words].join(" ");
    cursor.skip(words);
    Ok(name)
}

/// Parses a type up to its last `*`, and says whether the whole is `const`.
fn specifier(cursor: &mut Cursor) -> Parsed<(Type, bool)> {
    let mut constant = cursor.eat("const");
    let tag = cursor.eat("struct");
    if ["const", "struct", "union", "enum"].contains(&cursor.peek()) {
        return Err(cursor.expected("the name of a type"));
    }
    let mut ty = match tag {
        true => Type::Tag(cursor.identifier()?.to_owned()),
        false => Type::Named(type_name(cursor)?),
    };
    for _ in 0..limits::DEPTH {
        constant |= cursor.eat("const");
        if !cursor.eat("*") {
            return Ok((ty, constant));
        }
        let to = Box::new(ty);
        ty = Type::Pointer { to, constant };
        constant = false;
    }
    Err(too_deep())
}

fn optional_name(cursor: &mut Cursor) -> Parsed<String> {
    const KEYWORDS: [&str; 7] = [
        "const", "unsigned", "signed", "char", "short", "int", "long",
    ];
    match cursor.peek() {
        word if KEYWORDS.contains(&word) => Err(cursor.expected("a name")),
        word if is_identifier(word) => cursor.identifier().map(str::to_owned),
        _ => Ok(String::new()),
    }
}

fn declaration(cursor: &mut Cursor, is_parameter: bool) -> Parsed<Param> {
    let (mut ty, constant) = specifier(cursor)?;
    if cursor.eat("(") {
        // The calling convention, which is the system's for everything in OpenCL.
        if is_identifier(cursor.peek()) {
            cursor.skip(1);
        }
        cursor.expect("*")?;
        let name = optional_name(cursor)?;
        cursor.expect(")")?;
        let params = cursor.nested(parameters)?;
        let ty = Type::Callback(Box::new(Signature { result: ty, params }));
        return Ok(Param { name, ty });
    }
    let name = optional_name(cursor)?;
    if is_parameter && cursor.eat("[") {
        if cursor.peek() != "]" {
            length(cursor)?;
        }
        cursor.expect("]")?;
        let to = Box::new(ty);
        ty = Type::Pointer { to, constant };
        let mut levels = 0;
        ty.walk(&mut |_| levels += 1);
        if levels > limits::DEPTH {
            return Err(too_deep());
        }
        return Ok(Param { name, ty });
    }
    let mut lengths = Vec::new();
    while cursor.eat("[") {
        if lengths.len() == limits::DEPTH {
            return Err(too_deep());
        }
        lengths.push(length(cursor)?);
        cursor.expect("]")?;
    }
    for length in lengths.into_iter().rev() {
        ty = Type::Array(Box::new(ty), length);
    }
    Ok(Param { name, ty })
}

fn length(cursor: &mut Cursor) -> Parsed<Length> {
    match is_identifier(cursor.peek()) {
        true => Ok(Length::Constant(cursor.identifier()?.to_owned())),
        false => number(cursor).map(Length::Number),
    }
}

fn number(cursor: &mut Cursor) -> Parsed<u64> {
    match expr::literal(cursor)? {
        expr::Expr::Int { value, .. } => Ok(value),
        _ => Err("expected a whole number".into()),
    }
}

fn parameters(cursor: &mut Cursor) -> Parsed<Vec<Param>> {
    cursor.expect("(")?;
    let mut params = Vec::new();
    if cursor.eat(")") || cursor.eat_all(&["void", ")"]) {
        return Ok(params);
    }
    loop {
        if params.len() == limits::FIELDS {
            let limit = limits::FIELDS;
            return Err(format!("more parameters than the limit of {limit}"));
        }
        let param = declaration(cursor, true)?;
        if param.ty.is_void() {
            return Err("a parameter cannot be `void`".into());
        }
        params.push(param);
        if !cursor.eat(",") {
            cursor.expect(")")?;
            return Ok(params);
        }
    }
}
