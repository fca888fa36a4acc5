//! What imitations of whole extensions need.

use std::collections::BTreeMap;
use std::ptr::null;

use cl_sys::*;

use crate::call::{Call, driver, word};

/// The words of the list `name` up to the key 0. A key among `lists` has a list for its value.
pub(crate) fn properties(call: Call, name: &str, lists: &[u64]) -> BTreeMap<u64, Vec<u64>> {
    let mut words = (1..).map(|count| call.list::<u64>(name, count).last().copied().unwrap_or(0));
    let mut all = BTreeMap::new();
    while let Some(key @ 1..) = words.next() {
        let value = match lists.contains(&key) {
            true => Vec::from_iter(words.by_ref().take_while(|word| *word != 0)),
            false => Vec::from_iter(words.next()),
        };
        all.insert(key, value);
    }
    all
}

/// Answers a query with `items`.
pub(crate) fn give<T: Copy>(call: Call, items: &[T]) -> u64 {
    if call.arg("param_value") != Some(0)
        && call.arg("param_value_size") < Some(size_of_val(items) as u64)
    {
        return call.fail(CL_INVALID_VALUE);
    }
    call.write("param_value", items);
    call.write("param_value_size_ret", &[size_of_val(items)]);
    0
}

/// Puts a marker in the place of `call`, which also waits for `more`.
pub(crate) fn mark(call: Call, more: Option<cl_event>, event: *mut cl_event) -> u64 {
    let waits = Vec::from_iter(
        call.wait_list()
            .iter()
            .map(|event| *event as cl_event)
            .chain(more),
    );
    let list = if waits.is_empty() {
        null()
    } else {
        waits.as_ptr()
    };
    // SAFETY: the caller's queue and events are live.
    word(
        unsafe {
            driver().clEnqueueMarkerWithWaitList(call.args[0] as _, waits.len() as u32, list, event)
        }
        .unwrap(),
    )
}
