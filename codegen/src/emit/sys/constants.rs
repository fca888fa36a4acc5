//! Emits constants, and macros as `const fn`s.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::topic;
use crate::c::{BinaryOp, UnaryOp};
use crate::emit::source::{Module, Visibility};
use crate::emit::tokens::{aliases, ident, integer, item_docs, named_type};
use crate::model::{Extension, Formula, Model, Value};
use crate::resolve::names::parameter_name;

pub fn emit(model: &Model) -> Module {
    let mut root = Module::new("Every constant and macro.");
    for constant in &model.constants {
        let (name, ty) = (ident(&constant.name), named_type(&constant.ty));
        let docs = item_docs("", &constant.origin);
        let module = topic(
            &mut root,
            "Constants",
            &constant.origin,
            Visibility::Flattened,
        );
        let define = |value: TokenStream| quote!(#docs pub const #name: #ty = #value;);
        module.push(match constant.value {
            Value::Int(value) => define(integer(value)),
            Value::F32(value) => define(float(value.into(), format!("{value:?}"), "f32")),
            Value::F64(value) => define(float(value, format!("{value:?}"), "f64")),
            Value::PerTarget { narrow, wide } => {
                let (narrow, wide) = (define(integer(narrow)), define(integer(wide)));
                quote! {
                    #[cfg(target_pointer_width = "32")] #narrow
                    #[cfg(not(target_pointer_width = "32"))] #wide
                }
            }
        });
        module.push(aliases(
            &constant.former,
            &constant.name,
            &constant.origin,
            |old| quote!(pub const #old: #ty = #name;),
        ));
    }
    for function in &model.macros {
        let (name, ty) = (ident(&function.name), named_type(&function.ty));
        let docs = item_docs("", &function.origin);
        let params: Vec<_> = function.params.iter().map(|name| parameter(name)).collect();
        let body = formula(&function.body, &ty);
        let module = topic(
            &mut root,
            "Constants",
            &function.origin,
            Visibility::Flattened,
        );
        module.push(quote!(#docs #[inline] pub const fn #name(#(#params: #ty),*) -> #ty { #body }));
        module.push(aliases(
            &function.former,
            &function.name,
            &function.origin,
            |old| quote!(pub const fn #old(#(#params: #ty),*) -> #ty { #name(#(#params),*) }),
        ));
    }
    for extension in &model.extensions {
        let module = topic(
            &mut root,
            "Constants",
            &extension.origin,
            Visibility::Flattened,
        );
        module.push(extension_constants(extension));
    }
    root
}

fn extension_constants(extension: &Extension) -> TokenStream {
    let Some([name, version]) = extension
        .constants
        .as_ref()
        .map(|it| it.each_ref().map(|it| ident(it)))
    else {
        return TokenStream::new();
    };
    let [major, minor, patch] = extension.revision.unwrap_or_default();
    let packed = integer((major << 22 | minor << 12 | patch).into());
    let about = |summary: &str| item_docs(summary, &extension.origin);
    let name_docs = about("The name under which a platform or device lists the extension.");
    let version_docs = about(&format!(
        "The revision that these bindings describe, {major}.{minor}.{patch}, as a `cl_version`."
    ));
    let text = &extension.name;
    quote! {
        #name_docs pub const #name: &str = #text;
        #version_docs pub const #version: u32 = #packed;
    }
}

fn parameter(name: &str) -> Ident {
    ident(&parameter_name(name, 0))
}

fn float(value: f64, shortest: String, ty: &str) -> TokenStream {
    let text = match value {
        f64::INFINITY => format!("{ty}::INFINITY"),
        f64::NEG_INFINITY => format!("{ty}::NEG_INFINITY"),
        _ if value.is_nan() => format!("{ty}::NAN"),
        _ => shortest,
    };
    text.parse().expect("a number is a token")
}

fn formula(node: &Formula, ty: &Ident) -> TokenStream {
    let operand = |node: &Formula| {
        let tokens = formula(node, ty);
        if let Formula::Binary(..) = node {
            quote!((#tokens))
        } else {
            tokens
        }
    };
    match node {
        Formula::Int(value) => integer(*value),
        Formula::Param(name) => {
            let name = parameter(name);
            quote!(#name)
        }
        Formula::Unary(UnaryOp::Not, inner) => {
            let inner = operand(inner);
            quote!(!#inner)
        }
        Formula::Unary(UnaryOp::Negate, inner) => {
            let inner = formula(inner, ty);
            quote!(#ty::wrapping_neg(#inner))
        }
        Formula::Binary(op, left, right) => {
            let infix = |op: TokenStream| {
                let (left, right) = (operand(left), operand(right));
                quote!(#left #op #right)
            };
            let wrapping = |method: TokenStream| {
                let (left, right) = (formula(left, ty), formula(right, ty));
                quote!(#ty::#method(#left, #right))
            };
            match op {
                BinaryOp::Or => infix(quote!(|)),
                BinaryOp::Xor => infix(quote!(^)),
                BinaryOp::And => infix(quote!(&)),
                BinaryOp::Shl => infix(quote!(<<)),
                BinaryOp::Shr => infix(quote!(>>)),
                BinaryOp::Div => infix(quote!(/)),
                BinaryOp::Rem => infix(quote!(%)),
                BinaryOp::Add => wrapping(quote!(wrapping_add)),
                BinaryOp::Sub => wrapping(quote!(wrapping_sub)),
                BinaryOp::Mul => wrapping(quote!(wrapping_mul)),
            }
        }
    }
}
