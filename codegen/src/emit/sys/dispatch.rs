//! Emits the table of functions that a driver or a layer gives the loader.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use crate::emit::tokens::{docs, ident};

pub const SUMMARY: &str = "The table of functions that a driver or a layer gives the loader.\n\n\
    New versions of OpenCL add slots at its end, so start from [`EMPTY`](Self::EMPTY). Another\n\
    library's table may be shorter than this one: take it with [`read`](Self::read), and make no\n\
    reference to it. A driver for version 2 of `cl_khr_icd` writes `CL_ICD2_TAG_KHR` over the slots\n\
    `clGetPlatformIDs` and `clUnloadCompiler`, which must then not be called.\n";

pub fn definition(name: &Ident, about: TokenStream, slots: &[String]) -> TokenStream {
    let entries = Literal::usize_unsuffixed(slots.len());
    let slot_docs = (0..slots.len()).map(|slot| docs(&format!("Slot {slot}.")));
    let slots: Vec<_> = slots.iter().map(|slot| ident(slot)).collect();
    quote! {
        #about
        #[repr(C)]
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub struct #name { #(#slot_docs pub #slots: Option<crate::generated::pfn::#slots>),* }
        impl #name {
            /// The number of slots, which is a layer's `num_entries`.
            pub const ENTRIES: u32 = #entries;
            /// A table with no function in it.
            pub const EMPTY: Self = Self { #(#slots: None),* };
            /// Copies a table of `entries` slots. Those that it lacks are `None`.
            ///
            /// # Safety
            /// `table` is readable for `entries` pointers.
            pub unsafe fn read(table: *const Self, entries: u32) -> Self {
                let mut copy = Self::EMPTY;
                let slots = entries.min(Self::ENTRIES) as usize;
                let to = (&raw mut copy).cast::<*const c_void>();
                /// SAFETY: both have that many slots, and any pointer is a valid `Option` of one.
                unsafe { to.copy_from_nonoverlapping(table.cast(), slots) };
                copy
            }
        }
    }
}
