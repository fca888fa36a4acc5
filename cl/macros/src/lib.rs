//! The macros of the `cl` crate. Use them through its `macros` feature, where they are documented.

mod device_struct;
mod kernels;

use proc_macro::TokenStream;

/// Implemented in the crate `cl-macros`.
#[proc_macro_attribute]
pub fn kernels(options: TokenStream, item: TokenStream) -> TokenStream {
    kernels::expand(options.into(), item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Implemented in the crate `cl-macros`.
#[proc_macro_derive(DeviceStruct)]
pub fn device_struct(item: TokenStream) -> TokenStream {
    syn::parse(item)
        .and_then(device_struct::expand)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
