//! Binaries, the choice of devices, and built-in kernels.

use cl::{Partition, ProgramBinary};

use super::*;

fn reload(program: &Program) -> Program {
    // SAFETY: the binaries have just come from these devices.
    unsafe { Program::from_binaries(&program.context().unwrap(), &program.binaries().unwrap()) }
        .unwrap()
}

#[test]
fn saved_bytes_run_in_another_context() {
    let saved = builder()
        .source(storing("11"))
        .build()
        .unwrap()
        .binaries()
        .unwrap();
    assert_eq!(saved.len(), 1);
    let binary = ProgramBinary::new(saved[0].device(), saved[0].bytes());
    // SAFETY: the bytes have just come from this device.
    let program = unsafe { Program::from_binaries(&cl_tests::context(), &[binary]) }.unwrap();
    assert_eq!(result(&program), 11);
}

#[test]
fn a_reloaded_program_has_the_results_and_the_checks_of_the_original() {
    let source = "typedef float real; typedef struct { int a[16]; } S;
        kernel void twice(global real *x, real a) { x[0] *= a; }
        kernel void last(global int *x, S s, global S *more) { x[0] = s.a[15]; }";
    let built = builder()
        .source(source)
        .options("-cl-denorms-are-zero")
        .build()
        .unwrap();
    let (context, binary) = (built.context().unwrap(), &built.binaries().unwrap()[0]);
    let saved = ProgramBinary::deserialize(binary.device(), binary.serialize()).unwrap();
    assert_eq!(saved, ProgramBinary::new(binary.device(), binary.bytes()));
    // SAFETY: the bytes have just come from this device.
    let restored = unsafe { Program::from_binaries(&context, &[saved]) }.unwrap();

    let queue = Queue::new(&context).unwrap();
    let behaviour = |program: &Program| {
        let (twice, last) = (
            program.kernel("twice").unwrap(),
            program.kernel("last").unwrap(),
        );
        let mut x = Buffer::from_slice(&queue, &[1e-40f32]).unwrap();
        let mut y = Buffer::<i32>::zeros(&queue, 18).unwrap();
        let odd = Buffer::<[i32; 5]>::zeros(&queue, 16).unwrap();
        launch!(twice, &queue, 1, (&mut x, 2f32)).unwrap();
        let refusals = [
            launch!(twice, &queue, 1, (&mut x, 2)),
            launch!(
                twice,
                &queue,
                1,
                (&mut y.view_as_mut::<[[u8; 3]; 2]>().unwrap(), 2f32)
            ),
            launch!(twice, &queue, 1, (&mut y, 2f32)),
            launch!(last, &queue, 1, (&mut y, [1, 2], cl::Null)),
            launch!(last, &queue, 1, (&mut y, [1; 16], &odd)),
        ];
        let refusals = refusals.map(|result| result.unwrap_err().message().to_owned());
        (x.to_vec(&queue).unwrap(), refusals)
    };
    let original = behaviour(&built);
    for program in [reload(&built), reload(&restored), restored] {
        assert_eq!(behaviour(&program), original);
    }
}

#[test]
fn a_serialized_binary_that_is_damaged_or_none_is_refused() {
    let binary = &builder()
        .source(storing("1"))
        .build()
        .unwrap()
        .binaries()
        .unwrap()[0];
    let saved = binary.serialize();
    let mut flipped = saved.clone();
    flipped[saved.len() / 2] ^= 1;
    for (bytes, cause) in [
        (&flipped[..], "damaged"),
        (&saved[..saved.len() - 1], "cut short"),
        (binary.bytes(), "`ProgramBinary::new`"),
        (&[], "not from"),
    ] {
        let error = ProgramBinary::deserialize(binary.device(), bytes).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn objects_and_libraries_come_back_as_what_they_were() {
    let context = cl_tests::context();
    let [main, twice] = link::objects(&context);
    let (main, library) = (
        reload(&main),
        Program::linker(&context)
            .input(&twice)
            .link_library()
            .unwrap(),
    );
    assert!(
        main.kernel("result")
            .unwrap_err()
            .message()
            .contains("compiled object")
    );
    let linked = Program::linker(&context)
        .input(&main)
        .input(&reload(&library))
        .link()
        .unwrap();
    assert_eq!(result(&linked), 42);
}

#[test]
fn a_list_of_binaries_that_makes_no_sense_is_refused() {
    let context = cl_tests::context();
    let empty = ProgramBinary::new(&context.devices().unwrap()[0], []);
    for (binaries, cause) in [
        (vec![], "at least one"),
        (vec![empty.clone(), empty.clone()], "one binary for each"),
        (vec![empty], "is empty"),
    ] {
        // SAFETY: there are no bytes for a driver to read.
        let result = unsafe { Program::from_binaries(&context, &binaries) };
        assert_fails(result, ErrorKind::InvalidInput, cause);
    }
}

#[test]
fn a_program_is_built_for_all_devices_or_for_those_named() {
    cl_tests::require!(two_devices().is_some(), "a platform with two devices");
    let (context, devices) = two_devices().unwrap();
    for wanted in [&[][..], &[0], &[1], &[1, 0, 1]] {
        let builder = Program::builder(&context).source(storing("3"));
        let builder = match wanted {
            [] => builder,
            _ => builder.devices(wanted.iter().map(|&index| &devices[index])),
        };
        let built = builder.build().unwrap();
        for program in [reload(&built), built] {
            let binaries = program.binaries().unwrap();
            for (index, device) in devices.iter().enumerate() {
                let included = wanted.is_empty() || wanted.contains(&index);
                assert_eq!(
                    binaries.iter().any(|binary| binary.device() == device),
                    included
                );
                let stored = result_on(&queue_on(&context, device), &program);
                assert_eq!(
                    stored.ok(),
                    included.then_some(3),
                    "{wanted:?}, device {index}"
                );
            }
        }
    }
}

#[test]
fn sub_devices_have_binaries_and_a_cache() {
    let parts = Device::auto()
        .unwrap()
        .partition(Partition::Equally(1))
        .unwrap_or_default();
    cl_tests::require!(parts.len() >= 2, "two sub-devices");
    let context = Context::builder().devices(&parts[..2]).build().unwrap();
    let folder = Folder::new();
    let cache = cl::ProgramCache::open(folder.path("")).unwrap();
    let builder = Program::builder(&context)
        .source(storing("8"))
        .cache(&cache);
    let built = builder.clone().build().unwrap();
    assert_eq!(built.binaries().unwrap().len(), 2);
    let cached = builder.build().unwrap();
    assert!(cached.is_from_cache());
    for program in [reload(&built), built, cached] {
        assert_eq!(
            result_on(&queue_on(&context, &parts[1]), &program).unwrap(),
            8
        );
    }
}

#[test]
fn an_unknown_built_in_kernel_lists_those_there_are() {
    let context = cl_tests::context();
    let offered = context.devices().unwrap()[0].built_in_kernels().unwrap();
    let unknown = Program::from_built_in_kernels(&context, ["absent"]);
    assert_fails(
        unknown,
        ErrorKind::NoKernel,
        offered.first().map_or("has none", String::as_str),
    );
    let none = Program::from_built_in_kernels(&context, [""; 0]);
    assert_fails(
        none,
        ErrorKind::InvalidInput,
        "no built-in kernel was named",
    );
}

#[test]
fn a_built_in_kernel_that_the_driver_lists_is_made_or_the_driver_is_blamed() {
    let context = cl_tests::context();
    let offered = context.devices().unwrap()[0].built_in_kernels().unwrap();
    cl_tests::require!(!offered.is_empty(), "built-in kernels");
    match Program::from_built_in_kernels(&context, &offered[..1]) {
        Ok(program) => assert_eq!(program.kernels().unwrap().len(), 1),
        // PoCL's packages list kernels, but leave out the source that it builds them from.
        failed => {
            let error = assert_fails(failed, ErrorKind::Build, "could not prepare its built-in");
            assert!(error.message().ends_with("there is no log"), "{error}");
        }
    }
}
