//! Errors and warnings point into the user's own files.

use cl::{BuildFlag, ErrorCode, Severity};

use super::*;

/// The file, line, column and source line of each error.
#[track_caller]
fn errors(builder: ProgramBuilder) -> Vec<String> {
    let error = builder.build().unwrap_err();
    let errors = error.build_log().unwrap().errors();
    let place = |d: &cl::Diagnostic| {
        Some(format!(
            "{}:{}:{} {}",
            d.file()?,
            d.line()?,
            d.column()?,
            d.source_line()?
        ))
    };
    errors
        .map(|d| place(d).unwrap_or_else(|| d.to_string()))
        .collect()
}

#[test]
fn a_failure_prints_the_place_the_line_and_a_caret() {
    let folder = Folder::new();
    let header = folder.write(
        "sub/h.h",
        b"// a\r\nint f(void) {\r\n\t/* \xE9 */ return undeclared;\r\n}",
    );
    let main = folder.write("k.cl", "\n\n#include \"sub/h.h\"\n");
    let report = format!(
        "{}:3:17: error: use of undeclared identifier 'undeclared'\n \
         3 | \t/* é */ return undeclared;\n   | \t               ^",
        header.display()
    );
    let error = assert_fails(
        builder().define("N", 1).file(main).build(),
        ErrorKind::Build,
        &report,
    );
    assert_eq!(error.code(), Some(ErrorCode::BUILD_PROGRAM_FAILURE));
    assert_eq!(error.call(), Some("clBuildProgram"));
    assert!(
        error
            .build_log()
            .unwrap()
            .raw()
            .contains("undeclared identifier 'undeclared'")
    );
}

#[test]
fn each_source_counts_its_own_lines() {
    let builder = builder()
        .source("#ifdef NO\n#include \"h.h\"\n#endif\nconstant int a = x;")
        .source("#include \"h.h\"\nconstant int b = y;")
        .named_source("input.cl", "\n\nconstant int c = z;")
        .named_source("C:\\a \"b\".cl", "constant int d = w;")
        .header("h.h", "\n\n\n\n\n\n");
    let expected = [
        "<source>:4:18 constant int a = x;",
        "<source 2>:2:18 constant int b = y;",
        "input.cl:3:18 constant int c = z;",
        "C:\\a \"b\".cl:1:18 constant int d = w;",
    ];
    assert_eq!(errors(builder), expected);
}

#[test]
fn a_line_directive_is_followed() {
    let builder = builder().source("\n#line 70 \"model.py\"\n\nconstant int a = x;");
    assert_eq!(errors(builder), ["model.py:71:18 constant int a = x;"]);
}

#[test]
fn a_missing_header_is_shown_at_its_include() {
    let builder = builder()
        .source("#include \"a.h\"")
        .header("a.h", "\n#include \"absent.h\"");
    assert_eq!(errors(builder), ["a.h:2:10 #include \"absent.h\""]);
}

#[test]
fn a_header_that_leaves_a_comment_open_is_blamed() {
    let builder = builder()
        .source("#include \"a.h\"\n/* */")
        .header("a.h", "\n/* open");
    assert_eq!(errors(builder), ["a.h:2:2 /* open"]);
}

#[test]
fn an_error_in_a_macro_is_shown_at_its_use_with_a_note() {
    let error = builder()
        .define("M", "1 + undeclared")
        .source("\nconstant int a = M;")
        .build()
        .unwrap_err();
    let diagnostics = error.build_log().unwrap().diagnostics().iter();
    let places: Vec<_> = diagnostics
        .map(|d| (d.severity(), d.file(), d.source_line()))
        .collect();
    let expected = [
        (
            Severity::Error,
            Some("<source>"),
            Some("constant int a = M;"),
        ),
        (
            Severity::Note,
            Some("<options>"),
            Some("#define M 1 + undeclared"),
        ),
    ];
    assert_eq!(places, expected);
}

#[test]
fn warnings_are_there_after_a_success_wherever_the_code_has_moved() {
    for line in [1, 3] {
        let text = "\n".repeat(line - 1) + "kernel void k(global int *a) { a[0] == 1; }";
        let program = builder()
            .named_source("w.cl", text)
            .source(unseen())
            .build()
            .unwrap();
        let warnings: Vec<_> = program.log().warnings().collect();
        assert_eq!(warnings.len(), 1, "{}", program.log().raw());
        assert_eq!(
            (warnings[0].file(), warnings[0].line()),
            (Some("w.cl"), Some(line))
        );
        assert!(warnings[0].message().contains("result unused"));
    }
}

#[test]
fn warnings_can_be_silenced_or_made_errors_for_one_build() {
    let builder = || {
        builder()
            .source("kernel void k(global int *a) { a[0] == 2; }")
            .source(unseen())
    };
    for quiet in [
        builder().flag(BuildFlag::NoWarnings),
        builder().options("-Werror -w"),
    ] {
        assert_eq!(quiet.build().unwrap().log().diagnostics(), []);
    }
    // Neither the driver's cache nor ours may let a second try pass.
    let folder = Folder::new();
    let same = builder().cache(&cl::ProgramCache::open(folder.path("")).unwrap());
    same.clone().build().unwrap();
    for _ in 0..2 {
        let strict = same.clone().flag(BuildFlag::WarningsAsErrors).build();
        assert_fails(
            strict,
            ErrorKind::Build,
            "<source>:1:37: error: equality comparison",
        );
    }
    assert_eq!(builder().build().unwrap().log().warnings().count(), 1);
}

#[test]
fn a_function_that_is_never_defined_is_named() {
    cl_tests::require!(
        !platform_is("Oclgrind"),
        "a driver that resolves symbols in the build"
    );
    let source = builder()
        .source("int nowhere(void);")
        .source(storing("nowhere()"));
    assert_fails(source.build(), ErrorKind::Build, "nowhere");
}
