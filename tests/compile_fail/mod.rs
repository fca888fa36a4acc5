//! The rules that make safe code safe, as programs that must not compile. Their markers are the
//! compiler's error codes, which outlast its wording, and each has a neighbour that does compile.

mod bounds;

use crate::refusals::check;

#[test]
fn memory_is_neither_aliased_nor_used_after_its_owner() {
    check("borrows", include_str!("fixtures/borrows.rs"));
}

#[test]
fn only_plain_initialised_data_reaches_a_device() {
    check("data", include_str!("fixtures/data.rs"));
}

#[test]
fn what_runs_on_another_thread_is_send_and_borrows_nothing() {
    check("threads", include_str!("fixtures/threads.rs"));
}

#[test]
fn what_cannot_be_checked_needs_unsafe() {
    check("unchecked", include_str!("fixtures/unchecked.rs"));
}

#[test]
fn a_sealed_trait_cannot_be_implemented() {
    check("sealed", include_str!("fixtures/sealed.rs"));
}
