//! Text and files, however they were saved.

use super::*;

#[test]
fn sources_are_one_unit_and_none_runs_into_the_next() {
    let folder = Folder::new();
    let builder = builder()
        .source("#define A 1 // no line end")
        .file(folder.write("b.cl", "\u{FEFF}#define B 20 \\"))
        .named_source("c", "\u{FEFF}#define C 300\0");
    assert_eq!(evaluate(builder, "A + B + C"), 321);
}

#[test]
fn plain_text_reaches_the_driver_unchanged() {
    let program = Program::from_source(&cl_tests::context(), storing("1")).unwrap();
    assert_eq!(program.source().unwrap().trim(), storing("1").trim());
    assert!(!program.is_from_cache());
}

#[test]
fn files_build_however_they_were_saved() {
    let latin1: fn(&str) -> Vec<u8> = |text| text.chars().map(|c| c as u8).collect();
    let encodings: [fn(&str) -> Vec<u8>; 6] = [
        |text| format!("\u{FEFF}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.trim_end().replace('\n', "\r").into(),
        |text| {
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| {
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
        latin1,
    ];
    let (context, folder) = (cl_tests::context(), Folder::new());
    for encode in encodings {
        folder.write("é.h", encode("// Müller\n#define V \\\n 40\n"));
        let main = format!("#include \"é.h\" /* ° */\n{}", storing("V + __LINE__"));
        let program = Program::from_file(&context, folder.write("k.cl", encode(&main))).unwrap();
        assert_eq!(result(&program), 42);
        assert_eq!(program.log().diagnostics(), []);
    }
}

#[test]
fn a_comment_in_shift_jis_does_not_swallow_the_next_line() {
    // "A table that holds the values", whose last character is 95 5C.
    let comment = b"// \x92\x6C\x82\xF0\x95\xDB\x91\xB6\x82\xB7\x82\xE9\x95\x5C\n";
    let (context, folder) = (cl_tests::context(), Folder::new());
    let rest = format!(
        "#define V 2\n#ifndef V\n#define V 0\n#endif\n{}",
        storing("V")
    );
    let path = folder.write("k.cl", [comment, rest.as_bytes()].concat());
    assert_eq!(result(&Program::from_file(&context, path).unwrap()), 2);
}

#[test]
fn empty_source_is_a_program_without_kernels() {
    let program = builder().source("").build().unwrap();
    assert_eq!(program.kernels().unwrap().len(), 0);
    assert_eq!(program.kernel_names().unwrap(), [""; 0]);
}

#[test]
fn a_kernel_may_have_no_parameters() {
    let builder = builder()
        .source("kernel void idle(void) {}")
        .source(storing("2"));
    let object = builder.clone().compile().unwrap();
    let linked = Program::linker(&object.context().unwrap())
        .input(&object)
        .link();
    for program in [builder.build(), linked].map(Result::unwrap) {
        assert_eq!(program.kernel("idle").unwrap().num_args().unwrap(), 0);
        assert_eq!(result(&program), 2);
        let mut kernels = program.kernels().unwrap();
        kernels.retain(|kernel| kernel.name() != "idle");
        assert_eq!(kernels[0].signature().unwrap().parameters().len(), 1);
    }
}

#[test]
fn what_is_not_source_is_refused_by_name() {
    let folder = Folder::new();
    assert_fails(builder().build(), ErrorKind::InvalidInput, "has no code");
    let cut = builder().named_source("k.cl", "\n\0kernel").build();
    assert_fails(
        cut,
        ErrorKind::InvalidInput,
        "`k.cl` has a NUL character on line 2",
    );
    let missing = builder().file(folder.path("absent.cl")).build();
    let error = assert_fails(missing, ErrorKind::Io, "absent.cl` cannot be read");
    assert_eq!(error.location().file(), file!());
    assert_fails(
        builder().file(folder.path("")).build(),
        ErrorKind::Io,
        "cannot be read",
    );
}

#[test]
fn a_pragma_that_crashes_the_compiler_is_an_error() {
    let crash = builder().source("#pragma clang __debug crash\n").build();
    assert_fails(
        crash,
        ErrorKind::Build,
        "<source>:1:2: error: the __debug pragmas",
    );
}

#[test]
fn threads_build_at_once_and_each_gets_its_own_result() {
    let context = cl_tests::context();
    let build = |n| {
        Program::builder(&context)
            .define("N", n % 2)
            .source(storing("N"))
            .build()
    };
    let programs = std::thread::scope(|scope| {
        [0, 1, 2, 3]
            .map(|n| scope.spawn(move || build(n)))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(
        programs.map(|program| result(&program.unwrap())),
        [0, 1, 0, 1]
    );
}

#[test]
fn a_device_of_another_context_is_refused() {
    cl_tests::require!(two_devices().is_some(), "a platform with two devices");
    let (_, [first, second]) = two_devices().unwrap();
    let builder = Program::builder(&Context::new(&first).unwrap()).source("");
    assert_fails(
        builder.clone().devices([&second]).build(),
        ErrorKind::InvalidInput,
        "not in this",
    );
    assert_fails(
        builder.clone().devices([]).build(),
        ErrorKind::InvalidInput,
        "is empty",
    );
    let error = builder.build().unwrap().build_log(&second).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_raw_handle_leads_back_to_its_program() {
    let context = cl_tests::context();
    let program = Program::builder(&context)
        .source("#warning kept")
        .source(storing("5"))
        .build()
        .unwrap();
    // SAFETY: `program` keeps the handle live, and nothing builds it again.
    let same = unsafe { Program::retain_raw(program.as_raw()) }.unwrap();
    assert_eq!((&same, same.log()), (&program, program.log()));
    drop(same);
    // SAFETY: `into_raw` gives a reference to a built program, which `from_raw` takes over.
    let adopted = unsafe { Program::from_raw(program.into_raw().unwrap()) }.unwrap();
    assert_eq!(adopted.reference_count().unwrap(), 1);
    assert_eq!(result(&adopted), 5);
    assert!(
        format!("{adopted:?}").contains("[\"result\"]"),
        "{adopted:?}"
    );
}
