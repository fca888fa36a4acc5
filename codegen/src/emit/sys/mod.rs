//! Lays out `cl-sys/src/generated`.

mod commands;
mod constants;
mod dispatch;
mod errors;
mod info;
mod types;

use proc_macro2::Literal;
use quote::quote;

use super::source::{Module, Visibility};
use super::tokens::gate;
use crate::model::{Model, Origin};
use crate::resolve::names::{VENDOR_MODULE, vendor};

pub fn emit(model: &Model) -> Module {
    let mut root = Module::new("Everything that comes from the registry.");
    root.attributes(quote! {
        #![cfg_attr(rustfmt, rustfmt::skip)]
        #![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, unused_imports)]
        #![allow(deprecated)]
        #![allow(clippy::approx_constant, clippy::excessive_precision, clippy::missing_safety_doc)]
        #![allow(clippy::missing_transmute_annotations, clippy::too_many_arguments)]
        #![allow(clippy::type_complexity, clippy::upper_case_acronyms)]
    });
    root.child("types", Visibility::Crate, || types::emit(model));
    root.child("constants", Visibility::Crate, || constants::emit(model));
    root.child("commands", Visibility::Crate, || commands::emit(model));
    root.child("pfn", Visibility::Public, || commands::pointers(model));
    root.child("errors", Visibility::Crate, || errors::emit(model));
    root.child("info", Visibility::Crate, || info::emit(model));
    root.child("extensions", Visibility::Crate, || extensions(model));
    root
}

/// A module that can name every type of the registry.
fn with_types(summary: impl Into<String>) -> Module {
    let mut module = Module::new(summary);
    module.push(quote! {
        use core::ffi::{c_char, c_void};
        use crate::generated::types::*;
    });
    module
}

/// The child of `parent` for items from `origin`: the core has one, and so has each vendor.
fn topic<'a>(
    parent: &'a mut Module,
    what: &str,
    origin: &Origin,
    visibility: Visibility,
) -> &'a mut Module {
    let (name, summary) = match (origin.core, origin.extensions.first()) {
        (Some(_), _) => ("opencl".to_owned(), format!("{what} of core OpenCL.")),
        (None, Some(extension)) => {
            let vendor: String = vendor(extension).chars().take(32).collect();
            (
                format!("{VENDOR_MODULE}{vendor}"),
                format!("{what} of the `cl_{vendor}` extensions."),
            )
        }
        (None, None) => (
            "other".to_owned(),
            format!("{what} that no version or extension requires."),
        ),
    };
    parent.child(&name, visibility, || with_types(summary))
}

fn extensions(model: &Model) -> Module {
    let mut module = Module::new("The revision of each extension.");
    let rows = model.extensions.iter().filter_map(|extension| {
        let name = &extension.name;
        let revision = extension.revision?.map(Literal::u32_unsuffixed);
        let gate = gate(&extension.origin);
        Some(quote!(#gate (#name, (#(#revision),*))))
    });
    module.push(quote! {
        /// Sorted by name.
        pub(crate) static REVISIONS: &[(&str, (u32, u32, u32))] = &[#(#rows),*];
    });
    module
}
