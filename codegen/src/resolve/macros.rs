//! Turns macros with parameters into functions.

use super::constants::{Values, value_of};
use super::scalars::Scalars;
use super::types::distinct;
use super::{Input, names};
use crate::c::eval::Number;
use crate::c::{BinaryOp, Expr, Macro, Parsed, Scalar};
use crate::error::{Result, Todos};
use crate::facts::Definition;
use crate::model::{Formula, MacroFunction};

pub(super) fn resolve(
    input: &Input,
    scalars: &Scalars,
    values: &Values,
    todos: &mut Todos,
) -> Result<Vec<MacroFunction>> {
    let rules = &input.rules.types;
    let mut functions = Vec::new();
    for (name, item) in &input.facts.items {
        let Definition::Macro(Macro { params, body, .. }) = &item.definition else {
            continue;
        };
        if params.is_empty() {
            continue;
        }
        let rust_names = params.iter().map(|param| names::parameter_name(param, 0));
        distinct(rust_names).map_err(|cause| input.error(name, cause))?;
        let row = input
            .row(&rules.constants, name)
            .map(|row| match item.fate {
                Some(_) => input.current(row.get_ref()),
                None => input.present(row.get_ref()),
            });
        let ty = row
            .filter(|ty| scalars.get(ty).is_some())
            .unwrap_or_else(|| {
                let file = &rules.name;
                todos.insert(format!(
                    "{file}: nothing gives `{name}` a type, so it works on `uint64_t`"
                ));
                "uint64_t"
            });
        match (Folder {
            scalars,
            values,
            params,
            ty,
        })
        .fold(&body.tree)
        {
            Ok(body) => functions.push(MacroFunction {
                name: name.clone(),
                former: input.former(name),
                origin: input.origin(name),
                ty: ty.to_owned(),
                params: params.clone(),
                body,
            }),
            Err(cause) => {
                todos.insert(
                    input
                        .error(name, format!("the macro is left out: {cause}"))
                        .to_string(),
                );
            }
        }
    }
    Ok(functions)
}

struct Folder<'a> {
    scalars: &'a Scalars<'a>,
    values: &'a Values<'a>,
    params: &'a [String],
    ty: &'a str,
}

impl Folder<'_> {
    fn fold(&self, expr: &Expr) -> Parsed<Formula> {
        let Some(
            scalar @ Scalar::Int {
                bits: Some(bits), ..
            },
        ) = self.scalars.get(self.ty)
        else {
            return Err(format!("`{}` is not an integer of a fixed width", self.ty));
        };
        let mut uses_parameter = false;
        expr.names(&mut |name| uses_parameter |= self.params.iter().any(|param| param == name));
        match expr {
            Expr::Name(name) if uses_parameter => Ok(Formula::Param(name.clone())),
            Expr::Cast(ty, operand) if uses_parameter => match self.scalars.get(ty) == Some(scalar)
            {
                true => self.fold(operand),
                false => Err(format!("it casts a `{}` to `{ty}`", self.ty)),
            },
            Expr::Unary(op, operand) if uses_parameter => {
                Ok(Formula::Unary(*op, Box::new(self.fold(operand)?)))
            }
            Expr::Binary(op, left, right) if uses_parameter => {
                let (left, right) = (self.fold(left)?, self.fold(right)?);
                let allowed = match op {
                    BinaryOp::Shl | BinaryOp::Shr => Some(0..i128::from(bits)),
                    BinaryOp::Div | BinaryOp::Rem => Some(1..i128::MAX),
                    _ => None,
                };
                if allowed
                    .is_some_and(|range| !matches!(right, Formula::Int(by) if range.contains(&by)))
                {
                    return Err("it shifts or divides by an amount that could overflow".into());
                }
                Ok(Formula::Binary(*op, Box::new(left), Box::new(right)))
            }
            _ => {
                match value_of(expr, 1, self.scalars, self.values)?.convert(scalar, 64, self.ty)? {
                    Number::Int { value, .. } => Ok(Formula::Int(value)),
                    _ => Err("it uses a fraction".into()),
                }
            }
        }
    }
}
