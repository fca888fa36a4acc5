//! What the algorithms ask of a driver.

use cl::algorithms::*;
use cl::vector::Uint4;
use cl::{Buffer, Queue};
use cl_shim::{Fault, Quirks, state};

use crate::{calls, on_shim};

#[test]
fn a_sort_that_gets_no_memory_leaves_keys_and_values_as_they_were() {
    on_shim(Quirks::NONE, || {
        let queue = cl_tests::queue();
        let keys = Vec::from_iter((0..2000u32).rev());
        let values = Vec::from_iter(keys.iter().map(|key| Uint4::from([*key; 4])));
        // Gives the calls that it made, and whether it failed.
        let sort = |queue: &Queue, failing: Option<usize>| {
            let mut x = Buffer::from_slice(queue, &keys).unwrap();
            let mut y = Buffer::from_slice(queue, &values).unwrap();
            free_scratch(&queue.context().unwrap()).unwrap();
            state().trace = Some(Vec::new());
            state().fault = failing.map(|after| Fault {
                after,
                lasting: true,
                struck: None,
            });
            let failed = x.sort_with_values(queue, &mut y, Order::Ascending).is_err();
            state().fault = None;
            let trace = state().trace.take().unwrap();
            assert_eq!(x.to_vec(queue).unwrap() == keys, failed);
            assert_eq!(y.to_vec(queue).unwrap() == values, failed);
            (trace, failed)
        };
        sort(&queue, None);
        let (trace, _) = sort(&queue, None);
        let allocations =
            Vec::from_iter((0..trace.len()).filter(|at| trace[*at] == "clCreateBuffer"));
        assert!(allocations.len() >= 4, "{trace:?}");
        assert!(allocations.into_iter().all(|at| sort(&queue, Some(at)).1));
    });
}

#[test]
fn a_repeated_call_builds_and_allocates_nothing() {
    on_shim(Quirks::NONE, || {
        let queue = cl_tests::queue();
        let x = Buffer::filled(&queue, 5000, 1u32).unwrap();
        let costs = [1, 2, 3].map(|a: u32| {
            let scaled = x.iter().with("a", a).map::<u32>("a * x");
            assert_eq!(scaled.sum(&queue).unwrap(), 5000 * a);
            ["clBuildProgram", "clCreateKernel", "clCreateBuffer"].map(calls)
        });
        assert_eq!([costs[1], costs[2]], [costs[0]; 2]);
    });
}
