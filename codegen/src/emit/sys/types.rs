//! Emits typedefs, handles, structs, unions and vectors.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{dispatch, topic, with_types};
use crate::c::{Member, Param};
use crate::emit::source::{Module, Visibility};
use crate::emit::tokens::{
    aliases, docs, field_name, gate, ident, item_docs, named_type, rust_type, union_field_name,
};
use crate::model::{Model, Origin, TypeItem, TypeKind};

pub fn emit(model: &Model) -> Module {
    let mut root = Module::new("Every type.");
    for item in &model.types {
        let flat = Visibility::Flattened;
        let module = match item.kind {
            TypeKind::Vector { .. } => root.child("vectors", flat, || with_types("Vector types.")),
            TypeKind::Foreign(_) => {
                root.child("foreign", flat, || with_types("Types of other APIs."))
            }
            _ => topic(&mut root, "Types", &item.origin, flat),
        };
        let name = ident(&item.name);
        module.push(definition(item));
        module.push(aliases(
            &item.former,
            &item.name,
            &item.origin,
            |old| quote!(pub type #old = #name;),
        ));
    }
    root
}

fn definition(item: &TypeItem) -> TokenStream {
    let name = ident(&item.name);
    let opaque = |docs: TokenStream| {
        quote! {
            #docs
            #[repr(C)]
            pub struct #name {
                _opaque: core::marker::PhantomData<(*mut u8, core::marker::PhantomPinned)>,
                _empty: [u8; 0],
            }
        }
    };
    let describe = |summary: &str| item_docs(summary, &item.origin);
    let foreign = |summary: &str| {
        let (docs, gate, warning) = (
            docs(summary),
            gate(&item.origin),
            item.origin.warning.iter(),
        );
        quote!(#docs #(#[deprecated(note = #warning)])* #gate)
    };
    match &item.kind {
        TypeKind::Opaque => opaque(describe("A struct that is only ever pointed to.")),
        TypeKind::Dispatch(slots) => {
            dispatch::definition(&name, describe(dispatch::SUMMARY), slots)
        }
        TypeKind::Foreign(None) => opaque(foreign(
            "Another API's type. Cast a pointer to the real one.",
        )),
        TypeKind::Foreign(Some(ty)) => {
            let (docs, ty) = (foreign("Another API's type."), rust_type(ty));
            quote!(#docs pub type #name = #ty;)
        }
        TypeKind::Alias { ty, .. } => {
            let (docs, ty) = (describe(""), rust_type(ty));
            quote!(#docs pub type #name = #ty;)
        }
        TypeKind::Vector {
            element,
            lanes,
            bytes,
        } => {
            let docs = describe(&format!(
                "A vector of {lanes} `{element}`s, aligned to its size."
            ));
            let element = named_type(element);
            let (lanes, bytes) = (
                Literal::u8_unsuffixed(*lanes),
                Literal::u64_unsuffixed(*bytes),
            );
            quote! {
                #docs
                #[repr(C, align(#bytes))]
                #[derive(Clone, Copy, Debug, Default, PartialEq)]
                pub struct #name {
                    /// The elements.
                    pub s: [#element; #lanes],
                }
            }
        }
        TypeKind::Record {
            union,
            members,
            align,
        } => record(
            &item.name,
            &item.origin,
            describe(""),
            *union,
            members,
            *align,
        ),
    }
}

fn field(field: &Param) -> TokenStream {
    let docs = docs(&format!("`{field}`"));
    let (name, ty) = (ident(&field_name(&field.name)), rust_type(&field.ty));
    quote!(#docs pub #name: #ty)
}

fn record(
    c_name: &str,
    origin: &Origin,
    about: TokenStream,
    union: bool,
    members: &[Member],
    align: Option<u64>,
) -> TokenStream {
    let gate = gate(origin);
    let mut inner = Vec::new();
    let mut fields = Vec::new();
    for member in members {
        fields.push(match member {
            Member::Field(member) => field(member),
            Member::Union(choices) => {
                let name = union_field_name(inner.len());
                let ty = format!("{c_name}_{name}");
                let about = docs(&format!("An anonymous union in [`{c_name}`]."));
                let choices: Vec<_> = choices.iter().cloned().map(Member::Field).collect();
                inner.push(record(
                    &ty,
                    origin,
                    quote!(#about #gate),
                    true,
                    &choices,
                    None,
                ));
                let (docs, name, ty) = (docs(&format!("`{member}`")), ident(&name), ident(&ty));
                quote!(#docs pub #name: #ty)
            }
        });
    }
    let name = ident(c_name);
    let align = align.map(Literal::u64_unsuffixed).into_iter();
    let definition = match union {
        false => quote! {
            #[derive(Clone, Copy, Debug)]
            pub struct #name { #(#fields),* }
        },
        true => quote! {
            #[derive(Clone, Copy)]
            pub union #name { #(#fields),* }
            #gate
            impl core::fmt::Debug for #name {
                fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                    f.debug_struct(#c_name).finish_non_exhaustive()
                }
            }
        },
    };
    quote! {
        #about
        #[repr(C #(, align(#align))*)]
        #definition
        #gate
        impl Default for #name {
            #[inline]
            fn default() -> Self {
                /// SAFETY: the generator admits only numbers and nullable pointers as fields.
                unsafe { core::mem::zeroed() }
            }
        }
        #(#inner)*
    }
}
