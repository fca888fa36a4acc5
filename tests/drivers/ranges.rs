//! The work-items of a launch, and what is said when they do not fit.

use cl::{Buffer, ErrorKind, Local, NdRange};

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
