//! `vload`, `vstore` and the copies that a work-group makes, as ordinary accesses.

use super::{Call, split_rounding};
use crate::Scalar;
use crate::checked::parse::places::Operand;
use crate::checked::parse::{Parsed, Parser};
use crate::checked::tree::{
    Argument, Expr, Hazard, Number, Op, Purpose, Qualified, Statement, Type,
};

impl Parser<'_> {
    pub(super) fn vector_transfer(&mut self, call: &Call<'_>) -> Parsed<Expr> {
        let (name, at) = (call.name, call.at);
        let (stored, [index, pointer]) = match &call.arguments[..] {
            [value, index, pointer] if name.starts_with("vstore") => {
                (Some(value.clone()), [index, pointer])
            }
            [index, pointer] if name.starts_with("vload") => (None, [index, pointer]),
            _ => return Err(call.misfit()),
        };
        let (stem, rounding) = split_rounding(name);
        let stem = stem
            .trim_start_matches("vload")
            .trim_start_matches("vstore");
        let form = stem.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes =
            Scalar::with_lanes(&format!("int{}", &stem[form.len()..])).map(|(_, lanes)| lanes);
        let object = self.pointee(pointer, at)?;
        let scalar = object
            .ty
            .number()
            .filter(|ty| ty.lanes == 1)
            .map(|ty| ty.scalar);
        let ty = match (form, scalar, lanes) {
            ("", Some(scalar), Some(lanes @ 2..)) if rounding.is_empty() => {
                Number { scalar, lanes }
            }
            ("_half" | "a_half", _, Some(lanes)) => Number::of(Scalar::Half).with_lanes(lanes),
            _ => return Err(call.misfit()),
        };
        // Three lanes are packed here, but for the aligned halves.
        let (size, align) = match form {
            "a_half" => (ty.size(), ty.size()),
            _ => (ty.scalar.size() * u64::from(ty.lanes), ty.scalar.size()),
        };
        let target = Qualified {
            ty: ty.into(),
            align: Some(align),
            ..object
        };
        let pointer = pointer
            .clone()
            .offset(self.index(index.clone(), at)?.with("*", size), target);
        let purpose = if stored.is_some() {
            Purpose::Write
        } else {
            Purpose::Read
        };
        let access = self.access(pointer, size, purpose, at);
        let wide = ty.with_scalar(Scalar::Float);
        let none = Argument::Value(Expr::int(0, self.size_type(false)));
        Ok(match (stored, form) {
            (None, "") => {
                let into = self.temporary(ty);
                self.emit(Statement::Load(into, access));
                self.read(into)
            }
            (Some(value), "") => {
                let value = self.convert(value, &ty.into(), at)?;
                let value = self.keep(value);
                self.emit(Statement::Store(access, value));
                Expr::zero(Type::Void)
            }
            (None, _) => {
                let arguments = vec![none, Argument::Memory(access, "const half".into())];
                self.effect(name, Some(wide), arguments)
            }
            (Some(value), _) => {
                let own = self.require_number(&value, at)?;
                let value = self.convert(
                    value,
                    &wide.with_scalar(own.scalar.max(Scalar::Float)).into(),
                    at,
                )?;
                let arguments = vec![
                    Argument::Value(value),
                    none,
                    Argument::Memory(access, "half".into()),
                ];
                self.effect(name, None, arguments)
            }
        })
    }

    /// Each work-item copies its share at once, and `wait_group_events` is a barrier. The driver's own
    /// copy would be undefined if the work-items gave it different arguments.
    pub(super) fn group_copy(&mut self, call: &Call<'_>) -> Parsed<Expr> {
        let (at, one) = (call.at, Expr::int(1, Number::INT));
        let (to, from, count, stride) = match (&call.arguments[..], call.name.contains("strided")) {
            ([to, from, count, _], false) => (to, from, count, &one),
            ([to, from, count, stride, _], true) => (to, from, count, stride),
            _ => return Err(call.misfit()),
        };
        let gathers = self.pointee(to, at)?.space == crate::Address::Local;
        let (count, stride) = (
            self.index(count.clone(), at)?,
            self.index(stride.clone(), at)?,
        );
        // Three lanes are copied as four.
        let [to, from] = [to, from].map(|pointer| {
            let whole = pointer.ty.pointee().and_then(|object| {
                let ty = object.ty.number().filter(|ty| ty.lanes == 3)?;
                Some(object.part(ty.with_lanes(4).into(), 0).pointer())
            });
            self.keep_offset(pointer.clone().retyped(whole.unwrap_or(pointer.ty.clone())))
        });
        let (count, stride) = (self.keep(count.to(Number::ULONG)), self.keep(stride));

        let (mut first, mut step) = (Expr::int(0, Number::ULONG), Expr::int(1, Number::ULONG));
        for axis in [2, 1, 0].map(|axis| vec![Expr::int(axis, Number::UINT)]) {
            let size = Expr::call("get_local_size", self.size_type(false), axis.clone());
            let id = Expr::new(
                self.size_type(false),
                Op::Identity("get_local_id".into()),
                axis,
            );
            first = first.binary("*", size.clone()).binary("+", id);
            step = step.binary("*", size);
        }
        let index = self.temporary(Number::ULONG);
        self.emit(Statement::Assign(index, first));
        let (body, ()) = self.in_block(|this| {
            this.branch(
                this.read(index).binary("<", count),
                at,
                Vec::new(),
                vec![Statement::Break],
            );
            let (near, far) = (this.read(index), this.read(index).binary("*", stride));
            let (written, read) = if gathers { (near, far) } else { (far, near) };
            let source = this.binary("+", from, read, at)?;
            let value = this.value(Operand::Memory(source, at))?;
            let target = this.binary("+", to, written, at)?;
            this.store(Operand::Memory(target, at), value, at).map(drop)
        })?;
        let site = self.site(at, Hazard::Branch);
        self.emit(Statement::Loop {
            site,
            unroll: None,
            body,
            step: vec![Statement::Assign(index, self.read(index).binary("+", step))],
        });
        Ok(Expr::int(0, Number::UINT))
    }
}
