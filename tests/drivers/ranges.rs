//! The work-items of a launch, and what is said when they do not fit.

use cl::{Buffer, ErrorKind, Local, NdRange, Program};
use cl_tests::isolate::isolated;
use cl_tests::{kernel_of, require};

use crate::launches::{refused, setup};

#[test]
fn ranges_have_dimensions_offsets_and_groups() {
    let (queue, kernel) = setup("ids");
    let mut out = Buffer::<u32>::zeros(&queue, 64).unwrap();
    launch!(
        kernel,
        &queue,
        NdRange::new([2, 1, 1]).offset([2, 3, 1]).local([2, 1, 1]),
        (&mut out,)
    )
    .unwrap();
    launch!(
        kernel,
        &queue,
        NdRange::new([1, 2]).local([1, 2]),
        (&mut out,)
    )
    .unwrap();
    launch!(kernel, &queue, 0, (&mut out,)).unwrap();
    launch!(kernel, &queue, [4, 0], (&mut out,)).unwrap();
    let set: Vec<_> = out
        .to_vec(&queue)
        .unwrap()
        .into_iter()
        .enumerate()
        .filter(|(_, value)| *value != 0)
        .collect();
    assert_eq!(set, [(0, 212), (4, 212), (30, 321), (31, 321)]);
}

#[test]
fn a_range_that_does_not_fit_gives_the_sizes() {
    let (queue, kernel) = setup("reverse");
    let device = queue.device().unwrap();
    let mut x = Buffer::<i32>::zeros(&queue, 1 << 16).unwrap();
    let mut check = |range: NdRange, local: usize, message: &str| {
        let result = launch!(kernel, &queue, range, (&mut x, Local::<i32>::new(local)));
        refused(
            result,
            ErrorKind::WorkSize,
            &format!("kernel `reverse`: {message}"),
        );
    };
    check(
        NdRange::new(1000).local(48),
        48,
        "local size 48 does not divide global size 1000",
    );
    let limit = kernel.work_group_size(&device).unwrap();
    let beyond = 2 * device.max_work_group_size().unwrap();
    check(
        NdRange::new(beyond).local(beyond),
        1,
        &format!("{beyond} work-items exceed this kernel's limit of {limit}"),
    );
    check(
        NdRange::new([8, 8]).local(8),
        8,
        "the local size has 1 dimension, the global size has 2",
    );
    check(NdRange::new(8).local(0), 8, "local size 0 has a 0");
    check(
        NdRange::new(8).offset(usize::MAX),
        8,
        &format!("offset {} plus global size 8 overflows", usize::MAX),
    );

    let error = launch!(kernel, &queue, 8, (&mut x, Local::<i32>::new(1 << 28))).unwrap_err();
    assert!(
        error
            .message()
            .starts_with("kernel `reverse`: needs 1 GiB of local memory, the device has "),
        "{error}"
    );
    let fixed = kernel.program().unwrap().kernel("fixed").unwrap();
    let message = "kernel `fixed`: requires local size 4x1x1, got 8";
    refused(
        launch!(fixed, &queue, NdRange::new(8).local(8), (&mut x,)),
        ErrorKind::WorkSize,
        message,
    );
}

#[test]
fn a_required_group_size_is_used_when_none_is_given() {
    let (queue, k) = kernel_of(
        "kernel __attribute__((reqd_work_group_size(4, 1, 1))) void k(global int *x) {
            x[get_global_id(0)] += get_local_size(0);
        }",
    );
    let mut x = Buffer::<i32>::zeros(&queue, 16).unwrap();
    // The second and third would take the short way.
    for range in [
        NdRange::new(16),
        NdRange::new(16).local(4),
        NdRange::new(16),
    ] {
        launch!(k, &queue, range, (&mut x,)).unwrap();
    }
    assert_eq!(x.to_vec(&queue).unwrap(), [12; 16]);
}

#[test]
fn large_private_arrays_get_a_group_that_fits_also_from_a_binary() {
    require!(!crate::is_oclgrind(), "a driver that is fast enough");
    // The second cannot be checked, and the checker cannot even parse the third.
    let extras = [
        "",
        "if (x[0] < 0) *(global int *)(size_t)x[0] = 0;",
        "__typeof__(id) other = id;",
    ];
    isolated(
        |child| child,
        || {
            for extra in extras {
                let (queue, k) = kernel_of(&format!(
                    "kernel void k(global int *x) {{
                        int t[1024], id = get_global_id(0);
                        for (int i = 0; i < 1024; i++) t[i] = x[id] + i;
                        barrier(CLK_LOCAL_MEM_FENCE);
                        x[id] = t[(x[id] + id) % 1024]; {extra}
                    }}"
                ));
                let binaries = k.program().unwrap().binaries().unwrap();
                // SAFETY: they have just come from this device.
                let loaded =
                    unsafe { Program::from_binaries(&queue.context().unwrap(), &binaries) };
                for k in [k, loaded.unwrap().kernel("k").unwrap()] {
                    let mut x = Buffer::<i32>::zeros(&queue, 1 << 15).unwrap();
                    launch!(k, &queue, x.len(), (&mut x,)).unwrap();
                    assert!(
                        x.to_vec(&queue)
                            .unwrap()
                            .into_iter()
                            .eq((0..1 << 15).map(|id| id % 1024))
                    );
                }
            }
        },
    );
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_range_past_a_drivers_limit_is_right_or_refused() {
    let (queue, k) = kernel_of(
        "kernel void k(global int *x, ulong last) { if (get_global_id(0) == last) *x += 1; }",
    );
    let mut x = Buffer::<i32>::zeros(&queue, 1).unwrap();
    let start = 10_000_000_000;
    match launch!(
        k,
        &queue,
        NdRange::new(1024).offset(start),
        (&mut x, start + 1023)
    ) {
        Ok(()) => assert_eq!(x.to_vec(&queue).unwrap(), [1]),
        Err(error) => assert!(error.message().contains("only ids below 2^31"), "{error}"),
    }
    let platform = queue.device().unwrap().platform().unwrap().name().unwrap();
    let (range, limit) = match platform {
        _ if platform.contains("Portable") => (NdRange::new(1 << 32).local(1), "2^"),
        _ if platform.contains("Intel") || platform.contains("NVIDIA") => {
            (NdRange::new(start), "2^31")
        }
        _ => return,
    };
    launch!(k, &queue, 1, (&mut x, start)).unwrap();
    let error = launch!(k, &queue, range, (&mut x, start)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WorkSize);
    assert!(error.message().contains(limit), "{error}");
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_kernel_that_counts_by_groups_may_have_more_than_2_31_work_items() {
    require!(!crate::is_oclgrind(), "a driver that is fast enough");
    let (queue, k) = kernel_of(
        "kernel void k(global int *x, ulong last) {
            if (get_group_id(0) * get_local_size(0) + get_local_id(0) == last) *x += 1;
        }",
    );
    let (mut x, count) = (Buffer::<i32>::zeros(&queue, 1).unwrap(), (1 << 31) + 1024);
    launch!(
        k,
        &queue,
        NdRange::new(count).local(256),
        (&mut x, count - 1)
    )
    .unwrap();
    assert_eq!(x.to_vec(&queue).unwrap(), [1]);
}

#[test]
fn the_suggested_local_size_sizes_local_memory() {
    let (queue, kernel) = setup("reverse");
    let mut x = Buffer::from_iter(&queue, 0..1000i32).unwrap();
    let range = kernel
        .suggest_local_size(&queue, 1000, (&x, Local::<i32>::new(1)))
        .unwrap();
    let size = range.local_size().unwrap()[0];
    launch!(kernel, &queue, range, (&mut x, Local::<i32>::new(size))).unwrap();
    assert_eq!(x.to_vec(&queue).unwrap()[0], size as i32 - 1);
    let fixed = kernel.program().unwrap().kernel("fixed").unwrap();
    assert_eq!(
        fixed
            .suggest_local_size(&queue, 64, (&x,))
            .unwrap()
            .local_size(),
        Some(&[4][..])
    );
}
