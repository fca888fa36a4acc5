//! What a fault says.

use cl::{Buffer, ErrorKind, KernelFaultKind, NdRange, Program};

use super::{complaint, fault_of, kernel};

#[test]
fn a_fault_names_the_element_the_line_the_work_item_and_the_launch() {
    let queue = cl_tests::queue();
    let source = "#include \"last.h\"
kernel void blur(global float *out) {
    float sum = 18;
    int i = get_global_id(0) == LAST && get_global_id(1) ? 1024 : get_global_id(0);
    out[i] = sum / 9;
}";
    let builder =
        Program::builder(&queue.context().unwrap()).header("kernels/last.h", "#define LAST 7\n\n");
    let program = builder
        .named_source("kernels/blur.cl", source)
        .build()
        .unwrap();
    let mut out = Buffer::<f32>::zeros(&queue, 1024).unwrap();
    let blur = program.kernel("blur").unwrap();
    let (line, launched) = (line!(), blur.run(&queue, [8, 2], (&mut out,)));
    launched.unwrap();

    let error = out.to_vec(&queue).unwrap_err();
    let fault = error.kernel_fault().unwrap();
    assert_eq!(
        (fault.launched_at().file(), fault.launched_at().line()),
        (file!(), line)
    );
    let expected = format!(
        "kernel `blur` wrote `out[1024]`, but `out` has 1024 elements
kernels/blur.cl:5:5, in work-item (7, 1)
 5 |     out[i] = sum / 9;
   |     ^
  launched at {}",
        fault.launched_at()
    );
    assert_eq!(
        (error.kind(), error.to_string()),
        (ErrorKind::KernelFault, expected)
    );
    assert_eq!(
        (fault.kernel(), fault.kind()),
        ("blur", KernelFaultKind::OutOfBounds)
    );
    assert_eq!((fault.variable(), fault.is_write()), (Some("out"), true));
    assert_eq!((fault.index(), fault.size()), (&[1024][..], &[1024][..]));
    assert_eq!(
        (fault.file(), fault.line(), fault.column()),
        ("kernels/blur.cl", 5, 5)
    );
    assert_eq!(fault.work_item(), [7, 1]);
    assert_eq!(
        out.to_vec(&queue).unwrap()[..9],
        [2., 2., 2., 2., 2., 2., 2., 2., 0.]
    );
}

#[test]
fn a_fault_in_a_header_or_a_macro_is_at_the_users_line_and_names_the_kernels_parameter() {
    let queue = cl_tests::queue();
    let header =
        "#define AT(p, i) p[i]\nint get(global const int *from) {\n\treturn AT(from, -3);\n}";
    let source =
        "#include <get.h>\nkernel void k(global const int *a, global int *b) { *b = get(a + 1); }";
    let builder = Program::builder(&queue.context().unwrap()).header("get.h", header);
    let k = builder.source(source).build().unwrap().kernel("k").unwrap();
    let [a, mut b] = [(); 2].map(|()| Buffer::filled(&queue, 1, 5).unwrap());
    k.run(&queue, NdRange::new(1).offset(9), (&a, &mut b))
        .unwrap();
    let text = fault_of(queue.finish()).to_string();
    let expected = "kernel `k` read `a[-2]`, but `a` has 1 element\nget.h:3:12, in work-item (9)\n \
                    3 | \treturn AT(from, -3);\n   | \t          ^\n";
    assert!(text.starts_with(expected), "{text}");
    assert_eq!(b.to_vec(&queue).unwrap(), [0]);
}

#[test]
fn a_million_work_items_on_a_thousand_elements_do_only_the_thousand() {
    let queue = cl_tests::queue();
    let k = kernel(
        &queue,
        "kernel void k(global int *x) { x[get_global_id(0)] = 1; }",
    );
    let mut x = Buffer::<i32>::zeros(&queue, 1000).unwrap();
    let count = if crate::is_oclgrind() {
        2000
    } else {
        1_000_000
    };
    k.run(&queue, count, (&mut x,)).unwrap();
    assert!(complaint(&queue).ends_with("but `x` has 1000 elements"));
    assert_eq!(x.to_vec(&queue).unwrap(), [1; 1000]);
}

#[test]
fn a_mistake_in_the_source_is_still_in_the_drivers_words() {
    let source = "kernel void k(global int *x) { x[0] = missing; }";
    let error = Program::from_source(&cl_tests::context(), source).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Build);
    assert!(
        error.message().contains("undeclared identifier 'missing'"),
        "{error}"
    );
}
