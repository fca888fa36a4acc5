//! Kernels that a driver renames, or cannot create.

use cl::ProgramCache;

use super::*;

#[test]
fn a_kernel_may_be_called_like_a_built_in_function() {
    let folder = Folder::new();
    let cache = ProgramCache::open(folder.path("")).unwrap();
    let source = "kernel void step(global int *x, int mix) { *x += mix; } kernel void _cl_own(int my_cl_step_size) {}";
    let builder = builder().source(source).cache(&cache);
    for program in [builder.clone().build(), builder.build()].map(Result::unwrap) {
        let queue = Queue::new(&program.context().unwrap()).unwrap();
        let step = program.kernel("step").unwrap().duplicate().unwrap();
        assert_eq!(format!("{step:?}"), "Kernel step(global int* x, int mix)");
        let mut x = Buffer::<i32>::zeros(&queue, 1).unwrap();
        launch!(step, &queue, 1, (&mut x, 2)).unwrap();
        step.run(&queue, 1, (&mut x, 3)).unwrap();
        assert_eq!(x.to_vec(&queue).unwrap(), [5]);
        assert!(program.kernel_names().unwrap().contains(&"step".into()));
        let error = program.kernel("own").unwrap_err();
        assert_eq!(
            error.message(),
            "no kernel `own`; this program has `_cl_own`, `step`"
        );
    }
}

#[test]
fn a_kernel_may_be_called_like_a_part_of_a_name_in_its_checked_form() {
    let program = builder()
        .source("kernel void all(global int *x) { x[x[0]] = 1; }")
        .build()
        .unwrap();
    let queue = Queue::new(&program.context().unwrap()).unwrap();
    let mut x = Buffer::<i32>::zeros(&queue, 1).unwrap();
    program
        .kernel("all")
        .unwrap()
        .run(&queue, 1, (&mut x,))
        .unwrap();
    assert_eq!(x.to_vec(&queue).unwrap(), [1]);
}

#[test]
fn a_kernel_that_the_driver_cannot_create_is_an_error_and_the_others_work() {
    let folder = Folder::new();
    let cache = ProgramCache::open(folder.path("")).unwrap();
    // Oclgrind's optimiser makes a rotation of this, which its interpreter lacks.
    let source = "kernel void k(global uint *o) { o[0] = (o[0] << 7) | (o[0] >> 25); }";
    let builder = builder().source(source).source(storing("4")).cache(&cache);
    for program in [builder.clone().build(), builder.clone().build()].map(Result::unwrap) {
        assert_eq!(result(&program), 4);
        let error = program.kernel("reslut").unwrap_err();
        assert!(error.message().ends_with("has `k`, `result`"), "{error}");
        for made in [program.kernel("k").map(drop), program.kernels().map(drop)] {
            assert_eq!(made.is_err(), crate::is_oclgrind());
            assert!(
                made.err()
                    .is_none_or(|error| error.message().contains("cannot create it"))
            );
        }
    }
    let advised = builder.flag(cl::BuildFlag::OptDisable).build().unwrap();
    assert_eq!(advised.kernels().unwrap().len(), 2);
}

#[test]
fn oclgrind_quotes_the_line_that_it_names() {
    cl_tests::require!(crate::is_oclgrind(), "Oclgrind");
    if cl_tests::isolate::case().is_none() {
        let said = cl_tests::isolate::rerun("only", |child| child);
        for (place, text) in [("At line 4 ", "x[1] = 1;"), ("At line 2 ", "x[2] = 2;")] {
            let quoted = said.lines().skip_while(|line| !line.contains(place)).nth(1);
            assert!(quoted.unwrap().contains(text), "{said}");
        }
        return;
    }
    let folder = Folder::new();
    folder.write("a.h", "void far(global int *x) {\n x[2] = 2;\n}\n");
    let source =
        "#include \"a.h\"\n\nkernel void result(global int *x) {\n x[1] = 1;\n far(x);\n}\n";
    let builder = builder().file(folder.write("k.cl", source)).define("A", 1);
    assert_eq!(
        result(&builder.flag(cl::BuildFlag::OptDisable).build().unwrap()),
        0
    );
}
