//! Correct kernels give the same bytes through `run` and through `launch`.

use cl::{Buffer, Program, ProgramCache};

#[test]
fn a_tour_of_the_language_gives_the_same_bytes() {
    let queue = cl_tests::queue();
    let program = super::builder(&queue)
        .source(include_str!("kernels/language.cl"))
        .build()
        .unwrap();
    let input =
        Buffer::from_iter(&queue, (1..=16u8).map(|n| (f32::from(n) * 0.37).fract())).unwrap();
    let mut differing = Vec::new();
    for name in [
        "data",
        "arithmetic",
        "vectors",
        "control",
        "sequence",
        "corners",
        "device",
    ] {
        let k = program.kernel(name).unwrap();
        for n in [2, 5] {
            let [mut checked, mut plain] =
                [(); 2].map(|()| Buffer::<u32>::zeros(&queue, 128).unwrap());
            k.run(&queue, 1, (&mut checked, &input, n)).unwrap();
            launch!(k, &queue, 1, (&mut plain, &input, n)).unwrap();
            let [checked, plain] = [checked, plain].map(|out| out.to_vec(&queue).unwrap());
            let places = (0..128).filter(|at| checked[*at] != plain[*at]);
            differing.extend(places.map(|at| (name, n, at, checked[at], plain[at])));
            assert_ne!(plain, [0; 128]);
        }
    }
    assert_eq!(differing, []);
}

#[test]
fn a_linked_program_is_checked_across_its_units() {
    let queue = cl_tests::queue();
    let context = queue.context().unwrap();
    let compile = |name: &str, text: &str| {
        Program::builder(&context)
            .named_source(name, text)
            .compile()
            .unwrap()
    };
    let library = compile(
        "get.cl",
        "static int own(void) { return 1; }\nint get(global int *x, int at) { return x[at] + own(); }",
    );
    let main = compile(
        "k.cl",
        "int get(global int *, int); static int own(void) { return 10; }
        kernel void k(global int *x, int at) { x[0] = get(x, at) + own(); }",
    );
    let k = Program::linker(&context)
        .input(&main)
        .input(&library)
        .link()
        .unwrap()
        .kernel("k")
        .unwrap();
    let mut x = Buffer::from_slice(&queue, &[0, 100]).unwrap();
    k.run(&queue, 1, (&mut x, 1)).unwrap();
    assert_eq!(x.to_vec(&queue).unwrap(), [111, 100]);
    k.run(&queue, 1, (&mut x, 2)).unwrap();
    let fault = super::fault_of(queue.finish());
    assert_eq!((fault.file(), fault.line()), ("get.cl", 2));
}

#[test]
fn the_checked_form_is_cached_with_its_program() {
    let (queue, folder) = (cl_tests::queue(), tempfile::tempdir().unwrap());
    let cache = ProgramCache::open(folder.path()).unwrap();
    let mut x = Buffer::<i32>::zeros(&queue, 1).unwrap();
    let files = || {
        let inode = |file: std::io::Result<std::fs::DirEntry>| {
            file.unwrap().metadata().unwrap().created().ok()
        };
        Vec::from_iter(std::fs::read_dir(cache.path()).unwrap().map(inode))
    };
    let stored = [false, true].map(|is_hit| {
        let builder = Program::builder(&queue.context().unwrap()).cache(&cache);
        let program = builder
            .source("kernel void k(global int *x) { x[1] = ++x[0]; }")
            .build()
            .unwrap();
        assert_eq!(program.is_from_cache(), is_hit);
        program
            .kernel("k")
            .unwrap()
            .run(&queue, 1, (&mut x,))
            .unwrap();
        assert_eq!(
            super::complaint(&queue),
            "wrote `x[1]`, but `x` has 1 element"
        );
        files()
    });
    assert_eq!((stored[0].len(), &stored[0]), (2, &stored[1]));
    assert_eq!(x.to_vec(&queue).unwrap(), [2]);
}

/// LLVM's vectoriser takes exponential time on some chains of conditional assignments.
#[test]
fn a_long_unrolled_row_of_checks_is_compiled() {
    cl_tests::isolate::isolated(
        |child| child.env("POCL_KERNEL_CACHE", "0"),
        || {
            let queue = cl_tests::queue();
            let source = "kernel void k(global int *x, global const int *y, int stride, int rows) {
                local float tile[64];
                int id = get_global_id(0);
                float total = 0;
                for (int start = 0; start < rows; start += 64) {
                    tile[get_local_id(0)] = 2;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    #pragma unroll
                    for (int i = 0; i < 64; i++) total += tile[i] * y[(start + i) * stride + id];
                    barrier(CLK_LOCAL_MEM_FENCE);
                }
                x[id] = total;
            }";
            let (mut x, y) = (
                Buffer::<i32>::zeros(&queue, 64).unwrap(),
                Buffer::filled(&queue, 128, 1).unwrap(),
            );
            let range = cl::NdRange::new(64).local(64);
            super::kernel(&queue, source)
                .run(&queue, range, (&mut x, &y, 1, 64))
                .unwrap();
            assert_eq!(x.to_vec(&queue).unwrap(), [128; 64]);
        },
    );
}
