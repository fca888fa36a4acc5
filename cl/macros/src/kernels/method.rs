//! The method that launches one kernel.

use cl_lang::signatures::Kernel;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Visibility;
use syn::ext::IdentExt;

use super::binding::Binding;
use super::names::Names;
use super::options::Options;

pub fn method(
    vis: &Visibility,
    method: Ident,
    index: usize,
    kernel: &Kernel,
    place: &str,
    bindings: &[Binding],
    options: &Options,
) -> TokenStream {
    let mut taken = Names::default();
    // In lower case, a parameter `N` is not mistaken for a pattern that matches a constant `N`.
    let names = Vec::from_iter(
        kernel
            .parameters
            .iter()
            .map(|parameter| taken.fresh(&parameter.name.to_lowercase())),
    );
    let (queue, range) = (taken.fresh("queue"), taken.fresh("range"));
    let types = bindings.iter().map(|binding| &binding.ty);
    let arguments =
        names
            .iter()
            .zip(bindings)
            .map(|(name, binding)| match binding.is_reinterpreted {
                true => quote!(::cl::Reinterpret(#name)),
                false => quote!(#name),
            });
    // Longer tuples are not `cl::Args`.
    let arguments = match bindings.len() {
        0..=32 => quote!((#(#arguments,)*)),
        _ => quote!(&*::cl::ArgList::new()#(.push(#arguments))*),
    };
    let (mut arguments, mut last) = (arguments, quote!());
    if options
        .indirect
        .iter()
        .any(|name| name.unraw() == kernel.name)
    {
        let indirect = taken.fresh("indirect");
        arguments = quote!(::cl::__macros::Chain(#arguments, #indirect));
        last = quote!(#indirect: impl ::cl::Args);
    }
    let declared = Vec::from_iter(
        kernel
            .parameters
            .iter()
            .map(|parameter| format!("\n    {}", parameter.text)),
    )
    .join(",");
    let about = format!(
        "Launches `{0}` of `{place}` over `{range}`.\n\n```c\nkernel void {0}({declared})\n```",
        kernel.name
    );
    let signature = quote! {
        fn #method(
            &self,
            #queue: &::cl::Queue,
            #range: impl ::core::convert::Into<::cl::NdRange>,
            #(#names: #types,)*
            #last
        ) -> ::cl::Result<()>
    };
    if options.is_checked {
        return quote! {
            #[doc = #about]
            #[doc = "\nIt is checked as in `cl::Kernel::run`."]
            #[track_caller]
            #vis #signature {
                self.0.kernel(#index)?.run(#queue, #range, #arguments)
            }
        };
    }
    quote! {
        #[doc = #about]
        #[doc = "\n# Safety\nThe kernel stays within its arguments' bounds and is free of races, as for `cl::Kernel::launch`."]
        #[track_caller]
        #vis unsafe #signature {
            unsafe { self.0.kernel(#index)?.launch(#queue, #range, #arguments) }
        }
    }
}
