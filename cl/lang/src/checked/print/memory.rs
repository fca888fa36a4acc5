//! Loads, stores and the built-in functions that are given memory, each behind its test.

use super::expr::Pointer;
use super::types::widened;
use super::{Printer, emit};
use crate::Address;
use crate::checked::prove::Claim;
use crate::checked::tree::{Argument, Expr, MemoryAccess, Op, Type, VariableId, space_prefix};

impl Printer<'_> {
    pub(super) fn is_checked(&self, access: &MemoryAccess) -> bool {
        let claims = [Claim::Inside(access.site), Claim::Aligned(access.site)];
        access.fixed_place(self.tree).is_none()
            && !claims.into_iter().all(|claim| self.is_proved(claim))
    }

    /// Prints what `touch` prints for the address, if the access is allowed. Otherwise `into` is zero.
    fn guarded(
        &mut self,
        access: &MemoryAccess,
        into: Option<VariableId>,
        touch: impl FnOnce(&mut Self, &str),
    ) {
        if !self.is_checked(access) {
            let address = self.address(access);
            return touch(self, &address);
        }
        let (test, address) = self.test(access);
        emit!(self, "if (__builtin_expect({test}, 1)) {{");
        touch(self, &address);
        self.line("} else {");
        let Pointer {
            offset,
            length,
            origin,
            ..
        } = self.pointer(&access.pointer);
        emit!(
            self,
            "__cl_fault(faults, {}, {offset}, {length}, {origin});",
            access.site
        );
        if let Some(into) = into {
            let zero = self.expr(&Expr::zero(self.tree.variables[into].object.ty.clone()));
            self.assign(into, zero);
        }
        self.line("}");
        self.has_checks = true;
        if let Op::Variable(root) = access.pointer.root().op {
            self.measured.push(root);
        }
    }

    /// Whether a load `into` a variable must happen exactly once.
    fn is_loaded_once(&self, access: &MemoryAccess, into: Option<VariableId>) -> bool {
        let findings = self.findings;
        let is_shared = match (
            access.pointer.root().ty.pointee().map(|to| to.space),
            access.variable(),
        ) {
            (Some(Address::Private | Address::Constant), Some(_)) => false,
            (Some(Address::Private), None) => findings.origins.has_generic,
            _ => true,
        };
        let is_fixed = self.is_proved(Claim::Exclusive)
            && matches!(access.pointer.root().op, Op::Variable(pointer) if !findings.origins.changing.contains(&pointer));
        is_shared && !is_fixed && into.is_some_and(|into| findings.flow.steering.contains(&into))
    }

    /// The objects that make up a value of `ty` at `address`: one, or each lane of a vector that is not
    /// aligned as one. An aligned vector of three lanes is taken as one of four.
    fn objects(
        &mut self,
        access: &MemoryAccess,
        ty: &Type,
        address: &str,
        is_volatile: bool,
    ) -> Vec<String> {
        let (space, is_volatile) = match access.pointer.ty.pointee() {
            Some(to) => (to.space, is_volatile || to.is_volatile),
            None => (Address::Private, is_volatile),
        };
        let (part, count) = match ty.number() {
            Some(ty) if access.align < ty.size() => (ty.with_lanes(1).into(), ty.lanes),
            Some(ty) => (ty.with_lanes(ty.lanes.next_power_of_two()).into(), 1),
            None => (ty.clone(), 1),
        };
        let name = self.memory_type(&part, access.align.min(part.align()));
        let volatile = if is_volatile { "volatile " } else { "" };
        let object = |index: u8| {
            format!(
                "(({volatile}{}{name} *){address})[{index}]",
                space_prefix(space)
            )
        };
        (0..count).map(object).collect()
    }

    pub(super) fn load(&mut self, into: VariableId, access: &MemoryAccess) {
        let ty = &self.tree.variables[into].object.ty;
        self.guarded(access, Some(into), |this, address| {
            let objects =
                this.objects(access, ty, address, this.is_loaded_once(access, Some(into)));
            match (ty.number(), &objects[..]) {
                (Some(ty), [whole]) if ty.lanes == 3 => {
                    emit!(
                        this,
                        "{{ {} wide = {whole}; v{into} = wide.xyz; }}",
                        ty.with_lanes(4)
                    );
                }
                (Some(_), [whole]) => this.assign(into, whole.clone()),
                (Some(ty), lanes) => this.assign(into, format!("({ty})({})", lanes.join(", "))),
                (None, _) => {
                    let name = this.memory_type(ty, access.align);
                    emit!(this, "*(private {name} *)&v{into} = {};", objects[0]);
                }
            }
        });
    }

    /// `value` is a variable or a constant.
    pub(super) fn store(&mut self, access: &MemoryAccess, value: &Expr) {
        let text = self.expr(value);
        self.guarded(access, None, |this, address| {
            let objects = this.objects(access, &value.ty, address, false);
            match (value.ty.number(), &objects[..]) {
                (Some(ty), [whole]) if ty.lanes == 3 => {
                    emit!(this, "{whole} = {};", widened(&text, ty))
                }
                (Some(_), [whole]) => emit!(this, "{whole} = {text};"),
                (Some(_), lanes) => {
                    for (lane, object) in lanes.iter().enumerate() {
                        emit!(this, "{object} = {text}.s{lane:x};");
                    }
                }
                (None, _) => {
                    let name = this.memory_type(&value.ty, access.align);
                    emit!(this, "{} = *(private {name} *)&{text};", objects[0]);
                }
            }
        });
    }

    pub(super) fn built_in(
        &mut self,
        into: Option<VariableId>,
        name: &str,
        arguments: &[Argument],
        access: Option<&MemoryAccess>,
    ) {
        let call = |this: &mut Self, address: &str| {
            let arguments = Vec::from_iter(arguments.iter().map(|argument| match argument {
                Argument::Value(value) => this.expr(value),
                Argument::Output(variable) => format!("&v{variable}"),
                Argument::Memory(access, ty) => {
                    let space = access
                        .pointer
                        .ty
                        .pointee()
                        .map_or("", |to| space_prefix(to.space));
                    format!("({space}{ty} *){address}")
                }
                Argument::Sampler(bits) => format!("sampler{bits}"),
                Argument::Text(bytes) => quoted(bytes),
            }));
            this.call(into, format!("{name}({})", arguments.join(", ")));
        };
        let Some(access) = access else {
            return call(self, "");
        };
        self.guarded(access, into, call);
        // The driver's function takes no `volatile` pointer, so its result passes through such a variable.
        if let Some(into) =
            into.filter(|_| name.starts_with("vload") && self.is_loaded_once(access, into))
        {
            let ty = &self.tree.variables[into].object.ty;
            emit!(self, "{{ volatile {ty} once = v{into}; v{into} = once; }}");
        }
    }
}

/// A string literal in which no byte can mean anything but itself.
fn quoted(bytes: &[u8]) -> String {
    let spelled = bytes.iter().map(|&byte| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(spelled))
}
