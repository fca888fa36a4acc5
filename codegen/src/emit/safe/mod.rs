//! Lays out `cl/src/generated`.

mod getters;
mod records;
mod sets;

use proc_macro2::TokenStream;
use quote::quote;

use super::source::{Module, Visibility};
use crate::model::Model;

pub fn emit(model: &Model) -> Module {
    let mut root = Module::new("Everything that comes from the registry.");
    root.attributes(quote!(#![cfg_attr(rustfmt, rustfmt::skip)] #![allow(deprecated)]));
    root.child("enums", Visibility::Public, || sets::enums(model));
    root.child("flags", Visibility::Public, || sets::flags(model));
    root.child("records", Visibility::Crate, || records::emit(model));
    for getters in model
        .getters
        .iter()
        .filter(|getters| !getters.targets.is_empty())
    {
        let family = &model.families[getters.family];
        let module = root.child(&family.module(), Visibility::Private, || {
            getters::emit(family, getters)
        });
        if let Some(feature) = &getters.feature {
            module.attributes(quote!(#![cfg(feature = #feature)]));
        }
    }
    root
}

/// Rust text that the resolver built from checked names and from our own rows.
fn code(text: &str) -> TokenStream {
    text.parse().expect("the resolver has checked this text")
}
