//! What the reader makes of source text.

use super::*;
use crate::Access;
use crate::source::{Inputs, Piece, Refusal, Unit};

/// The first file is the source.
fn assemble(files: &[(&str, &[u8])]) -> Result<Unit, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let mut inputs = Inputs::default();
    inputs.pieces.push(Piece::File(files[0].0.into()));
    inputs.include_dirs.push("include".into());
    inputs.embedding_root = Some(folder.path().into());
    (inputs.assemble()).map_err(|(Refusal::File(why) | Refusal::Invalid(why))| why)
}

fn signatures_of(unit: &Unit) -> Result<String, String> {
    let describe =
        |problem: Problem| format!("{}: {}", problem.at.place(&unit.map), problem.message);
    let kernels = read(&unit.map, &[]).map_err(describe)?;
    let signature = |kernel: &Kernel| {
        let parameters = kernel
            .parameters
            .iter()
            .map(|p| format!("{}: {}", p.name, show(&p.ty)));
        format!("{}({})", kernel.name, Vec::from_iter(parameters).join(", "))
    };
    Ok(Vec::from_iter(kernels.iter().map(signature)).join(" "))
}

fn show(ty: &Type) -> String {
    match &ty.kind {
        Kind::Number(scalar, 1) => scalar.name().into(),
        Kind::Number(scalar, lanes) => format!("{}{lanes}", scalar.name()),
        Kind::Record(_) => "Record".into(),
        Kind::Pointer(to) => format!(
            "*{:?} {}{}",
            to.address.unwrap_or_default(),
            if to.is_const { "const " } else { "" },
            show(to)
        ),
        Kind::Array(of, length) => format!(
            "[{}; {}]",
            show(of),
            length.map_or("?".into(), |n| n.to_string())
        ),
        Kind::Image => format!("{:?} image", ty.access.unwrap_or(Access::ReadOnly)),
        other => format!("{other:?}"),
    }
}

fn signatures(source: &str) -> Result<String, String> {
    signatures_of(&assemble(&[("k.cl", source.as_bytes())])?)
}

fn preprocessed(source: &str) -> String {
    let unit = assemble(&[("k.cl", source.as_bytes())]).unwrap();
    let mut device =
        |asked: preprocess::Question| (asked.name == "__OPENCL_VERSION__").then_some(120);
    let tokens = preprocess::tokens(&unit.map, 0, &[], &mut device).unwrap();
    Vec::from_iter(tokens.iter().map(|token| &*token.text)).join(" ")
}

#[test]
fn declarations_are_read_in_any_order_of_their_words() {
    for (parameter, expected) in [
        ("unsigned x", "uint"),
        ("long unsigned int x", "ulong"),
        ("signed char const x", "char"),
        (
            "float const __global * __restrict__ x",
            "*Global const float",
        ),
        ("global float *const x", "*Global float"),
        ("volatile global atomic_uint *x", "*Global uint"),
        (
            "__local half8 *x __attribute__((aligned(16)))",
            "*Local half8",
        ),
        (
            "global const uchar (*const x)[2 * 3]",
            "*Global const [uchar; 6]",
        ),
        ("constant int (*x)[2][0x10]", "*Constant [[int; 16]; 2]"),
        ("global int (*x)[COUNT]", "*Global [int; ?]"),
        ("__write_only image2d_array_t x", "WriteOnly image"),
        ("struct Body x", "Record"),
        ("float5 x", "Unknown"),
    ] {
        assert_eq!(
            signatures(&format!("kernel void k({parameter}) {{}}")),
            Ok(format!("k(x: {expected})"))
        );
    }
}

#[test]
fn typedefs_are_followed() {
    let source =
        "typedef float real, pair[2]; typedef global const real *input; real typedef scalar;
        typedef struct __attribute__((packed)) { int a; } Body, *unused; typedef enum { A, B } Mode;
        typedef float wide __attribute__((ext_vector_type(4)));
        kernel void k(input a, local pair *b, scalar c, Body d, Mode e, wide f, int real) {}";
    assert_eq!(
        signatures(source).unwrap(),
        "k(a: *Global const float, b: *Local [float; 2], c: float, d: Record, e: Enum, f: Unknown, real: int)"
    );
}

#[test]
fn only_defined_kernels_count() {
    let source = r#"// kernel void a() {} \
        kernel void b() {}
        /* kernel void c() {} */ kernel void declared(int x);
        constant char text[] = "kernel void d() {"; constant float2 pair = (float2){1, 2};
        int helper(void) { return '}' + '\''; }
        _Pragma("OPENCL FP_CONTRACT ON") VENDOR_HINT __attribute__((reqd_work_group_size(8, 1, 1)))
        void __kernel first(void) { typedef int local_name; }
        __kernel_exec(8, float4) void sec\
ond() {};"#;
    assert_eq!(signatures(source).unwrap(), "first() second()");
}

#[test]
fn macros_expand_as_in_c() {
    for (source, expected) in [
        ("#define A A + B\n#define B A\nA", "A + A"),
        (
            "#define F(x) [x]\n#define G F\nG(\n1) F F((1, 2))",
            "[ 1 ] F [ ( 1 , 2 ) ]",
        ),
        ("#define F (x) x\nF", "( x ) x"),
        (
            "#define J(a, b) a ## b\n#define K(a, b) J(a, b)\n#define T float\nJ(T, 4) K(T, 4)",
            "T4 float4",
        ),
        (
            "#define J(a, b, c) x a ## b ## c\nJ(, , z) J(y, , z) J(, , )",
            "x z x yz x",
        ),
        ("#define S(x) #x\nS(a  +b)", "\"a +b\""),
        (
            "#define V(a, ...) f(a, ## __VA_ARGS__)\nV(1) V(1, 2, 3)",
            "f ( 1 ) f ( 1 , 2 , 3 )",
        ),
        (
            "#define V(rest...) rest\n#define N() 0\nV(1, 2) N()",
            "1 , 2 0",
        ),
        ("#define F(x) x\nF(F(F))(1)", "F ( 1 )"),
        (
            "#define A 1\nA\n#undef A\nA\n#define A 2\nA __LINE__",
            "1 A 2 6",
        ),
        ("#define F(x) x\nF(1\n#if 0\n2\n#else\n3\n#endif\n)", "1 3"),
    ] {
        assert_eq!(preprocessed(source), expected, "{source}");
    }
}

#[test]
fn conditions_are_evaluated_as_in_c() {
    for (condition, holds) in [
        (
            "1 + 2 * 3 == 7 && 8 - 2 - 1 == 5 && (1 << 4 | 1) == 021",
            true,
        ),
        (
            "-1 < 0 && -1 > 0u && -8 >> 1 == -4 && 0xFFFFFFFFFFFFFFFF > 0",
            true,
        ),
        ("defined N && defined(N) && !defined M && N == 4UL", true),
        ("M || (M && 1 / M)", false),
        ("N > 3 ? 'a' == 97 : 0", true),
        ("__OPENCL_VERSION__ >= CL_VERSION_2_0", false),
        (
            "__OPENCL_VERSION__ == 120 && defined M_PI_F && INT_MIN < 0",
            true,
        ),
        (
            "__has_include(\"k.cl\") && !__has_include(<none.h>) && !__has_builtin(x)",
            true,
        ),
    ] {
        let source = format!(
            "#define N 4\n#if 0\n#if ) don't\n#else\nx\n#endif\n#elif {condition}\nyes\n#else\nno\n#endif"
        );
        assert_eq!(
            preprocessed(&source),
            if holds { "yes" } else { "no" },
            "{condition}"
        );
    }
}

#[test]
fn headers_are_found_beside_their_file_then_in_the_include_folders() {
    let unit = assemble(&[
        ("src/k.cl", b"#include \"sub\\a.h\"\n#include <b.h>\n#ifdef GPU\n#include \"gpu.h\"\n#include \"absent.h\"\n#endif\nkernel void k(A a, B b) {}"),
        ("src/sub/a.h", b"#pragma once\n#include \"b.h\"\n#include \"../sub/a.h\""),
        ("src/sub/b.h", b"typedef int A;"),
        ("src/gpu.h", b"#include \"deep.h\""),
        ("include/b.h", b"typedef char B;"),
        ("include/deep.h", b""),
    ]).unwrap();
    assert_eq!(signatures_of(&unit).unwrap(), "k(a: int, b: char)");
    let names = Vec::from_iter(unit.files.iter().map(|(name, _)| name));
    assert_eq!(
        names,
        [
            "src/k.cl",
            "src/sub/a.h",
            "include/b.h",
            "src/gpu.h",
            "src/sub/b.h",
            "include/deep.h"
        ]
    );
}

#[test]
fn a_colour_code_is_blamed_where_it_stands() {
    let text = "\u{1B}[32mtypedef float real;\n\nkernel void k(real x) { printf(\"\u{1B}[0m\"); }";
    let error = signatures(text).unwrap_err();
    assert!(
        error.contains(
            ":1: the character \"\\u{1b}\", which starts a terminal's colour code, is not"
        ),
        "{error}"
    );
    assert_eq!(signatures(&text[5..]).unwrap(), "k(x: float)");
}

#[test]
fn a_struct_without_a_layout_says_why() {
    let chain = (1..300).map(|n| format!("struct s{n} {{ struct s{} a; }};", n - 1));
    let chain = format!(
        "struct s0 {{ int a; }}; {} struct s {{ struct s299 a; }};",
        String::from_iter(chain)
    );
    let nest = format!(
        "struct s {{ {} int a; {} }};",
        "struct {".repeat(99),
        "} a;".repeat(99)
    );
    for (text, why) in [
        (
            "struct s { struct s a; };",
            "`a` is a struct that cannot be read",
        ),
        (
            "struct s { int a[]; };",
            "`a` has a length that is no plain number",
        ),
        (
            "struct s { real a; };",
            "`a` has a type that cannot be read",
        ),
        (
            "struct s { long a[1 << 30][1 << 30][1 << 30]; };",
            "too large",
        ),
        (
            "struct __attribute__((packed)) s { char a; int b; };",
            "packed",
        ),
        ("struct s {};", "empty"),
        (&chain, "cannot be read"),
        (&nest, "cannot be read"),
    ] {
        let text = format!("{text} kernel void k(struct s x) {{}}");
        let kernels = read(&assemble(&[("k.cl", text.as_bytes())]).unwrap().map, &[]).unwrap();
        let Kind::Record(definition) = &kernels[0].parameters[0].ty.kind else {
            panic!("{text}");
        };
        let error = definition.get().unwrap().as_ref().unwrap_err();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "#define T \\\n int // é\nkernel void k(T x) {}\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{FEFF}{text}").encode_utf16().flat_map(unit))
    };
    for bytes in [
        format!("\u{FEFF}{}\u{1A}", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('\n', "\r").chars().map(|c| c as u8).collect(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        let unit = assemble(&[("k.cl", &bytes)]).unwrap();
        assert_eq!(unit.files[0].1, text);
        assert_eq!(signatures_of(&unit).unwrap(), "k(x: int)");
    }
    assert_eq!(
        signatures("\n\u{FEFF}kernel\u{A0}void k() {}").unwrap(),
        "k()"
    );
    assert!(
        signatures("k\0e\0r\0")
            .unwrap_err()
            .contains("UTF-16 with a byte-order mark")
    );
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line() {
    let doubling: String = (0..40)
        .map(|n| format!("#define A{n} A{0} A{0}\n", n + 1))
        .collect();
    for (source, expected) in [
        ("\n/* open", "k.cl:2: unterminated comment"),
        ("\n#if 1\n", "k.cl:2: unterminated conditional directive"),
        ("#else", "k.cl:1: this directive has no matching if"),
        ("#if F(1)\n#endif", "k.cl:1: cannot evaluate `F(1)`"),
        ("#error needs doubles", "k.cl:1: #error needs doubles"),
        (
            "#include \"none.h\"",
            "k.cl:1: cannot find the header \"none.h\"",
        ),
        ("#include NAME", "k.cl:1: a header must be named in quotes"),
        (
            "#include \"k.cl\"",
            "k.cl:1: k.cl includes itself; it needs an include guard",
        ),
        (
            "#define F(a) a\nF(1, 2)",
            "k.cl:2: the macro `F` takes 1 argument(s), not 2",
        ),
        (
            "#define F(a) a\nF(1",
            "k.cl:2: the arguments of the macro `F` never end",
        ),
        (
            "kernel void k(int a,\n GLOBAL float *b) {}",
            "k.cl:2: cannot read the parameter `GLOBAL float *b` of `k`",
        ),
        (
            "kernel void k(int a) {\n{}",
            "k.cl:1: this `{` is never closed",
        ),
        ("kernel int k() {}", "k.cl:1: expected a kernel of the form"),
        (
            "kernel void k() {}\nkernel void k() {}",
            "k.cl:2: the kernel `k` is defined twice",
        ),
        (&format!("{doubling}A0"), "k.cl:41: the expansion of"),
        (
            &format!("#define F(a) a\n{}{}", "F(".repeat(500), ")".repeat(500)),
            "k.cl:2: the expansion of",
        ),
        (
            &format!("#if {}\n#endif", "(".repeat(100_000)),
            "k.cl:1: cannot evaluate",
        ),
    ] {
        let message = signatures(source).unwrap_err();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn shuffled_fragments_never_panic() {
    let words = Vec::from_iter(
        "kernel void k ( ) ( ) { } [ ] * , ; typedef struct int global F F x 1 \n \n \n#define \n#if \n#endif \n#include # ## ... defined \" ' \\ é __attribute__"
            .split(' '),
    );
    let mut state = 1u64;
    let mut next = || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 33) as usize
    };
    let frames = [
        ("", ""),
        ("kernel void k(", ") {}"),
        ("typedef ", "; kernel void k(x x) {}"),
        ("#define F(x, ...) ", "\nF(1) F(,)"),
        ("#if ", "\n#endif"),
    ];
    let mut accepted = 0;
    for (before, after) in frames.iter().cycle().take(5_000) {
        let middle = Vec::from_iter((0..next() % 8).map(|_| words[next() % words.len()])).join(" ");
        let mut inputs = Inputs::default();
        let (name, text) = (Some("k.cl".into()), format!("{before}{middle}{after}"));
        inputs.pieces.push(Piece::Text { name, text });
        match signatures_of(&inputs.assemble().unwrap()) {
            Ok(_) => accepted += 1,
            Err(problem) => assert!(problem.starts_with("k.cl:"), "{problem}"),
        }
    }
    assert!(accepted > 250);
}
