//! What stands behind the generated getters: asking a driver, and distrusting its answer.

pub(crate) mod element;
mod partitions;
mod question;
pub(crate) mod read;
mod results;
pub(crate) mod sets;
pub(crate) mod source;
#[cfg(test)]
mod tests;
mod value;

use cl_sys::info::Query;

use self::element::IntoValue;
use self::question::Bound;
pub(crate) use self::question::Question;
pub use self::results::ImageFormat;
use self::source::Source;
use self::value::Value;
use crate::base::error::{Res, Result};

/// The content of `cl::info`.
pub(crate) mod public {
    pub use cl_sys::info::*;

    pub use super::partitions::{PartitionKind, PartitionType};
    pub use super::results::{NameVersion, Uuid};
    pub use super::value::Value;
    pub use crate::generated::records::*;
}

/// Asks `source` the `query`, and reads the answer with one of the functions in [`read`].
#[inline]
#[track_caller]
pub(crate) fn get<'a, S: Source<Q>, Q: Query, T>(
    source: &'a S,
    extra: S::Extra<'a>,
    query: Q,
    read: fn(&dyn Question) -> Res<T>,
) -> Result<T> {
    Ok(read(&Bound {
        source,
        extra,
        query,
    })?)
}

/// As [`get`], with a reader that is told the query.
#[track_caller]
pub(crate) fn get_value<'a, S: Source<Q>, Q: Query>(
    source: &'a S,
    extra: S::Extra<'a>,
    query: Q,
    read: fn(&dyn Question, Q) -> Res<Value>,
) -> Result<Value> {
    Ok(read(
        &Bound {
            source,
            extra,
            query,
        },
        query,
    )?)
}

/// The answer of a getter that is written by hand, for the untyped method.
pub(crate) fn by_hand(answer: Result<impl IntoValue>) -> Result<Value> {
    answer.map(IntoValue::into_value)
}
