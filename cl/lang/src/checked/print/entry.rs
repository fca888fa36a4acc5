//! The kernel that the driver launches. It makes pointers of the arguments, clears local memory, calls
//! the user's kernel as a function, and reports a fault.

use std::fmt::Write;

use super::{Printer, emit};
use crate::Address;
use crate::checked::prove::Claim;
use crate::checked::tree::{Body, FunctionId, Number, Type, space_prefix};

impl Printer<'_> {
    pub(super) fn entry(&mut self, id: FunctionId, body: &Body) {
        let (tree, function) = (self.tree, &self.tree.functions[id]);
        let (mut parameters, mut extents, mut arguments) =
            (String::new(), String::new(), String::new());
        if self.takes_skip(id) {
            arguments += ", 0";
        }
        // The address and the length of each piece of local memory.
        let mut locals = Vec::new();
        // A driver aligns an argument in local memory as its type asks.
        let align = self.findings.origins.largest_align.clamp(8, 128);
        let aligned = Number::ULONG.with_lanes((align / 8) as u8);
        for variable in tree.parameters(id) {
            let ty = &tree.variables[variable].object.ty;
            let (own, name) = (format!("__cl_a{variable}"), self.type_name(ty));
            let Type::Pointer(to) = ty else {
                let _ = write!(parameters, "{name} {own}, ");
                let _ = write!(arguments, ", {own}");
                continue;
            };
            let (space, extent) = (space_prefix(to.space), format!("__cl_e{variable}"));
            let _ = match to.space {
                Address::Local => write!(parameters, "local {aligned} *{own}, "),
                _ if self.is_proved(Claim::Exclusive)
                    && !self.findings.origins.written.contains(&variable) =>
                {
                    write!(parameters, "const {space}uchar *restrict {own}, ")
                }
                _ if to.is_const => write!(parameters, "const {space}uchar *{own}, "),
                _ => write!(parameters, "{space}uchar *{own}, "),
            };
            let _ = write!(extents, "ulong2 {extent}, ");
            let base = format!("({space}uchar *){own} + {extent}.x");
            let skew = format!("(uint)(size_t)({base}) & 127");
            let _ = write!(
                arguments,
                ", ({name}){{{base}, 0, {extent}.y, {}, {skew}}}",
                variable + 1
            );
            locals.extend(
                (to.space == Address::Local).then(|| (variable, base, format!("{extent}.y"))),
            );
        }

        for (name, values) in &function.attributes {
            let values = Vec::from_iter(values.iter().map(u64::to_string));
            emit!(self, "__attribute__(({name}({})))", values.join(", "));
        }
        parameters += &extents;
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
    }
}
