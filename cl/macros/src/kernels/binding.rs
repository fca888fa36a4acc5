//! Chooses the Rust type of each parameter, and notes what the driver must confirm about it.

use std::collections::HashSet;

use cl_lang::signatures::{Kernel, Kind, Parameter, Type};
use cl_lang::{Access, Address, Problem, Scalar};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;

use super::options::Options;
use super::twins::Twins;

/// How a method takes one parameter.
pub struct Binding {
    pub ty: TokenStream,
    /// The user chose a type other than the built-in one that the driver will name.
    pub is_reinterpreted: bool,
    /// A `cl::__macros::Passing`.
    pub passing: TokenStream,
    /// The names that a driver may give its type, or none if any will do.
    pub type_names: Vec<String>,
}

struct Stated {
    name: String,
    ty: TokenStream,
    /// Where to complain, until a parameter uses it.
    unused: Option<Span>,
}

pub struct Binder {
    stated: Vec<Stated>,
    /// Each `cl::__macros::Claim` so far.
    claims: Vec<TokenStream>,
    /// What they are about.
    claimed: HashSet<String>,
    has_generic_pointers: bool,
    pub twins: Twins,
}

impl Binder {
    pub fn new(options: &Options, twins: Twins) -> Binder {
        let types = options.types.iter().map(|statement| Stated {
            name: statement.name.clone(),
            ty: statement.ty.to_token_stream(),
            unused: Some(statement.span),
        });
        let structs = options.structs.iter().filter_map(|path| {
            let name = path.segments.last()?.ident.unraw().to_string();
            Some(Stated {
                name,
                ty: path.to_token_stream(),
                unused: None,
            })
        });
        let generic = options.type_parameters.iter().map(|name| Stated {
            name: name.unraw().to_string(),
            ty: name.to_token_stream(),
            unused: None,
        });
        Binder {
            stated: types.chain(structs).chain(generic).collect(),
            claims: Vec::new(),
            claimed: HashSet::new(),
            has_generic_pointers: options.has_generic_pointers,
            twins,
        }
    }

    /// The claims, unless a statement went unused, which is most likely a slip of the pen.
    pub fn finish(&self) -> syn::Result<&[TokenStream]> {
        match self
            .stated
            .iter()
            .find_map(|stated| Some((stated.unused?, &stated.name)))
        {
            Some((span, name)) => Err(syn::Error::new(
                span,
                format!("`{name}` names no parameter, and no parameter's type"),
            )),
            None => Ok(&self.claims),
        }
    }

    pub fn bind(
        &mut self,
        kernel: &Kernel,
        parameter: &Parameter,
        may_write: bool,
    ) -> Result<Binding, Problem> {
        let path = format!("{}.{}", kernel.name, parameter.name);
        self.bind_type(&parameter.ty, &path, may_write)
            .map_err(|why| {
                parameter.at.problem(format!(
                    "cannot type the parameter `{}` of `{}`: {why}",
                    parameter.text, kernel.name
                ))
            })
    }

    fn bind_type(&mut self, ty: &Type, path: &str, may_write: bool) -> Result<Binding, String> {
        let object = |rust, passing| Binding {
            ty: rust,
            is_reinterpreted: false,
            passing,
            type_names: ty.names.clone(),
        };
        let (borrow, access) = match ty.access {
            None | Some(Access::ReadOnly) => (quote!(&), quote!(ReadOnly)),
            Some(Access::WriteOnly) => (quote!(&mut), quote!(WriteOnly)),
            Some(Access::ReadWrite) => (quote!(&mut), quote!(ReadWrite)),
        };
        // The data, what the argument makes of its type, and how it is passed.
        let (data, borrow, container, passing) = match &ty.kind {
            _ if ty.is_pipe => (ty, borrow, quote!(::cl::Pipe), access),
            // PoCL and Oclgrind know these by name alone: a renamed sampler crashes one, and is
            // misread by the other.
            Kind::Image | Kind::Sampler if ty.names.len() > 1 => {
                let built_in = &ty.names[ty.names.len() - 1];
                return Err(format!(
                    "write `{built_in}` itself, or a macro for it; some drivers crash on a typedef"
                ));
            }
            Kind::Image => {
                return Ok(object(
                    quote!(#borrow ::cl::Image<impl ::cl::bytemuck::Pod>),
                    access,
                ));
            }
            Kind::Sampler => return Ok(object(quote!(&::cl::Sampler), quote!(Value))),
            Kind::Queue => return Ok(object(quote!(&::cl::DeviceQueue), quote!(Value))),
            Kind::Pointer(to) | Kind::Array(to, _) => match to.address {
                Some(Address::Local) => (&**to, quote!(), quote!(::cl::Local), quote!(Local)),
                Some(Address::Constant) => (
                    &**to,
                    quote!(&),
                    quote!(::cl::BufferSlice),
                    quote!(Constant),
                ),
                Some(Address::Global) if to.is_const => (
                    &**to,
                    quote!(&),
                    quote!(::cl::BufferSlice),
                    quote!(GlobalConst),
                ),
                Some(Address::Global) => (
                    &**to,
                    if may_write { quote!(&mut) } else { quote!(&) },
                    quote!(::cl::BufferSlice),
                    quote!(Global),
                ),
                _ => {
                    return Err("a kernel's pointer must be `global`, `constant` or `local`".into());
                }
            },
            Kind::DeviceSized => {
                let built_in = ty.names.last().map_or(path, String::as_str);
                return Err(format!(
                    "OpenCL C forbids a `{built_in}` parameter; use `uint` or `ulong`"
                ));
            }
            _ => (ty, quote!(), quote!(), quote!(Value)),
        };
        let (element, is_reinterpreted) = match self.stated(path) {
            Some(stated) => (stated, true),
            None => self.data(data, path)?,
        };
        let is_generic = self.has_generic_pointers && !ty.is_pipe && !borrow.is_empty();
        let ty = match &data.kind {
            _ if container.is_empty() => element,
            _ if !is_generic => quote!(#borrow #container<#element>),
            Kind::Void if !is_reinterpreted => quote!(impl ::cl::Arg),
            _ if may_write && !data.is_const && data.address == Some(Address::Global) => {
                quote!(impl ::cl::OutputArg<#element>)
            }
            _ => quote!(impl ::cl::InputArg<#element>),
        };
        Ok(Binding {
            ty,
            is_reinterpreted,
            passing,
            type_names: type_names(data),
        })
    }

    fn stated(&mut self, name: &str) -> Option<TokenStream> {
        let stated = self.stated.iter_mut().find(|stated| stated.name == name)?;
        stated.unused = None;
        Some(stated.ty.clone())
    }

    /// The Rust type that is stated for `ty` under any of its names.
    pub fn stated_for(&mut self, ty: &Type) -> Option<TokenStream> {
        let rust = ty
            .names
            .iter()
            .find_map(|name| self.stated(untagged(name)))?;
        self.claim_size(&ty.names[0], &rust);
        Some(rust)
    }

    pub fn claim(&mut self, name: &str, claim: TokenStream) {
        if self.claimed.insert(name.into()) {
            self.claims.push(quote!(::cl::__macros::Claim::#claim));
        }
    }

    pub fn claim_size(&mut self, name: &str, rust: &TokenStream) {
        let text = rust.to_string().replace(' ', "");
        self.claim(
            &format!("sizeof({name})"),
            quote!(Size { name: #name, rust: #text, size: ::core::mem::size_of::<#rust>() }),
        );
    }

    /// The Rust type for plain data, and whether it replaces a built-in one.
    fn data(&mut self, ty: &Type, path: &str) -> Result<(TokenStream, bool), String> {
        if let Some(rust) = self.stated_for(ty) {
            return Ok((rust, matches!(ty.kind, Kind::Number(..))));
        }
        // A driver reports a typedef by its name, which hides a misreading of what it stands for.
        for typedef in &ty.typedefs {
            let (name, before, after) = (&typedef.name, &typedef.before, &typedef.after);
            self.claim(
                name,
                quote!(Typedef { name: #name, before: #before, after: #after }),
            );
        }
        let name = ty.names.first().map_or(path, |name| untagged(name));
        let rust = match &ty.kind {
            Kind::Number(scalar, lanes) => number(*scalar, *lanes),
            Kind::Void => quote!(impl ::cl::bytemuck::Pod),
            Kind::Enum => {
                ty.names
                    .iter()
                    .take(1)
                    .for_each(|name| self.claim_size(name, &quote!(i32)));
                quote!(i32)
            }
            Kind::Array(element, Some(length)) => {
                let (element, is_reinterpreted) = self.data(element, path)?;
                let length = proc_macro2::Literal::usize_unsuffixed(*length);
                return Ok((quote!([#element; #length]), is_reinterpreted));
            }
            Kind::Record(definition) => {
                let twin = match definition.get() {
                    Some(Ok(record)) => self.twin(ty, record),
                    Some(Err(why)) => Err(why.clone()),
                    None => Err("its members are not given".into()),
                };
                twin.map_err(|why| {
                    format!("`{name}` gets no Rust twin, as {why}\ngive a macro that it needs in `defines(..)` or `assume(..)`, or state the Rust type with `types({name} = ..)`")
                })?
            }
            Kind::Unknown => {
                return Err(format!(
                    "`{name}` is not a type that can be read here\nname a shared struct in `structs(..)`, \
                     give a macro in `defines(..)` or `assume(..)`, or state the Rust type with `types({name} = ..)`"
                ));
            }
            Kind::DeviceSized => {
                return Err(format!(
                    "the size of `{name}` depends on the device\nstate the Rust type with `types({name} = ..)`"
                ));
            }
            _ => {
                return Err(format!(
                    "the size of its elements is not known\nstate their Rust type with `types({path} = ..)`"
                ));
            }
        };
        Ok((rust, false))
    }
}

/// `Body` for `struct Body`.
pub fn untagged(name: &str) -> &str {
    name.rsplit(' ').next().unwrap_or(name)
}

pub fn number(scalar: Scalar, lanes: u8) -> TokenStream {
    let (name, bits) = (scalar.name(), 8 * scalar.size());
    match scalar {
        _ if lanes > 1 => {
            let vector = format_ident!("{}{}{lanes}", name[..1].to_uppercase(), &name[1..]);
            quote!(::cl::vector::#vector)
        }
        Scalar::Half => quote!(::cl::Half),
        _ if scalar.is_float() => format_ident!("f{bits}").into_token_stream(),
        _ if scalar.is_signed() => format_ident!("i{bits}").into_token_stream(),
        _ => format_ident!("u{bits}").into_token_stream(),
    }
}

fn type_names(ty: &Type) -> Vec<String> {
    match &ty.kind {
        // An unknown name may be a macro, and drivers spell a pointer to a pointer in many ways.
        Kind::Unknown | Kind::Pointer(_) | Kind::Array(_, None) => Vec::new(),
        Kind::Array(element, Some(length)) => {
            let mut names = type_names(element);
            for name in &mut names {
                name.insert_str(name.find('[').unwrap_or(name.len()), &format!("[{length}]"));
            }
            if names.is_empty() {
                names
            } else {
                [ty.names.clone(), names].concat()
            }
        }
        _ => ty.names.clone(),
    }
}
