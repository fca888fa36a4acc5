//! Turns what rustc said into conditions for the C compiler to judge.

use syn::{Expr, GenericArgument, Lit, PathArguments, ReturnType, Type};

use crate::headers::Headers;
use crate::rust_side::{ARGUMENTS, Fact};

/// One thing that must hold in C.
pub struct Check {
    /// The item and the aspect, as in `cl_image_desc.buffer offset`.
    pub subject: String,
    pub condition: String,
    /// It compares types alone, so it must hold for 32 bits too, where `usize` and `u64` differ.
    pub on_any_target: bool,
}

impl Fact {
    pub fn name(&self) -> &str {
        let (Self::Constant { name, .. }
        | Self::Macro { name, .. }
        | Self::Type { name, .. }
        | Self::Field { name, .. }
        | Self::Function { name, .. }) = self;
        name
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Constant { .. } | Self::Macro { .. } => "constants",
            Self::Type { .. } => "types",
            Self::Field { .. } => "fields",
            Self::Function { .. } => "functions",
        }
    }

    /// What to check; nothing if the item is newer than the headers.
    pub fn checks(&self, headers: &Headers) -> Vec<Check> {
        let name = self.name();
        let pointer = format!("{name}_fn");
        let declared = match self {
            Self::Function { .. } => headers.has_function(name),
            _ => headers.has(name),
        };
        let c = match headers.is_tag(name) {
            true => format!("struct {name}"),
            false => name.into(),
        };
        let check = |aspect: &str, condition, on_any_target| Check {
            subject: format!("{name}{aspect}"),
            condition,
            on_any_target,
        };
        let same = |aspect: &str, c: &str, rust| check(aspect, same_type(c, rust, headers), true);
        match self {
            Self::Function { ty, .. } if declared => {
                vec![same(" signature", &format!("&{name}"), ty)]
            }
            // The headers give some extensions only a pointer type.
            Self::Function { ty, .. } if headers.has(&pointer) => {
                vec![same(" signature", &pointer, ty)]
            }
            _ if !declared => Vec::new(),
            Self::Function { .. } => unreachable!("a declared function is matched above"),
            Self::Constant { ty, value, .. } => {
                vec![check(" value", same_value(name, ty, value), false)]
            }
            Self::Macro { arity, value, .. } => {
                let arguments = ARGUMENTS[..*arity].join("u, ");
                vec![check(
                    " value",
                    format!("{name}({arguments}u) == {value}u"),
                    false,
                )]
            }
            // For an integer, being the same type includes having the same signedness.
            Self::Type {
                ty, size, align, ..
            } => vec![
                check(" size", format!("sizeof({c}) == {size}"), false),
                check(" alignment", format!("_Alignof({c}) == {align}"), false),
                same(" type", &c, ty),
            ],
            Self::Field {
                field, ty, offset, ..
            } => vec![
                check(
                    &format!(".{field} offset"),
                    format!("offsetof({c}, {field}) == {offset}"),
                    false,
                ),
                same(
                    &format!(".{field} type"),
                    &format!("(({c} *)0)->{field}"),
                    ty,
                ),
            ],
        }
    }
}

fn same_value(name: &str, ty: &str, value: &str) -> String {
    if ty == "&str" {
        return format!("__builtin_strcmp({name}, {value}) == 0");
    }
    let c_type = primitive(ty).unwrap_or_else(|| panic!("{name} has the type {ty}"));
    match (ty, value) {
        (_, "NaN") => format!("__builtin_isnan({name})"),
        (_, "inf") => format!("{name} == __builtin_inf()"),
        ("f32", _) => format!("(float){name} == {value}f"),
        ("f64", _) => format!("{name} == {value}"),
        // Only Rust's side is cast, so a value that its type cuts short differs.
        _ => format!("{name} == ({c_type}){value}ull"),
    }
}

/// Rust has one type for C's `char` and for either `signed char` or `unsigned char`.
fn same_type(c: &str, rust: &str, headers: &Headers) -> String {
    let spelt = c_type(&syn::parse_str(rust).unwrap(), headers);
    let plain = spelt.replace(
        primitive(std::any::type_name::<std::ffi::c_char>()).unwrap(),
        "char",
    );
    format!("SAME({c}, {spelt}) || SAME({c}, {plain})")
}

fn primitive(rust: &str) -> Option<&'static str> {
    Some(match rust {
        "i8" => "int8_t",
        "i16" => "int16_t",
        "i32" => "int32_t",
        "i64" => "int64_t",
        "isize" => "intptr_t",
        "u8" => "unsigned char",
        "u16" => "uint16_t",
        "u32" => "uint32_t",
        "u64" => "uint64_t",
        "usize" => "size_t",
        "f32" => "float",
        "f64" => "double",
        "c_void" => "void",
        _ => return None,
    })
}

/// `T(x)` is `__typeof__(x)`, with which C's types nest as Rust's do.
fn c_type(rust: &Type, headers: &Headers) -> String {
    let inner = |ty: &Type| c_type(ty, headers);
    match rust {
        Type::Ptr(pointer) if matches!(pointer.mutability, syn::PointerMutability::Mut(_)) => {
            format!("T({}) *", inner(&pointer.elem))
        }
        Type::Ptr(pointer) => format!("T({}) const *", inner(&pointer.elem)),
        Type::Array(array) => {
            let Expr::Lit(syn::ExprLit {
                lit: Lit::Int(length),
                ..
            }) = &array.len
            else {
                panic!("rustc prints a length as a number");
            };
            format!("T({})[{}]", inner(&array.elem), length.base10_digits())
        }
        Type::FnPtr(function) => {
            // On 32-bit Windows OpenCL's convention is not C's.
            let abi = function.abi.as_ref().and_then(|abi| abi.name.as_ref());
            assert_eq!(abi.map(syn::LitStr::value).as_deref(), Some("system"));
            let result = match &function.output {
                ReturnType::Default => "void".into(),
                ReturnType::Type(_, ty) => inner(ty),
            };
            let params: Vec<_> = function
                .inputs
                .iter()
                .map(|param| inner(&param.ty))
                .collect();
            let params = if params.is_empty() {
                "void".into()
            } else {
                params.join(", ")
            };
            format!("T({result}) (*)({params})")
        }
        Type::Path(path) => {
            let last = path.path.segments.last().unwrap();
            // The one generic type is `Option`, around a function that may be null.
            if let PathArguments::AngleBracketed(arguments) = &last.arguments
                && let Some(GenericArgument::Type(function)) = arguments.args.first()
            {
                return inner(function);
            }
            let name = last.ident.to_string();
            match primitive(&name) {
                Some(primitive) => primitive.into(),
                None if headers.is_tag(&name) => format!("struct {name}"),
                None => name,
            }
        }
        _ => panic!("rustc printed a type that has no form in C"),
    }
}
