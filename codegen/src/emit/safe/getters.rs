//! Emits a method for each query, and one that takes any of them.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use super::code;
use crate::emit::source::Module;
use crate::emit::tokens::{aliases, docs, ident, item_docs};
use crate::model::{Family, Getter, Getters, Query, Takes};

pub fn emit(family: &Family, getters: &Getters) -> Module {
    let mut module = Module::new(format!("The getters for `{}`.", family.command));
    let name = ident(&family.name);
    if family.origin.beta {
        module.attributes(quote!(#![cfg(feature = "beta")]));
    }
    module.push(quote! {
        use core::borrow::Borrow;
        use cl_sys::info::#name;
        use crate::error::{Res, Result};
        use crate::info::Value;
        use crate::query::{Question, get, get_bytes, get_value, read};
    });
    let pairs = || family.queries.iter().zip(&getters.methods);
    let mut methods = untyped(family, getters);
    methods.extend(pairs().map(|(query, getter)| typed(family, getters.takes, query, getter)));
    for target in &getters.targets {
        let target = code(target);
        module.push(quote!(#target { #methods }));
    }
    let mut readers = BTreeMap::<_, Vec<_>>::new();
    for (query, getter) in pairs() {
        if let Some(reading) = getter
            .reading
            .as_ref()
            .filter(|reading| reading.lossless != "bytes")
        {
            readers
                .entry((&reading.lossless, query.variant.origin.beta))
                .or_default()
                .push(ident(&query.variant.name));
        }
    }
    let arms = readers.iter().map(|((reader, beta), variants)| {
        let (reader, gate) = (code(reader), beta.then(|| quote!(#[cfg(feature = "beta")])));
        quote!(#gate #(#name::#variants)|* => read::untyped(question, read::#reader),)
    });
    module.push(quote! {
        #[inline]
        fn read_any(question: &dyn Question, query: #name) -> Res<Value> {
            match query {
                #(#arms)*
                _ => read::untyped(question, read::bytes),
            }
        }
    });
    module
}

/// The parameters before the query, and the `Extra` made from them and from `input`.
fn extra(takes: Takes, input: TokenStream) -> (TokenStream, TokenStream) {
    match takes {
        Takes::Nothing => (quote!(), quote!(())),
        Takes::Device => (quote!(, device: &crate::Device), quote!(device)),
        Takes::Index => (quote!(, index: u32), quote!(index)),
        Takes::DeviceAndInput => (quote!(, device: &crate::Device), quote!((device, #input))),
    }
}

fn untyped(family: &Family, getters: &Getters) -> TokenStream {
    let (name, method, command) = (
        ident(&family.name),
        ident(&getters.untyped),
        &family.command,
    );
    let (params, extra) = extra(getters.takes, quote!(input));
    let has_input = getters.takes == Takes::DeviceAndInput;
    let input = has_input.then(|| quote!(, input: &[usize]));
    let mut about = format!("Answers any [`{name}`] query with a value that can be printed.");
    if has_input {
        about += "\n\n`input` is empty unless the query's own getter takes one.";
    }
    let by_number = ident(&getters.by_number);
    let number_docs = docs(&format!(
        "Asks `{command}` for any `param_name`, also one that [`{name}`] lacks, and gives the bytes\n\
         of the answer in the host's byte order. A handle among them is only an address."
    ));
    let docs = docs(&about);
    let pairs = family.queries.iter().zip(&getters.methods);
    let by_hand = pairs
        .filter(|(_, getter)| getter.reading.is_none())
        .map(|(query, getter)| {
            let (variant, getter) = (ident(&query.variant.name), ident(&getter.name));
            quote!(if query == #name::#variant { return crate::query::by_hand(self.#getter()); })
        });
    quote! {
        #docs
        #[doc(alias = #command)]
        #[track_caller]
        pub fn #method(&self #params, query: impl Borrow<#name> #input) -> Result<Value> {
            let query = *query.borrow();
            #(#by_hand)*
            get_value(self, #extra, query, read_any)
        }
        #number_docs
        #[track_caller]
        pub fn #by_number(&self #params, query: u32 #input) -> Result<Vec<u8>> {
            get_bytes::<_, #name>(self, #extra, query)
        }
    }
}

fn typed(family: &Family, takes: Takes, query: &Query, getter: &Getter) -> TokenStream {
    let Some(reading) = &getter.reading else {
        return TokenStream::new();
    };
    let (param, input) = match query
        .input
        .as_ref()
        .filter(|_| takes == Takes::DeviceAndInput)
    {
        None => (quote!(), quote!(&[][..])),
        Some(input) if input.list => (quote!(, input: &[usize]), quote!(input)),
        Some(_) => (quote!(, input: usize), quote!(&[input][..])),
    };
    let (params, extra) = extra(takes, input);
    let constant = &query.variant.constant;
    let summary = match query.answer {
        Some(_) => format!("Queries `{constant}`."),
        None => format!("Queries `{constant}`, whose type is not known."),
    };
    let docs = item_docs(&summary, &query.variant.origin);
    let (family, variant) = (ident(&family.name), ident(&query.variant.name));
    let ty = code(&reading.ty);
    // The return type says what a generic reader reads.
    let reader = ident(reading.reader.split("::").next().unwrap_or(&reading.reader));
    let define = |name| {
        quote! {
            #[inline]
            #[track_caller]
            pub fn #name(&self #params #param) -> Result<#ty> {
                get(self, #extra, #family::#variant, read::#reader)
            }
        }
    };
    let (current, former) = (
        define(ident(&getter.name)),
        aliases(&getter.former, &getter.name, &query.variant.origin, define),
    );
    quote!(#docs #[doc(alias = #constant)] #current #former)
}
