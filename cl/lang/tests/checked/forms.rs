//! What no run can show of a form, as it only denies the optimiser something.

use cl_lang::checked::Parameter;

use crate::{form, kernel};

/// The text after the helpers that every form has.
fn printed(body: &str) -> String {
    let source = form(&kernel("", body)).unwrap().source;
    source.split_once("memory[i] = 0;\n}").unwrap().1.to_owned()
}

#[test]
fn an_index_from_shared_memory_is_loaded_once() {
    let loads = |body| printed(body).matches("volatile").count();
    assert_eq!(loads("x[n] = x[n + 1] * 2;"), 0);
    assert!(loads("x[x[n]] = 1;") > 0);
    assert!(loads("int i = l[n], j = i + 1; x[j] = 1;") > 0);
    assert!(loads("int v[2] = {x[n], 0}; x[v[n]] = 1;") > 0);
}

#[test]
fn only_a_barrier_that_some_may_miss_costs_a_vote() {
    let votes = |test: &str| {
        printed(&format!("if ({test}) barrier(CLK_LOCAL_MEM_FENCE);"))
            .matches("(ballot,")
            .count()
    };
    assert_eq!(["n", "get_group_id(0) < n"].map(votes), [0, 0]);
    for test in ["get_local_id(0) < n", "x[0]", "l[0]", "atomic_inc(x)"] {
        assert!(votes(test) > 0, "{test}");
    }
}

#[test]
fn no_promise_to_the_optimiser_is_passed_on() {
    let source =
        "kernel void k(global int *restrict x, global const float *restrict y) { *x = *y; }";
    assert!(!form(source).unwrap().source.contains("restrict"));
}

#[test]
fn a_name_in_the_source_cannot_stand_for_one_of_the_form() {
    let text =
        printed("int faults = 1, __cl_allows = 2, record = 3; x[faults + __cl_allows] = record;");
    assert!(
        !text.contains("int faults") && !text.contains("int __cl_allows"),
        "{text}"
    );
}

#[test]
fn each_pointer_says_whether_it_is_read_and_written() {
    let source = "void copy(global int *to, global int *from) { *to = *from; }
        kernel void k(global int *a, global int *b, global int *c) { copy(a, b); }";
    let uses = (crate::read(&crate::assemble(source).unwrap()).plan("k"))
        .unwrap()
        .parameters
        .into_iter()
        .map(|parameter| match parameter {
            Parameter::Pointer {
                is_read,
                is_written,
                ..
            } => (is_read, is_written),
            other => panic!("{other:?}"),
        });
    assert_eq!(
        Vec::from_iter(uses),
        [(false, true), (true, false), (false, false)]
    );
}
