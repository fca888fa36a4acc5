//! The attributes that are known.

use super::pragmas::unroll_by;
use super::{Parsed, Parser};
use crate::checked::tree::Unroll;

#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub align: Option<u64>,
    pub is_packed: bool,
    pub unroll: Option<Unroll>,
    /// Those that a kernel keeps.
    pub kept: Vec<(&'static str, Vec<u64>)>,
}

const KEPT: [&str; 3] = [
    "reqd_work_group_size",
    "work_group_size_hint",
    "intel_reqd_sub_group_size",
];

/// These change no result of a correct program. Some are promises, which the driver must not hear.
const DROPPED: &str = "always_inline noinline flatten unused used maybe_unused deprecated const pure \
    nothrow nonnull hot cold may_alias fallthrough warn_unused_result vec_type_hint nosvm convergent";

/// The alignment of the largest built-in type, and the most that an attribute may ask for.
const LARGEST_ALIGN: u64 = 128;

impl Parser<'_> {
    /// Adds any `__attribute__((..))` that come next.
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Parsed<()> {
        while self.eat("__attribute__") || self.eat("__attribute") {
            self.expect("(")?;
            self.expect("(")?;
            self.list(")", |this| this.attribute(into))?;
            self.expect(")")?;
        }
        Ok(())
    }

    fn attribute(&mut self, into: &mut Attributes) -> Parsed<()> {
        let at = self.at();
        let name = self.name()?.trim_matches('_');
        if DROPPED.split(' ').any(|dropped| dropped == name) {
            if self.peek() == "(" {
                self.skip();
            }
            return Ok(());
        }
        let kept = KEPT.into_iter().find(|kept| *kept == name);
        if kept.is_none() && !["packed", "aligned", "opencl_unroll_hint"].contains(&name) {
            return Err(at.problem(format!("the attribute `{name}` is not known")));
        }
        let arguments = match self.eat("(") {
            true => self.list(")", Self::count)?,
            false => Vec::new(),
        };
        match (name, &arguments[..], kept) {
            (.., Some(kept)) => into.kept.push((kept, arguments)),
            ("packed", ..) => into.is_packed = true,
            ("opencl_unroll_hint", [], _) => into.unroll = Some(Unroll::Fully),
            ("opencl_unroll_hint", [count], _) => into.unroll = Some(unroll_by(*count as i64)),
            ("aligned", [align], _) if align.is_power_of_two() && *align <= LARGEST_ALIGN => {
                into.align = into.align.max(Some(*align));
            }
            _ => {
                return Err(at.problem(format!(
                    "`{name}` needs one number here, and an alignment is a power of two up to {LARGEST_ALIGN}"
                )));
            }
        }
        Ok(())
    }
}
