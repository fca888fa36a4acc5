//! Initialisers, with their braces and designators, flattened to values at offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::places::Operand;
use super::records::find_field;
use super::types::require_bounded;
use super::{Parsed, Parser};
use crate::checked::tree::{Expr, Number, Statement, Type, VariableId};
use crate::{Address, Position, Scalar};

/// A constant heavier than this is read from its variable, and not repeated at each use.
const REPEATABLE: u32 = 64;

#[derive(Default)]
struct Values {
    /// By offset, in the order of the source.
    all: Vec<(u64, Expr)>,
    /// For each, how many statements come before it.
    moments: Vec<usize>,
    offsets: BTreeSet<u64>,
    /// Where the last member that has braces or a value ends.
    end: u64,
    /// Read to see whether it is a whole record, which it was not.
    waiting: Option<Expr>,
}

impl Values {
    fn push(&mut self, offset: u64, value: Expr, moment: usize) {
        self.end = self.end.max(offset + value.ty.size());
        self.offsets.insert(offset);
        self.moments.push(moment);
        self.all.push((offset, value));
    }

    /// Takes in a member that is given as a whole, which would discard any earlier values in it.
    fn begin(&mut self, ty: &Type, offset: u64, at: Position) -> Parsed<()> {
        self.end = self.end.max(offset + ty.size());
        match self.offsets.range(offset..offset + ty.size()).next() {
            Some(_) => Err(at.problem("this member has been given a value already")),
            None => Ok(()),
        }
    }
}

/// The type and the offset of an aggregate's element or field number `index`.
fn member(ty: &Type, index: u64) -> Option<(Type, u64)> {
    match ty {
        Type::Array(element, length) if index < *length || *length == 0 => {
            Some((Type::clone(element), index.checked_mul(element.size())?))
        }
        Type::Record(record) if index == 0 || !record.is_union => {
            let field = record.layout.get()?.fields.get(index as usize)?;
            Some((field.ty.clone(), field.offset))
        }
        _ => None,
    }
}

impl Parser<'_> {
    /// Reads what follows `=`, and gives it to `variable`.
    pub(super) fn initialise(&mut self, variable: VariableId, at: Position) -> Parsed<()> {
        let mut object = self.tree.variables[variable].object.clone();
        let mut values = Values::default();
        let (effects, ()) = self.in_block(|this| this.initialiser(&object.ty, 0, &mut values))?;
        let Values {
            all, moments, end, ..
        } = values;
        if let Type::Array(element, length @ 0) = &mut object.ty {
            *length = end.div_ceil(element.size());
            require_bounded(&object.ty, at)?;
            self.require_data(&object.ty, at)?;
            self.tree.variables[variable].object.ty = object.ty.clone();
        }

        let is_fixed = object.is_const && !object.is_volatile && object.space != Address::Local;
        if is_fixed && effects.is_empty() && all.iter().all(|(_, value)| value.is_constant()) {
            if let [(_, value)] = &all[..]
                && !object.ty.is_aggregate()
                && value.weight <= REPEATABLE
            {
                self.known.insert(variable, value.clone());
            }
            let contents = BTreeMap::from_iter(all.iter().cloned());
            let mut pairs = contents.iter().zip(contents.keys().skip(1));
            let overlaps = pairs.any(|((offset, value), next)| offset + value.ty.size() > *next);
            if !overlaps && (object.ty.is_aggregate() || object.space == Address::Constant) {
                self.tree.variables[variable].contents = Some(contents);
                return Ok(());
            }
        }
        if object.space != Address::Private {
            return Err(
                at.problem("this variable's value has to be a constant, and it cannot be `local`")
            );
        }
        if !object.ty.is_aggregate() || matches!(&all[..], [(_, whole)] if whole.ty == object.ty) {
            self.block.extend(effects);
            let value = all.into_iter().next().map(|(_, value)| value);
            self.emit(Statement::Assign(
                variable,
                value.unwrap_or_else(|| Expr::zero(object.ty)),
            ));
            return Ok(());
        }
        // A loop may come by again, and what has no value is zero each time.
        self.emit(Statement::Assign(variable, Expr::zero(object.ty.clone())));
        let (mut effects, mut now) = (effects.into_iter(), 0);
        for ((offset, value), moment) in all.into_iter().zip(moments) {
            self.block.extend(effects.by_ref().take(moment - now));
            now = moment;
            let part = object.part(value.ty.clone(), offset);
            let pointer = (self.address_of(variable)).offset(Expr::int(offset, Number::LONG), part);
            self.store(Operand::Memory(pointer, at), value, at)?;
        }
        Ok(())
    }

    fn initialiser(&mut self, ty: &Type, offset: u64, values: &mut Values) -> Parsed<()> {
        self.nested(|this| this.initialiser_of(ty, offset, values))
    }

    fn initialiser_of(&mut self, ty: &Type, offset: u64, values: &mut Values) -> Parsed<()> {
        let at = self.at();
        if values.waiting.is_none() {
            if let Type::Array(element, length) = ty
                && element.size() == 1
                && self
                    .peek_at(usize::from(self.peek() == "{"))
                    .starts_with('"')
                && !element.is_aggregate()
            {
                values.begin(ty, offset, at)?;
                let is_braced = self.eat("{");
                let bytes = self.string()?.into_iter().chain([0]).zip(0..);
                let fitting = bytes.take_while(|(_, index)| index < length || *length == 0);
                for (byte, index) in fitting {
                    values.push(
                        offset + index,
                        Expr::int(byte, Number::of(Scalar::Char)),
                        self.block.len(),
                    );
                }
                return if is_braced { self.expect("}") } else { Ok(()) };
            }
            if self.eat("{") {
                return self.braced(ty, offset, values);
            }
            if !matches!(ty, Type::Array(..)) {
                let operand = self.assignment()?;
                values.waiting = Some(self.value(operand)?);
            }
        }
        if let Some(value) = (values.waiting).take_if(|value| !ty.is_aggregate() || value.ty == *ty)
        {
            values.push(offset, self.convert(value, ty, at)?, self.block.len());
            return Ok(());
        }
        // With no braces of its own, it takes as many values as it has room for.
        for index in 0.. {
            let Some((inner, start)) = member(ty, index) else {
                break;
            };
            let has_more = self.peek() == "," && !["}", ".", "["].contains(&self.peek_at(1));
            if index > 0 && !(has_more && self.eat(",")) {
                break;
            }
            self.initialiser(&inner, offset + start, values)?;
        }
        match values.waiting.take() {
            Some(_) => Err(at.problem(format!("this is no value of `{ty}`"))),
            None => Ok(()),
        }
    }

    /// What follows `{`.
    fn braced(&mut self, ty: &Type, offset: u64, values: &mut Values) -> Parsed<()> {
        let at = self.at();
        if let Some(number) = ty.number().filter(|number| number.lanes > 1) {
            let parts = self.values("}", Self::argument)?;
            values.push(offset, self.vector(number, parts, at)?, self.block.len());
            return Ok(());
        }
        if !ty.is_aggregate() {
            return (self.list("}", |this| this.initialiser(ty, offset, values))).map(drop);
        }
        values.begin(ty, offset, at)?;
        // `None` after a designator that leads into a member, from where C would go on inside it.
        let mut index = Some(0);
        self.list("}", |this| {
            let (inner, start) = match this.peek() {
                "." | "[" => this.designators(ty, &mut index)?,
                _ => (index.and_then(|index| member(ty, index))).ok_or_else(|| {
                    this.at()
                        .problem(format!("`{ty}` has no place for this value"))
                })?,
            };
            index = index.map(|index| index + 1);
            require_bounded(&Type::Array(Arc::new(Type::Bool), start), at)?;
            this.initialiser(&inner, offset + start, values)
        })
        .map(drop)
    }

    /// Reads `.a[2] =`, and sets `index` to the member of `whole` that it names.
    fn designators(&mut self, whole: &Type, index: &mut Option<u64>) -> Parsed<(Type, u64)> {
        let (mut ty, mut offset, mut steps) = (whole.clone(), 0u64, 0);
        while !self.eat("=") {
            let at = self.at();
            let found = if self.eat("[") {
                *index = Some(self.count()?);
                self.expect("]")?;
                index
                    .filter(|_| matches!(ty, Type::Array(..)))
                    .and_then(|index| member(&ty, index))
            } else {
                self.expect(".")?;
                let name = self.name()?;
                *index = match &ty {
                    Type::Record(record) => (record.layout.get())
                        .and_then(|layout| {
                            layout.fields.iter().position(|field| field.name == name)
                        })
                        .map(|index| index as u64),
                    _ => None,
                };
                find_field(&ty, name).map(|(field, start)| (field.ty.clone(), start))
            };
            let (inner, start) =
                found.ok_or_else(|| at.problem(format!("`{ty}` has no such part")))?;
            (ty, offset, steps) = (inner, offset.saturating_add(start), steps + 1);
        }
        *index = index.filter(|_| steps == 1);
        Ok((ty, offset))
    }
}
