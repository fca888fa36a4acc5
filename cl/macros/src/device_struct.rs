//! `#[derive(DeviceStruct)]`. Rules that need the fields' sizes are left to constant evaluation.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Error, Fields, LitInt, Result};

pub fn expand(input: DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let fields = match &input.data {
        Data::Struct(DataStruct {
            fields: Fields::Named(fields),
            ..
        }) if !fields.named.is_empty() => &fields.named,
        _ => {
            return Err(Error::new(
                ident.span(),
                "`DeviceStruct` needs a struct with named fields",
            ));
        }
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &input.generics,
            "OpenCL C has no generic structs",
        ));
    }
    let name = c_name(ident)?;
    let alignment = stated_alignment(&input)?;
    let mut members = Vec::new();
    for (field, ty) in fields
        .iter()
        .filter_map(|field| Some((field.ident.as_ref()?, &field.ty)))
    {
        let name = c_name(field)?;
        members.push(quote_spanned! {ty.span()=>
            ::cl::__macros::Member::new::<#ty>(#name, ::core::mem::offset_of!(#ident, #field))
        });
    }
    // `Pod` holds: the struct is `repr(C)`, `Member::new` takes only `Pod` types, and the crate
    // does not compile unless `problem` finds that they fill the struct.
    Ok(quote! {
        const _: () = {
            const LAYOUT: ::cl::__macros::Layout = ::cl::__macros::Layout {
                name: #name,
                size: ::core::mem::size_of::<#ident>(),
                stated_alignment: #alignment,
                members: &[#(#members),*],
            };
            if let ::core::option::Option::Some(problem) = LAYOUT.problem() {
                ::core::panic!("{}", problem.as_str());
            }
            unsafe impl ::cl::bytemuck::Zeroable for #ident {}
            unsafe impl ::cl::bytemuck::Pod for #ident {}
            impl ::cl::__macros::Field for #ident {
                const SHAPE: ::cl::__macros::Shape = ::cl::__macros::Shape::Struct(&LAYOUT);
            }
            impl ::cl::DeviceStruct for #ident {}
            impl ::cl::CType for #ident {
                const C_NAME: &'static str = #name;
                fn c_preamble() -> ::cl::__macros::String {
                    <Self as ::cl::DeviceStruct>::declaration()
                }
            }
        };
    })
}

fn c_name(ident: &Ident) -> Result<String> {
    let name = ident.unraw().to_string();
    if cl_lang::signatures::is_reserved(&name) {
        return Err(Error::new(
            ident.span(),
            format!("`{name}` is a reserved word in OpenCL C; choose another name"),
        ));
    }
    Ok(name)
}

/// The `N` of `#[repr(C, align(N))]`, or 1.
fn stated_alignment(input: &DeriveInput) -> Result<usize> {
    let (mut is_c, mut alignment) = (false, 1);
    for attribute in input
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("repr"))
    {
        attribute.parse_nested_meta(|meta| {
            if meta.path.is_ident("align") {
                let number;
                syn::parenthesized!(number in meta.input);
                alignment = alignment.max(number.parse::<LitInt>()?.base10_parse()?);
            } else if meta.path.is_ident("C") {
                is_c = true;
            } else {
                return Err(meta.error(
                    "`DeviceStruct` supports only `#[repr(C)]` and `#[repr(C, align(N))]`",
                ));
            }
            Ok(())
        })?;
    }
    if !is_c {
        return Err(Error::new(
            input.ident.span(),
            "add `#[repr(C)]`: without it Rust may reorder the fields",
        ));
    }
    Ok(alignment)
}
