//! The kernel that the driver launches. It makes pointers of the arguments, clears local memory, calls
//! the user's kernel as a function, and reports a fault.

use std::fmt::Write;

use super::{Printer, emit};
use crate::Address;
use crate::checked::prove::Claim;
use crate::checked::tree::{Body, FunctionId, Number, Qualified, Type, VariableId, space_prefix};

impl Printer<'_> {
    /// Gives the positions of the pointers that get an extent.
    pub(super) fn entry(&mut self, id: FunctionId, body: &Body) -> Vec<usize> {
        let (tree, function) = (self.tree, &self.tree.functions[id]);
        let (mut parameters, mut extents, mut arguments) =
            (String::new(), Vec::new(), String::new());
        if self.takes_skip(id) {
            arguments += ", 0";
        }
        // Each piece of local memory, with its address and its length.
        let mut locals = Vec::new();
        let measured = self.findings.origins.sources(self.measured.iter().copied());
        for (position, variable) in tree.parameters(id).enumerate() {
            let ty = &tree.variables[variable].object.ty;
            let (own, name) = (format!("__cl_a{position}"), self.type_name(ty));
            let Type::Pointer(to) = ty else {
                let _ = write!(parameters, "{name} {own}, ");
                let _ = write!(arguments, ", {own}");
                continue;
            };
            let _ = write!(
                parameters,
                "{} {own}, ",
                self.pointer_parameter(variable, to)
            );
            let is_cleared = to.space == Address::Local && !self.is_proved(Claim::Filled(variable));
            let is_unshifted = self.is_proved(Claim::Unshifted);
            let (mut base, mut length) = (
                format!("({}uchar *){own}", space_prefix(to.space)),
                "0".to_owned(),
            );
            if is_cleared || !is_unshifted || measured.contains(&variable) {
                extents.push(position);
                length = format!("__cl_e{position}.y");
                base.extend((!is_unshifted).then(|| format!(" + __cl_e{position}.x")));
            }
            let skew = format!("(uint)(size_t)({base}) & 127");
            let _ = write!(
                arguments,
                ", ({name}){{{base}, 0, {length}, {}, {skew}}}",
                variable + 1
            );
            locals.extend((to.space == Address::Local).then_some((variable, base, length)));
        }

        for (name, values) in &function.attributes {
            let values = Vec::from_iter(values.iter().map(u64::to_string));
            emit!(self, "__attribute__(({name}({})))", values.join(", "));
        }
        parameters.extend(
            extents
                .iter()
                .map(|position| format!("ulong2 __cl_e{position}, ")),
        );
        parameters.extend(
            self.has_checks
                .then_some("global ulong *__cl_records, ulong4 __cl_ticket"),
        );
        emit!(
            self,
            "kernel void {}({}) {{",
            function.name,
            parameters.trim_end_matches(", ")
        );
        for variable in self.local_variables(body) {
            let (size, align) = (
                tree.variables[variable].object.ty.size(),
                self.variable_align(variable).max(4),
            );
            emit!(
                self,
                "local uint v{variable}[{}] __attribute__((aligned({align})));",
                size.div_ceil(4)
            );
            let _ = write!(arguments, ", (local uchar *)v{variable}");
            locals.push((
                variable,
                format!("(local uchar *)v{variable}"),
                size.to_string(),
            ));
        }
        let has_votes = self.has_votes;
        if has_votes {
            self.line("local uint ballot[1];");
        }
        locals.retain(|(variable, ..)| !self.is_proved(Claim::Filled(*variable)));
        for (_, address, length) in &locals {
            emit!(self, "__cl_clear({address}, {length});");
        }
        if !locals.is_empty() {
            self.line("barrier(CLK_LOCAL_MEM_FENCE);");
        }
        self.line("__cl_faults faults;");
        self.line("faults.count = 0;");
        emit!(
            self,
            "__cl_f{id}(&faults, {}{arguments});",
            if has_votes { "ballot" } else { "0" }
        );
        if self.has_checks {
            self.line("__cl_report(&faults, __cl_records, __cl_ticket);");
        }
        self.line("}");
        extents
    }

    fn pointer_parameter(&self, variable: VariableId, to: &Qualified) -> String {
        let (origins, space) = (&self.findings.origins, space_prefix(to.space));
        // A driver aligns an argument in local memory as its type asks.
        let aligned = Number::ULONG.with_lanes((origins.largest_align.clamp(8, 128) / 8) as u8);
        match to.space {
            Address::Local => format!("local {aligned} *"),
            _ if self.is_proved(Claim::Exclusive) && !origins.written.contains(&variable) => {
                format!("const {space}uchar *restrict")
            }
            _ if to.is_const => format!("const {space}uchar *"),
            _ => format!("{space}uchar *"),
        }
    }
}
