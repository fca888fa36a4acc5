//! The Rust twins of structs that are declared in OpenCL C.

use std::collections::HashMap;

use cl_lang::signatures::{Field, Kind, Record, Type};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;
use syn::Visibility;

use super::binding::{Binder, number, untagged};
use super::names::Names;

pub struct Twins {
    vis: Visibility,
    /// By the address of the record.
    known: HashMap<*const Record, Ident>,
    taken: Names,
    pub items: Vec<TokenStream>,
}

impl Twins {
    /// They stand beside the struct `owner`, and are as visible.
    pub fn new(vis: &Visibility, owner: &Ident) -> Self {
        let mut taken = Names::default();
        taken.fresh(&owner.to_string());
        Self {
            vis: vis.clone(),
            known: HashMap::new(),
            taken,
            items: Vec::new(),
        }
    }
}

/// How C reaches a record: as the type `root` itself, or by a `path` inside that, which ends in a dot.
struct Place {
    root: String,
    path: String,
    offset: usize,
}

impl Binder {
    /// The twin of the record that `ty` is. One without a name of its own is refused.
    pub fn twin(&mut self, ty: &Type, record: &Record) -> Result<TokenStream, String> {
        let typedef = ty.names.iter().rfind(|name| !name.contains(' '));
        let name = typedef.or(ty.names.first()).ok_or("it has no name")?;
        let place = Place {
            root: name.clone(),
            path: String::new(),
            offset: 0,
        };
        let twin = self.declare(untagged(name), record, &place)?;
        self.claim_size(&ty.names[0], &twin);
        Ok(twin)
    }

    fn declare(
        &mut self,
        c_name: &str,
        record: &Record,
        place: &Place,
    ) -> Result<TokenStream, String> {
        if let Some(known) = self.twins.known.get(&(record as *const Record)) {
            return Ok(quote!(#known));
        }
        let ident = self.twins.taken.fresh(c_name);
        self.twins.known.insert(record, ident.clone());

        let (mut taken, mut names, mut members, mut end) =
            (Names::default(), Vec::new(), Vec::new(), 0);
        // What is compared and printed of each field.
        let mut values = Vec::new();
        let mut pad =
            |taken: &mut Names, members: &mut Vec<TokenStream>, start: usize, size: usize| {
                if start > end {
                    let (name, length) = (
                        taken.fresh(&format!("_padding{end}")),
                        Literal::usize_unsuffixed(start - end),
                    );
                    members.push(quote!(#[doc(hidden)] pub #name: [u8; #length]));
                }
                end = start + size;
            };
        if record.is_union {
            let (name, size) = (taken.fresh("bytes"), record.size);
            members.push(quote!(pub #name: [u8; #size]));
            values.push([quote!(self.#name), quote!(other.#name)]);
            names.push(name);
        } else {
            for field in &record.fields {
                pad(&mut taken, &mut members, field.offset, field.size);
                let name = taken.fresh(if field.name.is_empty() {
                    "unnamed"
                } else {
                    &field.name
                });
                let (ty, is_stated) = self.field(field, &format!("{c_name}_{name}"), place)?;
                members.push(quote!(pub #name: #ty));
                values.push([quote!(self), quote!(other)].map(|side| match is_stated {
                    true => quote!(::cl::bytemuck::bytes_of(&#side.#name)),
                    false => quote!(#side.#name),
                }));
                names.push(name);
            }
            pad(&mut taken, &mut members, record.size, 0);
        }

        let (own, others): (Vec<_>, Vec<_>) =
            values.into_iter().map(|[own, other]| (own, other)).unzip();
        let (vis, alignment) = (&self.twins.vis, Literal::usize_unsuffixed(record.alignment));
        let about = format!(
            "OpenCL C's `{c_name}`. End a literal with `..Default::default()`, which fills in any padding."
        );
        self.twins.items.push(quote! {
            #[doc = #about]
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::cl::DeviceStruct)]
            #[repr(C, align(#alignment))]
            #[allow(non_camel_case_types, non_snake_case, missing_docs, dead_code, clippy::upper_case_acronyms)]
            #vis struct #ident { #(#members),* }

            impl ::core::default::Default for #ident {
                fn default() -> Self {
                    ::cl::bytemuck::Zeroable::zeroed()
                }
            }
            impl ::core::cmp::PartialEq for #ident {
                fn eq(&self, other: &Self) -> bool {
                    #(#own == #others)&&*
                }
            }
            impl ::core::fmt::Debug for #ident {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.debug_struct(#c_name)#(.field(::core::stringify!(#names), &#own))*.finish()
                }
            }
        });
        Ok(quote!(#ident))
    }

    /// A field's Rust type, and whether the user stated it. The device is asked to confirm its place, its size and its kind of number.
    fn field(
        &mut self,
        field: &Field,
        spare_name: &str,
        place: &Place,
    ) -> Result<(TokenStream, bool), String> {
        let (root, path) = (&place.root, format!("{}{}", place.path, field.name));
        let (offset, size) = (place.offset + field.offset, field.size);
        let (mut element, mut lengths) = (&field.ty, Vec::new());
        while let Kind::Array(inner, Some(length)) = &element.kind {
            lengths.push(*length);
            element = inner;
        }
        let first = format!("{path}{}", "[0]".repeat(lengths.len()));
        let (mut built_in, mut is_stated) = ("", false);
        let rust = match &element.kind {
            Kind::Number(scalar, lanes) => {
                built_in = element.names.last().map_or("", String::as_str);
                number(*scalar, *lanes)
            }
            Kind::Enum => quote!(i32),
            Kind::Record(definition) => match (self.stated_for(element), definition.get()) {
                (Some(stated), _) => {
                    is_stated = true;
                    stated
                }
                (None, Some(Ok(record))) if element.names.is_empty() => {
                    let path = if field.name.is_empty() {
                        path.clone()
                    } else {
                        format!("{first}.")
                    };
                    self.declare(
                        spare_name,
                        record,
                        &Place {
                            root: root.clone(),
                            path,
                            offset,
                        },
                    )?
                }
                (None, Some(Ok(record))) => self.twin(element, record)?,
                (None, _) => return Err(format!("its member `{path}` cannot be read")),
            },
            _ if size == lengths.iter().product::<usize>() => quote!(u8),
            _ => quote!(u64),
        };
        if !field.name.is_empty() {
            let claim = quote!(Field { record: #root, path: #path, offset: #offset, size: #size, first: #first, number: #built_in });
            self.claim(&format!("{root}.{path}"), claim);
        }
        let rust = lengths.iter().rfold(rust, |rust, length| {
            let length = Literal::usize_unsuffixed(*length);
            quote!([#rust; #length])
        });
        Ok((rust, is_stated))
    }
}
