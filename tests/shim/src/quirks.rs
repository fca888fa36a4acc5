//! The ways in which the shim can misbehave as real drivers do.

use cl_sys::*;

use crate::call::Call;
use crate::vendors::Vendor;

/// What a query gives in place of the real driver's answer.
#[derive(Clone, Copy, Debug)]
pub enum Answer {
    /// Exactly these bytes.
    Bytes(&'static [u8]),
    /// This text and a NUL.
    Text(&'static str),
    /// `CL_INVALID_VALUE`.
    Refused,
}

/// What surrounds the text of a name, a version or a list of extensions.
#[derive(Clone, Copy, Debug)]
pub enum Padding {
    /// Spaces before and after.
    Spaces,
    /// NULs, and then the leftovers of a longer text, counted in the size.
    Nuls,
}

/// Judges a call by its name and its arguments, which it looks up by name. An error is a violation.
pub type Rule = fn(&str, &dyn Fn(&str) -> Option<u64>) -> Result<(), String>;

/// The quirks to imitate. Set them before the first call: a binding may remember answers.
#[derive(Clone, Copy, Debug)]
pub struct Quirks {
    /// The driver's slots for later commands are null, so calling one is a violation.
    /// It refuses the queries of later versions too. Say what it claims to be in `answers`.
    pub version: Option<(u32, u32)>,
    /// Answers by `param_name`.
    pub answers: &'static [(cl_uint, Answer)],
    /// How text is padded.
    pub padding: Option<Padding>,
    /// An image format to list before the real ones.
    pub extra_image_format: Option<(cl_channel_order, cl_channel_type)>,
    /// A launch or transfer of nothing is an error.
    pub refuses_empty: bool,
    /// Nothing runs until its own queue is flushed.
    pub lazy: bool,
    /// Every release reports a failure.
    pub releases_fail: bool,
    /// A driver whose further habits to take on.
    pub vendor: Option<Vendor>,
    /// It shares memory and semaphores with imagined other APIs: see [`SHARING_EXTENSIONS`](crate::SHARING_EXTENSIONS).
    pub shares: bool,
    /// What else the driver would not survive. It runs while the shim's state is locked.
    pub rule: Option<Rule>,
}

impl Quirks {
    /// The real driver as it is.
    pub const NONE: Self = Self {
        version: None,
        answers: &[],
        padding: None,
        extra_image_format: None,
        refuses_empty: false,
        lazy: false,
        releases_fail: false,
        vendor: None,
        shares: false,
        rule: None,
    };

    /// Whether the imitated driver would survive this call.
    pub(crate) fn check(&self, call: Call) -> Result<(), String> {
        match (self.version, call.command.since) {
            (Some(has @ (major, minor)), Some(needs)) if needs > has => Err(format!(
                "an OpenCL {major}.{minor} driver has a null slot here"
            )),
            _ => self.rule.map_or(Ok(()), |rule| {
                rule(call.command.name, &|name| call.arg(name))
            }),
        }
    }

    /// The code with which the imitated driver refuses this call, if it does.
    pub(crate) fn refusal(&self, call: Call) -> Option<cl_int> {
        if !self.refuses_empty || !call.command.name.starts_with("clEnqueue") {
            return None;
        }
        let dimensions = call.arg("work_dim").unwrap_or(0);
        if call
            .list::<usize>("global_work_size", dimensions)
            .contains(&0)
        {
            return Some(CL_INVALID_GLOBAL_WORK_SIZE);
        }
        let empty = call.arg("size") == Some(0) || call.list::<usize>("region", 3).contains(&0);
        empty.then_some(CL_INVALID_VALUE)
    }
}
