//! The arguments of `#[kernels(..)]`.

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Lit, LitStr, Path, Result, Token, Type};

pub struct Options {
    pub path: LitStr,
    pub include_dirs: Vec<String>,
    /// Macros for the reader and the driver.
    pub defines: Vec<(String, String)>,
    /// Macros for the reader alone.
    assumed: Vec<(String, String)>,
    /// A variant of `cl::Language`, and the `__OPENCL_C_VERSION__` that it gives.
    pub language: Option<(Ident, u32)>,
    /// Whether the methods run the kernels with checks, and so are safe.
    pub is_checked: bool,
    pub structs: Vec<Path>,
    pub types: Vec<Statement>,
}

/// `name = Type` or `kernel.parameter = Type`.
pub struct Statement {
    pub name: String,
    pub span: Span,
    pub ty: Type,
}

impl Options {
    /// Every macro that the reader starts with.
    pub fn macros(&self) -> Vec<(String, String)> {
        let version = self.language.as_ref().map_or(120, |(_, number)| *number);
        // What a little-endian device with images defines.
        let device = [
            ("__OPENCL_C_VERSION__", &*version.to_string()),
            ("__OPENCL_VERSION__", "__OPENCL_C_VERSION__"),
            ("__ENDIAN_LITTLE__", "1"),
            ("__IMAGE_SUPPORT__", "1"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        [&device[..], &self.assumed, &self.defines].concat()
    }
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let path = input.parse().map_err(|error| {
            Error::new(
                error.span(),
                "expected a file, as in `#[cl::kernels(\"kernels/blas.cl\")]`",
            )
        })?;
        let mut options = Options {
            path,
            include_dirs: Vec::new(),
            defines: Vec::new(),
            assumed: Vec::new(),
            language: None,
            is_checked: false,
            structs: Vec::new(),
            types: Vec::new(),
        };
        while !input.is_empty() {
            input.parse::<Token![,]>()?;
            if input.is_empty() {
                break;
            }
            if input.peek(LitStr) {
                return Err(input.error("only one file can be named; `#include` the others in it"));
            }
            let option = Ident::parse_any(input)?;
            match option.to_string().as_str() {
                "include_dirs" => options
                    .include_dirs
                    .extend(list(input, |input| Ok(input.parse::<LitStr>()?.value()))?),
                "defines" => options.defines.extend(list(input, definition)?),
                "assume" => options.assumed.extend(list(input, definition)?),
                "structs" => options.structs.extend(list(input, Path::parse_mod_style)?),
                "types" => options.types.extend(list(input, statement)?),
                "checked" if cfg!(feature = "checked") => options.is_checked = true,
                "checked" => {
                    return Err(Error::new(
                        option.span(),
                        "this needs the feature `checked` of `cl`",
                    ));
                }
                "language" => options.language = Some(language(input)?),
                _ => {
                    let known = "`checked`, `include_dirs(..)`, `defines(..)`, `assume(..)`, `structs(..)`, `types(..)` or `language = ..`";
                    return Err(Error::new(
                        option.span(),
                        format!("unknown option `{option}`; expected {known}"),
                    ));
                }
            }
        }
        Ok(options)
    }
}

fn list<T>(
    input: ParseStream,
    item: fn(ParseStream) -> Result<T>,
) -> Result<Punctuated<T, Token![,]>> {
    let content;
    syn::parenthesized!(content in input);
    content.parse_terminated(item, Token![,])
}

/// `NAME`, `NAME = 4`, `NAME = float`, `NAME = "any text"`, or `"F(x)" = "text"`.
fn definition(input: ParseStream) -> Result<(String, String)> {
    let name = match input.parse::<Option<LitStr>>()? {
        Some(text) => text.value(),
        None => Ident::parse_any(input)?.unraw().to_string(),
    };
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Ok((name, "1".into()));
    }
    let span = input.span();
    let value = match input.parse() {
        Ok(Lit::Str(text)) => Some(text.value()).filter(|text| !text.contains(['\n', '\r'])),
        Ok(Lit::Int(number)) => Some(number.to_string().replace('_', "")),
        Ok(Lit::Float(number)) => Some(number.to_string().replace('_', "")),
        Ok(Lit::Bool(truth)) => Some(truth.value.to_string()),
        Ok(_) => None,
        Err(_) => Ident::parse_any(input).ok().map(|word| word.to_string()),
    };
    Ok((
        name,
        value.ok_or(Error::new(
            span,
            "expected a number, a word, or one line of OpenCL C in quotes",
        ))?,
    ))
}

fn statement(input: ParseStream) -> Result<Statement> {
    let span = input.span();
    let words = Punctuated::<_, Token![.]>::parse_separated_nonempty_with(input, Ident::parse_any)?;
    let name = Vec::from_iter(words.iter().map(|word| word.unraw().to_string())).join(".");
    input.parse::<Token![=]>()?;
    Ok(Statement {
        name,
        span,
        ty: input.parse()?,
    })
}

fn language(input: ParseStream) -> Result<(Ident, u32)> {
    input.parse::<Token![=]>()?;
    let variant: Ident = input.parse()?;
    match variant.to_string().as_bytes() {
        &[b'C', major @ b'1'..=b'9', b'_', minor @ b'0'..=b'9'] => Ok((
            variant,
            u32::from(major - b'0') * 100 + u32::from(minor - b'0') * 10,
        )),
        _ => Err(Error::new(
            variant.span(),
            "expected a version of OpenCL C from `cl::Language`, such as `C2_0`",
        )),
    }
}
