//! Source past a limit is refused, and source that is large but within them is not.

use crate::{assemble, assert_refused, form, kernel, read};

fn private_bytes(source: &str) -> u64 {
    read(&assemble(source).unwrap())
        .plan("k")
        .unwrap()
        .private_bytes
}

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[test]
fn nesting_of_every_kind_is_limited() {
    let shapes = [
        ("n = ", "(", "n", ")", ";"),
        ("", "{", "", "}", ""),
        ("n = ", "- ", "n", "", ";"),
        ("n = ", "(int)", "n", "", ";"),
        ("n = ", "x[", "n", "]", ";"),
        ("n = ", "abs(", "n", ")", ";"),
        ("n = ", "n ? n : ", "n", "", ";"),
        ("", "n = ", "n", "", ";"),
        ("", "if (n) ", "n++;", "", ""),
        ("", "while (n) ", "n++;", "", ""),
        ("int ", "(", "v", ")", ";"),
        ("int v", "", "", "[1]", ";"),
        ("", "struct { ", "int v;", "} v;", ""),
        ("#define F(v) v\nn = ", "F(", "n", ")", ";"),
        ("#if ", "(", "1", ")", "\n#endif"),
        ("#if ", "!", "1", "", "\n#endif"),
    ];
    for (start, open, middle, close, end) in shapes {
        let nested = |depth: usize| {
            kernel(
                "",
                &[
                    start,
                    &open.repeat(depth),
                    middle,
                    &close.repeat(depth),
                    end,
                ]
                .concat(),
            )
        };
        assert!(form(&nested(40)).is_ok(), "{}", nested(2));
        assert!(form(&nested(20_000)).is_err(), "{}", nested(2));
    }
}

#[test]
fn a_long_chain_ends_in_a_form_or_a_refusal() {
    for link in [
        " + n",
        " && n",
        ", n",
        ".x",
        "[0]",
        "; if (n) n++; else n--",
    ] {
        match form(&kernel("", &format!("n{};", link.repeat(20_000)))) {
            Ok(form) => assert!(form.source.len() < 20_000 * 1000, "{link}"),
            Err(problem) => assert_eq!(problem.at.line, 2, "{link}: {}", problem.message),
        }
    }
}

#[test]
fn nothing_is_read_twice_or_kept_in_ever_deeper_layers() {
    let start = "__attribute__((aligned(sizeof(({ ".repeat(30);
    assert!(form(&kernel("", &(start + &"1; }))))) int a; ".repeat(30)))).is_ok());
    assert!(
        form(&kernel(
            "",
            &format!("int3 v = n; v = v{};", ".hi.xyx".repeat(20_000))
        ))
        .is_ok()
    );
}

#[test]
fn values_that_wait_at_a_barrier_count_as_private_memory() {
    let bytes = |inside: &str| {
        let sum = format!("{}g(){}", "(p[n] + ".repeat(40), ")".repeat(40));
        let helper = format!("ulong16 g(void) {{ {inside} return 1; }}");
        private_bytes(&kernel(
            &helper,
            &format!("local ulong16 p[2]; p[0] = {sum};"),
        ))
    };
    assert!(bytes("") < 512 && bytes("barrier(CLK_LOCAL_MEM_FENCE);") > 40 * 128);
}

#[test]
fn what_doubles_at_each_step_is_stopped() {
    let macros = repeated(40, |i| format!("#define M{} M{i} M{i}\n", i + 1));
    assert_refused(
        &kernel(&format!("#define M0 ;\n{macros}"), "M40"),
        "too large to read",
    );
    let calls = repeated(40, |i| {
        format!("int f{}(int n) {{ return f{i}(n) + f{i}(n); }}\n", i + 1)
    });
    assert!(
        form(&kernel(
            &format!("int f0(int n) {{ return n; }}\n{calls}"),
            "f40(n);"
        ))
        .is_err()
    );
    let types = repeated(40, |i| {
        format!("typedef struct {{ t{i} a, b; }} t{};\n", i + 1)
    });
    assert!(form(&kernel(&format!("typedef int t0;\n{types}"), "t40 v;")).is_err());
}

#[test]
fn size_and_private_memory_are_limited() {
    assert_refused(&kernel(&" ".repeat(33 << 20), ""), "larger than 32 MiB");
    assert_refused(
        &kernel("", "int v[1 << 20]; *x = v[n];"),
        "the limit is 256 KiB",
    );
    let fits = private_bytes(&kernel("", "int v[1 << 15]; *x = v[n];"));
    assert!((1 << 17..1 << 18).contains(&fits));
}

#[test]
fn the_form_grows_as_the_source_does() {
    let length = |count| {
        let body = repeated(count, |i| {
            format!("if (in[{i}]) {{ barrier(CLK_LOCAL_MEM_FENCE); x[l[{i}]]++; }}\n")
        });
        form(&kernel("", &body)).unwrap().source.len()
    };
    assert!(length(1000) < 11 * length(100));
}
