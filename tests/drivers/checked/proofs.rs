//! What `Kernel::prove` finds, and that a launch with other numbers gets its checks back.

use cl::CheckReason::{self, *};
use cl::{Buffer, NdRange};

use super::{Guarded, complaint, kernel};

/// Why each check of `body` stays, with 100 elements in `x`, 100 for `n`, and 128 work-items in groups of 16.
#[track_caller]
fn reasons(body: &str) -> Vec<CheckReason> {
    let queue = cl_tests::queue();
    let source = format!(
        "int wrap(int i, int n) {{ return i % n; }}
        void put(global int *to, int i) {{ to[i] = 1; }}
        kernel void k(global int *x, int n) {{ int i = get_global_id(0); {body} }}"
    );
    let mut x = Buffer::<i32>::zeros(&queue, 100).unwrap();
    let proof = kernel(&queue, &source)
        .prove(&queue, NdRange::new(128).local(16), (&mut x, 100))
        .unwrap();
    Vec::from_iter(proof.remaining().iter().map(cl::Check::reason))
}

#[test]
fn a_proof_follows_arithmetic_guards_loops_pointers_and_helpers() {
    let proved = [
        "if (i < n) x[i] = 1;",
        "x[i / 2 + (i & 31)] = x[i >> 1] + x[i % n];",
        "x[min(i, n - 1)] = x[clamp(i - 5, 0, n - 1)] + x[max(99 - i, 0)];",
        "x[(uchar)(i * 77) / 3] = 1;",
        "if ((uint)(i - 10) < n) x[i - 10] = 1;",
        "for (int j = i; j < n; j += get_global_size(0)) x[j] = 1;",
        "for (int j = n - 1; j >= 0; j -= 3) x[j] = 1;",
        "global int *p = x + 90; for (int j = 0; j < 10; j++) *p++ = 1;",
        "put(x + 1, wrap(i, n - 1));",
        "x[get_group_id(0) * 10 + get_local_id(0)] = 1;",
        "int at = x[0]; if (at >= 0 && at < n) x[at] = x[at & 63];",
        "if (i >= n) return; x[n - 1 - i] = 1;",
    ];
    assert_eq!(reasons(&proved.concat()), []);
}

#[test]
fn a_check_that_stays_has_its_reason() {
    assert_eq!(reasons("x[x[0]] = 1;"), [Data]);
    assert_eq!(
        reasons("x[0] = 1;\nif (i <= n) x[i] = 1;"),
        [Fallback, MayFail]
    );
    assert_eq!(
        reasons("*(global short *)((global char *)x + i) = 1;"),
        [Alignment]
    );
    assert_eq!(reasons("x[popcount(i)] = 1;"), [NotFollowed]);
    assert_eq!(
        reasons("for (uchar j = 1; j != 0; j++) x[j] = 1;"),
        [MayFail]
    );
    assert_eq!(reasons("x[0] = 7 / (i - 3);"), [Fallback, MayFail]);
}

#[test]
fn the_manuals_advice_removes_a_check() {
    assert_eq!(reasons("x[clamp(x[0], 0, 1)] = 1;"), [Fallback; 0]);
    assert_eq!(
        reasons("uint at = x[0]; if (at < 2) x[at << 0] = 1;"),
        [Fallback; 0]
    );
}

#[test]
fn a_proof_prints_the_line_of_each_check_that_stays() {
    let queue = cl_tests::queue();
    let k = kernel(
        &queue,
        "kernel void k(global int *x) {\n  int at = x[0];\n  x[at] = 1;\n}",
    );
    let proof = k
        .prove(&queue, 1, (&mut Buffer::<i32>::zeros(&queue, 1).unwrap(),))
        .unwrap();
    assert_eq!(
        proof.to_string(),
        "1 of 2 checks are proved needless\n<source>:3:3: stays, as it depends on data"
    );
}

#[test]
fn a_launch_that_differs_from_a_proved_one_in_one_number_is_checked() {
    let queue = cl_tests::queue();
    let k = kernel(
        &queue,
        "kernel void k(global uint *x, int by) { x[(int)get_global_id(0) + by] += 1; }",
    );
    let (mut x, mut short) = (Guarded::new(&queue, &[0; 8]), Guarded::new(&queue, &[0; 7]));
    for round in 1..3 {
        k.run(&queue, 8, (&mut x.view(), 0)).unwrap();
        queue.finish().unwrap();
        for (range, by) in [
            (NdRange::new(9), 0),
            (NdRange::new(8).offset(1), 0),
            (NdRange::new(8), 1),
        ] {
            k.run(&queue, range, (&mut x.view(), by)).unwrap();
            assert_eq!(complaint(&queue), "read `x[8]`, but `x` has 8 elements");
        }
        k.run(&queue, 8, (&mut x.view(), -1)).unwrap();
        assert_eq!(complaint(&queue), "read `x[-1]`, but `x` has 8 elements");
        k.run(&queue, 8, (&mut short.view(), 0)).unwrap();
        assert_eq!(complaint(&queue), "read `x[7]`, but `x` has 7 elements");
        assert_eq!(
            (x.elements(&queue)[3], short.elements(&queue)[3]),
            (5 * round, round)
        );
    }
}

#[test]
fn arithmetic_that_overflows_in_a_later_launch_still_wraps() {
    let queue = cl_tests::queue();
    let k = kernel(
        &queue,
        "kernel void k(global int *x, int n) { x[n + 1 > n] = 1; }",
    );
    for (n, wanted) in [(5, [0, 1]), (i32::MAX, [1, 0])] {
        let mut x = Buffer::<i32>::zeros(&queue, 2).unwrap();
        k.run(&queue, 1, (&mut x, n)).unwrap();
        assert_eq!(x.to_vec(&queue).unwrap(), wanted);
    }
}
