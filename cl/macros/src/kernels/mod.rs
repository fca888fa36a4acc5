//! `#[kernels(..)]`: turns a unit struct into a program with a method for each kernel.

mod binding;
#[cfg(feature = "checked")]
mod checked;
mod files;
mod options;

use std::collections::HashSet;
use std::path::PathBuf;

use cl_lang::signatures::{self, Kernel, Parameter};
use cl_lang::source::Unit;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Data, DataStruct, DeriveInput, Error, Fields, Result, Visibility};

use binding::{Binder, Binding};
use options::Options;

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let options: Options = syn::parse2(options)?;
    let DeriveInput {
        attrs,
        vis,
        ident,
        generics,
        data,
    } = syn::parse2(item)?;
    if !matches!(
        data,
        Data::Struct(DataStruct {
            fields: Fields::Unit,
            ..
        })
    ) || !generics.params.is_empty()
    {
        return Err(Error::new(
            ident.span(),
            format!("`kernels` goes on a unit struct: `struct {ident};`"),
        ));
    }
    let refuse = |message| Error::new(options.path.span(), message);
    let root = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let root = std::path::absolute(root.join(".")).map_err(|error| refuse(error.to_string()))?;
    let unit = files::assemble(&root, &options).map_err(refuse)?;
    let kernels = signatures::read(&unit.map, &options.macros())
        .map_err(|problem| refuse(files::describe(&unit, &problem)))?;
    if kernels.is_empty() {
        return Err(refuse(format!(
            "`{}` defines no kernel; if its kernels depend on a macro, give that in `defines(..)` or `assume(..)`",
            unit.files[0].0
        )));
    }

    let mut binder = Binder::new(&options);
    let mut names = Names::method_names(&kernels);
    let (mut methods, mut readings, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for (index, kernel) in kernels.iter().enumerate() {
        let mut bindings = Vec::new();
        for parameter in &kernel.parameters {
            match binder.bind(kernel, parameter) {
                Ok(binding) => bindings.push(binding),
                Err(problem) => problems.push(refuse(files::describe(&unit, &problem))),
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
            options.is_checked,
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
    let source = source(&options, &unit, &binder.finish()?, &readings);
    // Naming the files to the compiler is what makes cargo rebuild when one of them changes.
    let paths = (unit.files.iter()).map(|(name, _)| root.join(name).to_string_lossy().into_owned());
    let about_new = format!(
        "Builds the embedded `{}` for every device of `context`.",
        unit.files[0].0
    );

    Ok(quote! {
        #(#attrs)*
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        #vis struct #ident(::cl::__macros::Kernels);

        #(const _: &[u8] = ::core::include_bytes!(#paths);)*

        #[allow(dead_code, non_snake_case, clippy::too_many_arguments, clippy::wrong_self_convention, clippy::should_implement_trait)]
        impl #ident {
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
                const SOURCE: ::cl::__macros::Source = #source;
                ::cl::__macros::Kernels::build(builder, &SOURCE).map(Self)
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
        ..
    } = options;
    let (names, texts): (Vec<_>, Vec<_>) = unit.files.iter().cloned().unzip();
    let defines = options
        .defines
        .iter()
        .map(|(name, value)| quote!((#name, #value)));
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
            structs: &[#(<#structs as ::cl::DeviceStruct>::declaration),*],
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

fn method(
    vis: &Visibility,
    method: Ident,
    index: usize,
    kernel: &Kernel,
    place: &str,
    bindings: &[Binding],
    is_checked: bool,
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
            #(#names: #types),*
        ) -> ::cl::Result<()>
    };
    if is_checked {
        return quote! {
            #[doc = #about]
            #[doc = "\nIt is checked as in `cl::Kernel::run`."]
            #[track_caller]
            #vis #signature {
                self.0.kernel(#index).run(#queue, #range, #arguments)
            }
        };
    }
    quote! {
        #[doc = #about]
        #[doc = "\n# Safety\nThe kernel stays within its arguments' bounds and is free of races, as for `cl::Kernel::launch`."]
        #[track_caller]
        #vis unsafe #signature {
            unsafe { self.0.kernel(#index).launch(#queue, #range, #arguments) }
        }
    }
}

/// The Rust names in use in one scope.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    const OURS: [&str; 3] = ["new", "from_builder", "program"];

    /// Reserves the kernels' own names first, so that renaming `new` cannot displace a `new_`.
    fn method_names(kernels: &[Kernel]) -> Names {
        Names(
            kernels
                .iter()
                .map(|kernel| kernel.name.clone())
                .chain(Self::OURS.map(String::from))
                .collect(),
        )
    }

    fn of_kernel(&mut self, name: &str) -> Ident {
        identifier(name)
            .filter(|_| !Self::OURS.contains(&name))
            .unwrap_or_else(|| self.fresh(name))
    }

    /// `name`, with underscores added until Rust allows it and it is not in use.
    fn fresh(&mut self, name: &str) -> Ident {
        let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        loop {
            match identifier(&name) {
                Some(ident) if self.0.insert(name.clone()) => return ident,
                _ => name.push('_'),
            }
        }
    }
}

/// `name` as an identifier, raw if it is a keyword, unless Rust has no way to spell it.
fn identifier(name: &str) -> Option<Ident> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_plain || matches!(name, "_" | "self" | "Self" | "super" | "crate") {
        return None;
    }
    // `gen` is a keyword from edition 2024 on, which `syn` does not know.
    let plain = syn::parse_str(name).ok().filter(|_| name != "gen");
    Some(plain.unwrap_or_else(|| Ident::new_raw(name, Span::call_site())))
}
