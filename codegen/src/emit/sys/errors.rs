//! Emits the error codes and their explanations.

use proc_macro2::Literal;
use quote::quote;

use crate::emit::source::Module;
use crate::emit::tokens::{aliases, gate, ident, item_docs, prose};
use crate::model::{ErrorCode, Model};

pub fn emit(model: &Model) -> Module {
    let mut module = Module::new("The error codes and what they mean.");
    let value = |error: &ErrorCode| Literal::i128_unsuffixed(error.variant.value);
    let constants = model.errors.iter().map(|error| {
        let variant = &error.variant;
        let (name, c_name, value) = (ident(&variant.name), &variant.constant, value(error));
        let summary = error
            .explanation
            .as_deref()
            .map(|text| format!("`{c_name}`: {}\n", prose(text)));
        let docs = item_docs(
            &summary.unwrap_or_else(|| format!("`{c_name}`.")),
            &variant.origin,
        );
        let former = aliases(
            &variant.former,
            &variant.name,
            &variant.origin,
            |old| quote!(pub const #old: Self = Self::#name;),
        );
        quote!(#docs pub const #name: Self = Self(#value); #former)
    });
    let codes = model.errors.iter().map(|error| {
        let (value, name) = (value(error), &error.variant.constant);
        let text = error.explanation.as_deref().unwrap_or("");
        let gate = gate(&error.variant.origin);
        quote!(#gate (#value, #name, #text))
    });
    let by_command = model.errors.iter().flat_map(|error| {
        let value = value(error);
        error
            .by_command
            .iter()
            .map(move |(command, text)| quote!((#value, #command, #text)))
    });
    module.push(quote! {
        impl crate::ErrorCode { #(#constants)* }
        /// Each code, its name, and its explanation if that is not empty.
        pub(crate) static CODES: &[(i32, &str, &str)] = &[#(#codes),*];
        /// A code, a command, and what the one means from the other.
        pub(crate) static BY_COMMAND: &[(i32, &str, &str)] = &[#(#by_command),*];
    });
    module
}
