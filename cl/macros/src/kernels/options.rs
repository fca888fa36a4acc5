//! The arguments of `#[kernels(..)]`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    ConstParam, Error, GenericParam, Generics, Lit, LitStr, Path, Result, Token, Type, TypeParam,
};

pub struct Options {
    pub path: LitStr,
    pub include_dirs: Vec<String>,
    /// Macros for the reader and the driver.
    pub defines: Vec<(String, String)>,
    /// Macros whose value is a Rust expression, which only the driver gets to see.
    pub constants: Vec<(String, TokenStream)>,
    /// Those of the struct. Each is a macro for its name in OpenCL C.
    pub type_parameters: Vec<Ident>,
    pub has_generic_pointers: bool,
    /// The kernels whose methods also take `Indirect` memory.
    pub indirect: Vec<Ident>,
    /// Macros for the reader alone.
    pub assumed: Vec<(String, String)>,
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
    /// Makes a macro of each parameter of the struct.
    pub fn add_generics(&mut self, generics: &Generics) -> Result<()> {
        for parameter in &generics.params {
            match parameter {
                GenericParam::Type(TypeParam { ident, .. }) => {
                    self.type_parameters.push(ident.clone())
                }
                GenericParam::Const(ConstParam { ident, .. }) => self
                    .constants
                    .push((ident.unraw().to_string(), quote!(#ident))),
                other => return Err(Error::new_spanned(other, "OpenCL C has no lifetimes")),
            }
        }
        Ok(())
    }

    /// Every macro that the reader starts with. One whose value comes from Rust stands for itself.
    pub fn macros(&self) -> Vec<(String, String)> {
        self.macros_with(|name| name, |name| name)
    }

    /// As [`Self::macros`], with what these give in place of a type parameter and of a constant.
    pub fn macros_with(
        &self,
        ty: impl Fn(String) -> String,
        constant: impl Fn(String) -> String,
    ) -> Vec<(String, String)> {
        let types = self
            .type_parameters
            .iter()
            .map(|name| name.unraw().to_string());
        let constants =
            (self.constants.iter()).map(|(name, _)| (name.clone(), constant(name.clone())));
        let late = Vec::from_iter(types.map(|name| (name.clone(), ty(name))).chain(constants));
        let version = self.language.as_ref().map_or(120, |(_, number)| *number);
        // What a little-endian device with images defines.
        let device = [
            ("__OPENCL_C_VERSION__", &*version.to_string()),
            ("__OPENCL_VERSION__", "__OPENCL_C_VERSION__"),
            ("__ENDIAN_LITTLE__", "1"),
            ("__IMAGE_SUPPORT__", "1"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        [&device[..], &late, &self.assumed, &self.defines].concat()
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
            constants: Vec::new(),
            type_parameters: Vec::new(),
            has_generic_pointers: false,
            indirect: Vec::new(),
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
                "defines" => {
                    for (name, value) in list(input, definition)? {
                        match value {
                            Value::Text(text) => options.defines.push((name, text)),
                            Value::Rust(expression) => options.constants.push((name, expression)),
                        }
                    }
                }
                "assume" => {
                    for (name, value) in list(input, definition)? {
                        match value {
                            Value::Text(text) => options.assumed.push((name, text)),
                            Value::Rust(expression) => {
                                let cause =
                                    "a macro cannot read a Rust constant; write its value here";
                                return Err(Error::new_spanned(expression, cause));
                            }
                        }
                    }
                }
                "generic_pointers" => options.has_generic_pointers = true,
                "indirect" => options.indirect.extend(list(input, Ident::parse_any)?),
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
                    let known = "`checked`, `include_dirs(..)`, `defines(..)`, `assume(..)`, `structs(..)`, `types(..)`, `generic_pointers`, `indirect(..)` or `language = ..`";
                    return Err(Error::new(
                        option.span(),
                        format!("unknown option `{option}`; expected {known}"),
                    ));
                }
            }
        }
        if let (Some(kernel), true) = (options.indirect.first(), options.is_checked) {
            return Err(Error::new(
                kernel.span(),
                "pointers to `Indirect` memory cannot be `checked`",
            ));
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

enum Value {
    Text(String),
    Rust(TokenStream),
}

/// `NAME`, `NAME = 4`, `NAME = float`, `NAME = "any text"`, `NAME = { RUST }`, or `"F(x)" = "text"`.
fn definition(input: ParseStream) -> Result<(String, Value)> {
    let name = match input.parse::<Option<LitStr>>()? {
        Some(text) => text.value(),
        None => Ident::parse_any(input)?.unraw().to_string(),
    };
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Ok((name, Value::Text("1".into())));
    }
    if input.peek(syn::token::Brace) {
        let expression;
        syn::braced!(expression in input);
        return Ok((name, Value::Rust(expression.parse()?)));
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
    let expected =
        "expected a number, a word, one line of OpenCL C in quotes, or a Rust constant in braces";
    let value = value.filter(|_| input.is_empty() || input.peek(Token![,]));
    Ok((name, Value::Text(value.ok_or(Error::new(span, expected))?)))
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
