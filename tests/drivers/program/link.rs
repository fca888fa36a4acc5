//! Separate compilation, libraries and linking.

use cl::BuildFlag;

use super::*;

/// An object with the kernel, and one with the function that it calls.
pub(super) fn objects(context: &Context) -> [Program; 2] {
    [
        storing("twice(21)"),
        "int twice(int x) { return 2 * x; }".into(),
    ]
    .map(|text| {
        let builder = Program::builder(context).header("twice.h", "int twice(int x);");
        builder
            .source("#include \"twice.h\"")
            .source(text)
            .compile()
            .unwrap()
    })
}

#[test]
fn objects_link_into_an_executable_whose_launches_are_checked() {
    let context = cl_tests::context();
    let [main, twice] = objects(&context);
    let program = Program::linker(&context)
        .input(&main)
        .input(&twice)
        .input(&main)
        .link()
        .unwrap();
    drop((main, twice));
    assert_eq!(result(&program), 42);
    let kernel = program.kernel("result").unwrap();
    assert_eq!(
        kernel.signature().unwrap().parameters()[0].type_name(),
        "int*"
    );
}

#[test]
fn a_library_links_like_its_objects() {
    use BuildFlag::*;
    let context = cl_tests::context();
    let [main, twice] = objects(&context);
    let linker = Program::linker(&context).input(&twice);
    for library in [
        linker.clone().link_library(),
        linker.enable_link_options(true).link_library(),
    ] {
        let linker = Program::linker(&context)
            .input(&main)
            .input(&library.unwrap());
        let flags = [
            DenormsAreZero,
            NoSignedZeros,
            FastRelaxedMath,
            NoSubGroupIfp,
        ];
        let linker = flags.into_iter().fold(linker, cl::ProgramLinker::flag);
        assert_eq!(result(&linker.link().unwrap()), 42);
    }
}

#[test]
fn an_object_or_library_says_that_it_cannot_be_launched() {
    let context = cl_tests::context();
    let object = Program::builder(&context)
        .source(storing("1"))
        .compile()
        .unwrap();
    let library = Program::linker(&context)
        .input(&object)
        .link_library()
        .unwrap();
    for (program, what) in [(object, "is a compiled object"), (library, "is a library")] {
        for error in [
            program.kernel("result").unwrap_err(),
            program.kernels().unwrap_err(),
        ] {
            assert!(error.message().contains(what), "{error}");
        }
    }
}

#[test]
fn a_failed_compilation_has_diagnostics() {
    let failed = builder()
        .named_source("o.cl", "\nconstant int a = x;")
        .compile();
    let error = assert_fails(failed, ErrorKind::Build, "o.cl:2:18: error");
    assert_eq!(error.call(), Some("clCompileProgram"));
}

#[test]
fn a_link_that_lacks_a_function_fails() {
    cl_tests::require!(
        !platform_is("Oclgrind"),
        "a driver that resolves symbols in the link"
    );
    let context = cl_tests::context();
    let [main, _] = objects(&context);
    let failed = Program::linker(&context).input(&main).link();
    let error = assert_fails(failed, ErrorKind::Build, "did not link");
    let cause = match error.build_log().unwrap().raw() {
        "" => "there is no log: look for a function",
        _ => "twice",
    };
    assert!(error.message().contains(cause), "{error}");
}

#[test]
fn inputs_that_cannot_be_linked_are_refused() {
    let context = cl_tests::context();
    let [main, _] = objects(&context);
    let foreign = builder().source("").compile().unwrap();
    let built = Program::from_source(&context, "").unwrap();
    let linker = || Program::linker(&context).input(&main);
    for (result, cause) in [
        (Program::linker(&context).link(), "nothing to link"),
        (
            linker().input(&foreign).link(),
            "input 1 of the link belongs to another context",
        ),
        (
            linker().input(&built).link(),
            "input 1 of the link is not an object or a library",
        ),
        (
            linker().flag(BuildFlag::OptDisable).link(),
            "`-cl-opt-disable` is for compiling",
        ),
        (
            linker().flag(BuildFlag::FastRelaxedMath).link_library(),
            "not a library",
        ),
    ] {
        assert_fails(result, ErrorKind::InvalidInput, cause);
    }
}

#[test]
fn a_link_is_for_the_devices_that_its_inputs_share() {
    cl_tests::require!(two_devices().is_some(), "a platform with two devices");
    let (context, [first, second]) = two_devices().unwrap();
    let [_, twice] = objects(&context);
    let main = Program::builder(&context)
        .source("int twice(int);")
        .source(storing("twice(4)"));
    let [on_first, on_second] =
        [&first, &second].map(|d| main.clone().devices([d]).compile().unwrap());
    let apart = Program::linker(&context)
        .input(&on_first)
        .input(&on_second)
        .link();
    assert_fails(apart, ErrorKind::InvalidInput, "no device in common");
    for (main, device) in [(on_first, &first), (on_second, &second)] {
        let linked = Program::linker(&context).input(&twice).input(&main).link();
        if is_pocl_3() && *device == second {
            assert_fails(
                linked,
                ErrorKind::Unsupported,
                "compiled for the same devices",
            );
        } else {
            assert_eq!(
                result_on(&queue_on(&context, device), &linked.unwrap()).unwrap(),
                8
            );
        }
    }
}

#[test]
fn a_struct_of_the_wrong_size_is_refused_after_a_build_and_after_a_link() {
    let context = cl_tests::context();
    let queue = Queue::new(&context).unwrap();
    let builder = Program::builder(&context).source(
        "typedef struct { int a[3]; } Three;\nkernel void k(Three t) {}\n#define Three char",
    );
    let other = Program::builder(&context)
        .source("int f(void) { return 1; }")
        .compile()
        .unwrap();
    let linker = Program::linker(&context)
        .input(&other)
        .input(&builder.clone().compile().unwrap());
    for program in [builder.build(), linker.link()] {
        let kernel = program.unwrap().kernel("k").unwrap();
        // SAFETY: the kernel touches no memory.
        unsafe {
            kernel.launch(&queue, 1, ([0i32; 3],)).unwrap();
            let error = kernel.launch(&queue, 1, ([0i32; 2],)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
        }
        queue.finish().unwrap();
    }
}
