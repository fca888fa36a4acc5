//! Macros, flags and raw options.

use cl::{BuildFlag, Language};

use super::*;

#[test]
fn macro_values_arrive_whole() {
    let builder = builder()
        .define("N", 3)
        .define("N", 4)
        .define_flag("ON")
        .define("EMPTY", "")
        .define("TYPE", "unsigned  int")
        .define("SUM(a, b)", "((a) + (b))")
        .define("TEXT", r#""a \"b\" -D ON=0 ' \\""#)
        .define("w", 2)
        .define("MINUS", "1 -w");
    let checks = "EMPTY (N == 4) + ON + (sizeof(TYPE) == 4) + (SUM(1, 2) == 3) \
                  + (sizeof TEXT == 18) + (MINUS == -1)";
    assert_eq!(evaluate(builder, checks), 6);
}

#[test]
fn a_float_stays_a_float_and_a_bool_can_be_tested() {
    let builder = builder()
        .define("TWO", 2.0f32)
        .define("TINY", -1e-20f32)
        .define("LOWEST", f32::NEG_INFINITY)
        .define("NONE", f32::NAN)
        .define("ON", true)
        .source("#if !ON\n#error\n#endif\n");
    let checks = "(1 / TWO == 0.5f) + (sizeof(TWO) == 4) + (TINY == -1e-20f) \
                  + (LOWEST < -FLT_MAX) + isnan(NONE)";
    assert_eq!(evaluate(builder, checks), 5);
}

#[test]
fn a_macro_that_cannot_arrive_whole_is_refused_by_name() {
    for (name, value, cause) in [
        ("A", "1\n#define B", "macro `A` has a line break"),
        ("A", "1\0", "macro `A` has a line break or a NUL"),
        ("A", "1 \\ ", "macro `A` ends in a backslash"),
        ("A", "1 /* b", "macro `A` opens a comment"),
        ("A -w", "1", "\"A -w\" is not a macro name"),
        ("A=1", "1", "\"A=1\" is not a macro name"),
        ("1A", "1", "\"1A\" is not a macro name"),
        ("", "1", "\"\" is not a macro name"),
    ] {
        let result = builder().source("").define(name, value).build();
        assert_fails(result, ErrorKind::InvalidInput, cause);
    }
}

#[test]
fn raw_text_defines_and_undefines_in_order() {
    let builder = builder()
        .define("A", 9)
        .define("GONE", 9)
        .options("-DA=1\t-D B=\"10 + 10\"\n-D C -U GONE -D S=\\\"ab\\\" -cl-std=CL1.2")
        .source("#if defined GONE || __OPENCL_C_VERSION__ != 120\n#error\n#endif");
    assert_eq!(evaluate(builder, "A + B + C * 100 + sizeof S * 1000"), 3121);
}

#[test]
fn raw_text_that_crashes_or_confuses_a_driver_is_refused() {
    for (text, cause) in [
        ("-w -D", "`-D` needs a value"),
        ("-I", "`-I` needs a value"),
        ("-D A=\"b", "open a quote"),
        ("-w stray", "\"stray\" in \"-w stray\" is not an option"),
        ("-w\0", "would not reach every driver as one word"),
        ("-create-library", "is for the linker"),
    ] {
        assert_fails(
            builder().source("").options(text).build(),
            ErrorKind::InvalidInput,
            cause,
        );
    }
}

#[test]
fn an_option_that_the_driver_does_not_know_is_named() {
    assert_fails(
        builder().source("").options("-cl-nonsense").build(),
        ErrorKind::Build,
        "-cl-nonsense",
    );
}

#[test]
fn the_language_version_is_the_one_asked_for() {
    let mut versions = vec![(Language::C1_1, 110), (Language::C1_2, 120)];
    if Device::auto().unwrap().version().unwrap().major() >= 3 {
        versions.push((Language::C3_0, 300));
    }
    for (language, number) in versions {
        let known = builder()
            .language(language)
            .source("#ifndef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 110\n#endif");
        assert_eq!(evaluate(known, "__OPENCL_C_VERSION__"), number);
    }
}

#[test]
fn cpp_for_opencl_has_templates() {
    cl_tests::require!(platform_is("Intel"), "C++ for OpenCL");
    let template = builder()
        .language(Language::Cpp)
        .source("template <int N> int f() { return N; }");
    assert_eq!(evaluate(template, "f<6>()"), 6);
}

#[test]
fn flags_build_on_every_driver_and_take_effect() {
    use BuildFlag::*;
    let flags = [
        SinglePrecisionConstant,
        DenormsAreZero,
        OptDisable,
        StrictAliasing,
        UniformWorkGroupSize,
        NoSubGroupIfp,
        MadEnable,
        NoSignedZeros,
        UnsafeMathOptimizations,
        FiniteMathOnly,
        FastRelaxedMath,
        Debug,
        NvidiaVerbose,
    ];
    let builder = flags.into_iter().fold(builder(), ProgramBuilder::flag);
    // Oclgrind accepts the mathematics flags, and ignores them.
    let effect = if platform_is("Oclgrind") {
        "41"
    } else {
        "sizeof(1.0) * 10 + __FAST_RELAXED_MATH__"
    };
    assert_eq!(evaluate(builder, effect), 41);
}

#[test]
fn division_can_be_rounded_correctly() {
    let config = Device::auto().unwrap().single_fp_config().unwrap();
    let able = config.contains(cl::flags::DeviceFpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT);
    cl_tests::require!(able, "correctly rounded division");
    let builder = builder().flag(BuildFlag::CorrectlyRoundedDivideSqrt);
    assert_eq!(
        evaluate(builder, "as_int((*out + 1) / 3.0f)"),
        (1.0f32 / 3.0).to_bits() as i32
    );
}

#[test]
fn the_verbose_flag_reports_registers_on_nvidia_and_is_left_out_elsewhere() {
    let builder = builder().flag(BuildFlag::NvidiaVerbose).source(unseen());
    let program = builder.source(storing("1")).build().unwrap();
    assert_eq!(
        program.log().raw().contains("registers"),
        platform_is("NVIDIA")
    );
}
