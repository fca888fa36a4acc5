//! Emits an enum for each family of queries.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::emit::source::{Module, Visibility};
use crate::emit::tokens::{aliases, gate, ident, integer, item_docs};
use crate::model::{Family, Model, Query};

pub fn emit(model: &Model) -> Module {
    let mut root = Module::new("Every family of queries.");
    for family in &model.families {
        let create = || Module::new(format!("The queries of `{}`.", family.command));
        root.child(&family.module(), Visibility::Flattened, create)
            .push(definition(family));
    }
    root
}

fn definition(family: &Family) -> TokenStream {
    let Family {
        c_name,
        command,
        queries,
        ..
    } = family;
    let name = ident(&family.name);
    let docs = item_docs(&format!("What `{command}` can be asked."), &family.origin);
    let names: Vec<_> = queries
        .iter()
        .map(|query| ident(&query.variant.name))
        .collect();
    let variant_docs = queries.iter().map(
        |Query {
             variant, answer, ..
         }| {
            let summary = match answer {
                Some(answer) => format!("`{}`, a `{}`.", variant.constant, answer.c_type()),
                None => format!("`{}`, of unknown type.", variant.constant),
            };
            item_docs(&summary, &variant.origin)
        },
    );
    let former_variants = queries
        .iter()
        .zip(&names)
        .map(|(Query { variant, .. }, name)| {
            aliases(
                &variant.former,
                &variant.name,
                &variant.origin,
                |old| quote!(pub const #old: Self = Self::#name;),
            )
        });
    let former = aliases(
        &family.former,
        &family.name,
        &family.origin,
        |old| quote!(pub type #old = #name;),
    );
    let rows = queries.iter().map(row);
    let gates: Vec<_> = queries.iter().map(|it| gate(&it.variant.origin)).collect();
    let gate = gate(&family.origin);
    quote! {
        use crate::info::{Row, family, row};
        #docs
        #[doc(alias = #c_name)]
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum #name { #(#variant_docs #names),* }
        #former
        #gate
        impl #name {
            /// Every query, in order of value. Some have two names, and both are here.
            pub const ALL: &'static [Self] = &[#(#gates Self::#names),*];
            #(#former_variants)*
        }
        #gate
        family!(#name, #command, ROWS);
        #gate
        static ROWS: &[Row] = &[#(#gates #rows),*];
    }
}

fn row(
    Query {
        variant, answer, ..
    }: &Query,
) -> TokenStream {
    let (name, value) = (&variant.constant, integer(variant.value));
    let c_type = answer
        .as_ref()
        .map(|answer| answer.c_type())
        .unwrap_or_default();
    let since = variant
        .origin
        .core
        .map_or([0, 0], |version| [version.0, version.1]);
    let since = since.map(Literal::u32_unsuffixed);
    let extensions = &variant.origin.extensions;
    quote!(row(#name, #value, #c_type, (#(#since),*), &[#(#extensions),*]))
}
