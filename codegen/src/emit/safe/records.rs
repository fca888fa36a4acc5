//! Emits the structs that queries return, and how each is read from its C form.

use quote::quote;

use super::code;
use crate::emit::source::Module;
use crate::emit::tokens::{aliases, docs, field_name, gate, ident, item_docs};
use crate::model::{Model, Record};

pub fn emit(model: &Model) -> Module {
    let mut module = Module::new("The structs that queries return.");
    module.attributes(quote!(#![allow(non_snake_case, unused_imports)]));
    module.push(quote! {
        use crate::error::Res;
        use crate::info::Value;
        use crate::query::element::{Element, IntoValue, Kind, field};
    });
    for Record {
        name: rust_name,
        former,
        c_name,
        origin,
        fields,
    } in &model.records
    {
        let (name, raw) = (ident(rust_name), ident(c_name));
        let about = item_docs(&format!("The content of a `{c_name}`."), origin);
        let gate = gate(origin);
        let keys = fields.iter().map(|(field, _)| &field.name);
        let names: Vec<_> = keys.clone().map(|name| ident(&field_name(name))).collect();
        let field_docs = fields.iter().map(|(field, _)| docs(&format!("`{field}`")));
        let types: Vec<_> = fields.iter().map(|(_, ty)| code(ty)).collect();
        module.push(aliases(
            former,
            rust_name,
            origin,
            |old| quote!(pub type #old = #name;),
        ));
        module.push(quote! {
            #about
            #[doc(alias = #c_name)]
            #[derive(Clone, Debug, PartialEq)]
            #[non_exhaustive]
            pub struct #name { #(#field_docs pub #names: #types),* }
            #gate
            impl Element for #name {
                const SIZE: usize = size_of::<cl_sys::#raw>();
                const KIND: Kind = Kind::of_struct(#c_name, &[#(<#types>::KIND),*]);
                #[inline]
                unsafe fn decode(bytes: &[u8]) -> Res<Self> {
                    type Raw = cl_sys::#raw;
                    /// SAFETY: the caller vouches for the struct, and so for each field.
                    unsafe { Ok(Self { #(#names: field!(bytes, Raw, #names)?),* }) }
                }
            }
            #gate
            impl IntoValue for #name {
                #[inline]
                fn into_value(self) -> Value {
                    Value::Record(Vec::from([#((#keys, self.#names.into_value())),*]))
                }
            }
        });
    }
    module
}
