//! The pieces that emitters share: names, numbers, types and doc comments as tokens.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::quote;

use crate::c::{Length, Primitive, Signature, Type};
use crate::model::{Origin, Value};
use crate::resolve::names;
pub use crate::resolve::names::{field_name, union_field_name};

/// A name that the resolver has made safe to use as it is.
pub fn ident(name: &str) -> Ident {
    Ident::new(name, Span::call_site())
}

/// An integer with no suffix, in hexadecimal if it is likely a code or a mask.
pub fn integer(value: i128) -> TokenStream {
    let text = Value::Int(value).to_string();
    text.parse().expect("an integer is a token")
}

/// The Rust spelling of the C type `name`. `c_void` and `c_char` must be in scope.
pub fn named_type(name: &str) -> Ident {
    ident(Primitive::named(name).map_or(name, |primitive| primitive.rust))
}

/// The Rust spelling of a C type. The root of `cl-sys`, `c_void` and `c_char` must be in scope.
pub fn rust_type(ty: &Type) -> TokenStream {
    match ty {
        Type::Named(name) | Type::Tag(name) => {
            let name = named_type(name);
            quote!(#name)
        }
        Type::Pointer { to, constant } => {
            let to = rust_type(to);
            if *constant {
                quote!(*const #to)
            } else {
                quote!(*mut #to)
            }
        }
        Type::Array(element, length) => {
            let element = rust_type(element);
            match length {
                Length::Number(length) => {
                    let length = Literal::u64_unsuffixed(*length);
                    quote!([#element; #length])
                }
                Length::Constant(name) => {
                    let name = ident(name);
                    quote!([#element; #name as usize])
                }
            }
        }
        Type::Callback(signature) => {
            let function = function_type(signature);
            quote!(Option<#function>)
        }
    }
}

/// The Rust names and types of a function's parameters.
pub fn parameters(signature: &Signature) -> (Vec<Ident>, Vec<TokenStream>) {
    let params = signature.params.iter().enumerate();
    params
        .map(|(index, param)| {
            (
                ident(&names::parameter_name(&param.name, index)),
                rust_type(&param.ty),
            )
        })
        .unzip()
}

/// `-> TYPE`, or nothing for `void`.
pub fn return_type(signature: &Signature) -> TokenStream {
    let result = rust_type(&signature.result);
    if signature.result.is_void() {
        quote!()
    } else {
        quote!(-> #result)
    }
}

/// The type of a pointer to a function that is never null.
pub fn function_type(signature: &Signature) -> TokenStream {
    let (names, types) = parameters(signature);
    let result = return_type(signature);
    quote!(unsafe extern "system" fn(#(#names: #types),*) #result)
}

/// A doc comment with a line for each line of `text`.
pub fn docs(text: &str) -> TokenStream {
    let lines = text.lines().map(|line| match line {
        "" => String::new(),
        _ => format!(" {line}"),
    });
    quote!(#(#[doc = #lines])*)
}

/// Our own prose, with nothing in it that rustdoc would take for a link, a tag or a code block.
pub fn prose(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut escaped = String::new();
    let mut in_code = false;
    for c in line.chars().filter(|c| !c.is_control()) {
        in_code ^= c == '`';
        if !in_code && "[]<>".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// One line on where an item comes from, whether it is deprecated and where to read about it.
fn origin_text(origin: &Origin) -> String {
    let core = origin.core.map(|version| format!("OpenCL {version}"));
    let extensions = origin.extensions.iter().map(|name| format!("`{name}`"));
    let providers: Vec<_> = core.into_iter().chain(extensions).collect();
    let mut text = match providers.is_empty() {
        true => "No version or extension requires it".to_owned(),
        false => format!("From {}", providers.join(" or ")),
    };
    if origin.experimental {
        text += ", which is experimental and may change";
    }
    if let Some(version) = origin.deprecated {
        text += &format!("; deprecated by OpenCL {version}");
    }
    match &origin.link {
        Some(link) => format!("{text}. [Reference]({link})"),
        None => text + ".",
    }
}

/// An item's documentation: its meaning, `summary` if there is one, and then its origin.
pub fn item_text(summary: &str, origin: &Origin) -> String {
    let meaning = origin.meaning.iter().map(|text| prose(text) + "\n");
    let beta = "It needs the cargo feature `beta`, and any release may change or remove it.";
    let lines = (meaning.chain([summary.to_owned(), origin_text(origin)]))
        .chain(origin.remarks.iter().cloned())
        .chain(origin.beta.then(|| beta.to_owned()));
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    lines.join("\n")
}

/// [`item_text`] as a doc comment, and the attributes that say who may use the item.
pub fn item_docs(summary: &str, origin: &Origin) -> TokenStream {
    let (docs, gate) = (docs(&item_text(summary, origin)), gate(origin));
    let warning = origin.warning.iter();
    quote!(#docs #(#[deprecated(note = #warning)])* #gate)
}

/// The condition under which an item exists, for it and for all that names it.
pub fn gate(origin: &Origin) -> Option<TokenStream> {
    origin.beta.then(|| quote!(#[cfg(feature = "beta")]))
}

/// What `alias` makes of each earlier name of `current`, documented and marked as deprecated.
pub fn aliases(
    former: &[String],
    current: &str,
    origin: &Origin,
    alias: impl Fn(Ident) -> TokenStream,
) -> TokenStream {
    let docs = docs(&format!("An earlier name of `{current}`."));
    let (note, gate) = (format!("renamed to `{current}`"), gate(origin));
    let items = former.iter().map(|name| alias(ident(name)));
    quote!(#(#docs #[deprecated(note = #note)] #gate #items)*)
}
