//! One query put to one object, and the explanation when it fails.

use std::borrow::Cow;

use cl_sys::ErrorCode;
use cl_sys::info::Query;

use super::source::{Answer, Source};
use crate::base::error::{ErrorKind, Fault, Res, fault};
use crate::device::Support;
use crate::types::version::Version;

/// What the registry says about a query.
pub(crate) struct About {
    pub name: Cow<'static, str>,
    pub command: &'static str,
    pub result_type: &'static str,
    since: Option<Version>,
    extensions: &'static [&'static str],
}

impl About {
    fn of<Q: Query>(query: Q) -> Self {
        Self {
            name: query.name().into(),
            command: Q::COMMAND,
            result_type: query.result_type().unwrap_or_default(),
            since: query
                .since()
                .map(|(major, minor)| Version::new(major, minor, 0)),
            extensions: query.extensions(),
        }
    }

    fn is_offered_by(&self, support: &Support) -> bool {
        // An object is asked its first queries before its version is known.
        let version = support.version.max(Version::V1_0);
        self.since.is_some_and(|since| since <= version)
            || self.extensions.iter().any(|name| support.has(name))
    }
}

/// A query and its object. The readers take this as `dyn`, so each is compiled only once.
pub(crate) trait Question {
    /// # Safety
    /// As for [`Source::fetch`].
    unsafe fn fetch(&self, answer: Answer) -> Res<()>;
    fn about(&self) -> About;
    fn support(&self) -> &Support;
    /// Whether the object has a version or an extension that brings this query, under any name.
    fn is_offered(&self) -> bool;
}

pub(super) struct Bound<'a, S: Source<Q>, Q> {
    pub source: &'a S,
    pub extra: S::Extra<'a>,
    pub query: Q,
}

impl<S: Source<Q>, Q: Query> Question for Bound<'_, S, Q> {
    #[inline(always)]
    unsafe fn fetch(&self, answer: Answer) -> Res<()> {
        // SAFETY: the caller vouches for `answer`.
        unsafe { self.source.fetch(self.extra, self.query.raw(), answer) }
    }

    fn about(&self) -> About {
        About::of(self.query)
    }

    fn support(&self) -> &Support {
        self.source.support()
    }

    fn is_offered(&self) -> bool {
        let offered = |query: &Q| About::of(*query).is_offered_by(self.support());
        let is_twin = |other: &&Q| {
            other.raw() == self.query.raw() && other.result_type() == self.query.result_type()
        };
        offered(&self.query) || Q::ALL.iter().filter(is_twin).any(offered)
    }
}

/// A query that the registry does not have, and its object.
pub(super) struct Numbered<'a, S: Source<Q>, Q> {
    pub source: &'a S,
    pub extra: S::Extra<'a>,
    pub number: u32,
}

impl<S: Source<Q>, Q: Query> Question for Numbered<'_, S, Q> {
    unsafe fn fetch(&self, answer: Answer) -> Res<()> {
        // SAFETY: the caller vouches for `answer`.
        unsafe { self.source.fetch(self.extra, self.number, answer) }
    }

    fn about(&self) -> About {
        About {
            name: format!("the query {:#06X}", self.number).into(),
            command: Q::COMMAND,
            result_type: "",
            since: None,
            extensions: &[],
        }
    }

    fn support(&self) -> &Support {
        self.source.support()
    }

    fn is_offered(&self) -> bool {
        false
    }
}

impl dyn Question + '_ {
    /// Puts the answer in `buffer`, and gives the size that the driver reports, if it reports one.
    #[inline]
    pub(super) fn fetch_into(&self, buffer: &mut [u8]) -> Res<usize> {
        let (size, mut reported) = (buffer.len(), buffer.len());
        let value = match size {
            0 => std::ptr::null_mut(),
            _ => buffer.as_mut_ptr().cast(),
        };
        // SAFETY: both pointers are writable for their sizes. The readers pass only zeroed
        // buffers, so a driver that looks for pointers of ours in one finds null.
        unsafe {
            self.fetch(Answer {
                size,
                value,
                size_ret: &raw mut reported,
            })?
        };
        Ok(reported)
    }

    /// An error for an answer that makes no sense.
    #[cold]
    pub(super) fn nonsense(&self, what: std::fmt::Arguments) -> Fault {
        let About { name, command, .. } = self.about();
        let fault = fault!(Driver, "{name}: the driver answered {what}").with_call(command);
        self.blame_support(fault)
    }

    /// Says why the driver refused. Drivers answer more than they list, so this never comes first.
    #[cold]
    pub(super) fn explain(&self, fault: Fault) -> Fault {
        let name = self.about().name;
        match fault.code() {
            Some(ErrorCode::INVALID_VALUE) if self.is_offered() => {
                let subject = &self.support().subject;
                fault.with_message(format!(
                    "{name} was refused, although {subject} should have it"
                ))
            }
            Some(ErrorCode::INVALID_VALUE | ErrorCode::INVALID_OPERATION) => {
                self.blame_support(fault.about(name))
            }
            Some(_) => fault.about(name),
            None => fault,
        }
    }

    /// If the object never claimed to have the query, that is the cause to report.
    fn blame_support(&self, fault: Fault) -> Fault {
        if self.is_offered() {
            return fault;
        }
        let About {
            name,
            since,
            extensions,
            ..
        } = self.about();
        let Support {
            subject, version, ..
        } = self.support();
        let extensions = extensions.join(" or ");
        let message = match since {
            Some(since) if extensions.is_empty() => {
                format!("{name} needs OpenCL {since}, but {subject} has OpenCL {version}")
            }
            Some(since) => format!(
                "{name} needs OpenCL {since} or {extensions}, but {subject} has OpenCL {version} \
                 and no such extension"
            ),
            None if extensions.is_empty() => format!("{subject} does not answer {name}"),
            None => format!("{name} needs {extensions}, which {subject} does not have"),
        };
        fault
            .with_kind(ErrorKind::Unsupported)
            .with_message(message)
    }

    /// Succeeds only if the answer is sure to hold real pointers.
    ///
    /// A driver that lacks a query may use its number for something else.
    pub(super) fn require_offered(&self) -> Res<()> {
        match self.is_offered() {
            true => Ok(()),
            false => {
                Err(self.blame_support(fault!(Unsupported, "").with_call(self.about().command)))
            }
        }
    }
}
