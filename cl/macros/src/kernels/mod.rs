//! `#[kernels(..)]`: turns a unit struct into a program with a method for each kernel.

mod binding;
#[cfg(feature = "checked")]
mod checked;
mod files;
mod method;
mod names;
mod options;
mod twins;

use std::path::PathBuf;

use cl_lang::signatures::{self, Kernel, Parameter};
use cl_lang::source::Unit;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataStruct, DeriveInput, Error, Fields, Result, parse_quote};

use binding::{Binder, Binding};
use method::method;
use names::Names;
use options::Options;
use twins::Twins;

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut options: Options = syn::parse2(options)?;
    let DeriveInput {
        attrs,
        vis,
        ident,
        mut generics,
        data,
    } = syn::parse2(item)?;
    if !matches!(
        data,
        Data::Struct(DataStruct {
            fields: Fields::Unit,
            ..
        })
    ) {
        return Err(Error::new(
            ident.span(),
            format!("`kernels` goes on a unit struct: `struct {ident};`"),
        ));
    }
    options.add_generics(&generics)?;
    let refuse = |message| Error::new(options.path.span(), message);
    let root = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let root = std::path::absolute(root.join(".")).map_err(|error| refuse(error.to_string()))?;
    let unit = files::assemble(&root, &options).map_err(refuse)?;
    let kernels = signatures::read(&unit.map, &options.macros())
        .map_err(|problem| refuse(files::describe(&unit, &options, &problem)))?;
    if kernels.is_empty() {
        return Err(refuse(format!(
            "`{}` defines no kernel; if its kernels depend on a macro, give that in `defines(..)` or `assume(..)`",
            unit.files[0].0
        )));
    }

    if let Some(name) = (options.indirect.iter())
        .find(|name| kernels.iter().all(|kernel| name.unraw() != kernel.name))
    {
        return Err(Error::new(name.span(), format!("`{name}` names no kernel")));
    }
    #[cfg(feature = "checked")]
    let writes = checked::writes(&unit, &options, &kernels);
    #[cfg(not(feature = "checked"))]
    let writes = vec![None::<Vec<bool>>; kernels.len()];

    let mut binder = Binder::new(&options, Twins::new(&vis, &ident));
    let mut names = Names::method_names(&kernels);
    let (mut methods, mut readings, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for (index, kernel) in kernels.iter().enumerate() {
        let mut bindings = Vec::new();
        for (position, parameter) in kernel.parameters.iter().enumerate() {
            let may_write = writes[index]
                .as_ref()
                .and_then(|writes| writes.get(position))
                != Some(&false);
            match binder.bind(kernel, parameter, may_write) {
                Ok(binding) => bindings.push(binding),
                Err(problem) => problems.push(refuse(files::describe(&unit, &options, &problem))),
            }
        }
        let place = kernel.at.place(&unit.map);
        methods.push(method(
            &vis,
            names.of_kernel(&kernel.name),
            index,
            kernel,
            &place,
            &bindings,
            &options,
        ));
        readings.push(reading(kernel, &place, &bindings));
    }
    #[cfg(feature = "checked")]
    if options.is_checked {
        problems.extend(checked::refusals(&unit, &options, &kernels).map(refuse));
    }
    if !problems.is_empty() {
        return Ok(problems
            .into_iter()
            .map(Error::into_compile_error)
            .collect());
    }
    let source = source(&options, &unit, binder.finish()?, &readings);
    // Naming the files to the compiler is what makes cargo rebuild when one of them changes.
    let paths = (unit.files.iter()).map(|(name, _)| root.join(name).to_string_lossy().into_owned());
    let about_new = format!(
        "Builds the embedded `{}` for every device of `context`.",
        unit.files[0].0
    );

    let (types, twins) = (&options.type_parameters, &binder.twins.items);
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::cl::CType));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let type_values = types
        .iter()
        .map(|ty| (ty.unraw().to_string(), quote!(<#ty as ::cl::CType>::C_NAME)));
    let late = (type_values.chain(options.constants.iter().cloned()))
        .map(|(name, value)| quote!((#name, &(#value))));
    let shown = ident.unraw().to_string();

    Ok(quote! {
        #(#attrs)*
        #[derive(::core::clone::Clone)]
        #vis struct #ident #generics (::cl::__macros::Kernels, ::core::marker::PhantomData<fn() -> (#(#types,)*)>) #bounds;

        impl #parameters ::core::fmt::Debug for #ident #arguments #bounds {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_tuple(#shown).field(&self.0).finish()
            }
        }

        #(#twins)*

        #(const _: &[u8] = ::core::include_bytes!(#paths);)*

        #[allow(dead_code, non_snake_case, clippy::too_many_arguments, clippy::wrong_self_convention, clippy::should_implement_trait)]
        impl #parameters #ident #arguments #bounds {
            #[doc = #about_new]
            ///
            /// It fails if the driver sees any kernel's parameters otherwise than its method does.
            #[track_caller]
            #vis fn new(context: &::cl::Context) -> ::cl::Result<Self> {
                Self::from_builder(::cl::Program::builder(context))
            }

            /// Like [`new`](Self::new), with the flags, macros, devices and cache of `builder`.
            #[track_caller]
            #vis fn from_builder(builder: ::cl::ProgramBuilder) -> ::cl::Result<Self> {
                ::cl::__macros::Kernels::build(builder, &const { #source }, &[#(#late),*])
                    .map(|kernels| Self(kernels, ::core::marker::PhantomData))
            }

            /// The program, for its log and for untyped access to its kernels.
            #vis fn program(&self) -> &::cl::Program {
                self.0.program()
            }

            #(#methods)*
        }
    })
}

/// A `cl::__macros::Source`.
fn source(
    options: &Options,
    unit: &Unit,
    claims: &[TokenStream],
    readings: &[TokenStream],
) -> TokenStream {
    let Options {
        include_dirs,
        structs,
        type_parameters,
        assumed,
        ..
    } = options;
    let (names, texts): (Vec<_>, Vec<_>) = unit.files.iter().cloned().unzip();
    let defines = options
        .defines
        .iter()
        .map(|(name, value)| quote!((#name, #value)));
    let assumed = assumed.iter().map(|(name, _)| name);
    let language = match &options.language {
        Some((variant, _)) => quote!(Some(::cl::Language::#variant)),
        None => quote!(None),
    };
    quote! {
        ::cl::__macros::Source {
            files: &[#((#names, #texts)),*],
            include_dirs: &[#(#include_dirs),*],
            defines: &[#(#defines),*],
            language: ::core::option::Option::#language,
            assumed: &[#(#assumed),*],
            preambles: &[#(<#structs as ::cl::DeviceStruct>::declaration,)* #(<#type_parameters as ::cl::CType>::c_preamble),*],
            claims: &[#(#claims),*],
            kernels: &[#(#readings),*],
        }
    }
}

/// A `cl::__macros::KernelReading`.
fn reading(kernel: &Kernel, place: &str, bindings: &[Binding]) -> TokenStream {
    let name = &kernel.name;
    let parameters = kernel
        .parameters
        .iter()
        .zip(bindings)
        .map(|(parameter, binding)| {
            let (
                Parameter { name, text, .. },
                Binding {
                    passing,
                    type_names,
                    ..
                },
            ) = (parameter, binding);
            quote! {
                ::cl::__macros::ParameterReading {
                    name: #name,
                    text: #text,
                    passing: ::cl::__macros::Passing::#passing,
                    type_names: &[#(#type_names),*],
                }
            }
        });
    quote!(::cl::__macros::KernelReading { name: #name, place: #place, parameters: &[#(#parameters),*] })
}
