//! Each reason to refuse a kernel that a driver might build.

use crate::{assert_refused, form, kernel};

#[track_caller]
fn assert_all(rows: &[(&str, &str, &str)]) {
    for (ahead, body, reason) in rows {
        assert_refused(&kernel(ahead, body), reason);
    }
}

#[test]
fn no_pointer_can_be_forged() {
    let (made, kept) = (
        "an integer is made into a pointer",
        "a pointer is kept in memory",
    );
    assert_all(&[
        ("", "*(global int *)(size_t)n = 1;", made),
        ("", "global int *p = (global int *)8; *p = 1;", made),
        ("", "global int *p[2] = {x, x}; *p[n] = 1;", kept),
        ("", "global int *p = x; *(ulong *)&p = 8;", kept),
        ("", "**(global int *global *)x = 1;", kept),
        (
            "struct s { global int *p; };",
            "struct s v; *v.p = 1;",
            kept,
        ),
        (
            "union u { global int *p; ulong a; };",
            "union u v; v.a = 8; *v.p = 1;",
            kept,
        ),
        (
            "",
            "*(local int *)x = 1;",
            "nothing shows that it points into that address space",
        ),
        (
            "",
            "int *p = x; *(global int *)p = 1;",
            "nothing shows that it points into that address space",
        ),
        ("", "*x = as_long(x);", "is used as a number"),
        (
            "int *own(void) { int v = 1; return &v; }",
            "*x = *own();",
            "own",
        ),
    ]);
}

#[test]
fn what_is_read_only_stays_so() {
    assert_all(&[
        ("", "*(global int *)in = 1;", "`in`"),
        (
            "",
            "global int *p = n ? x : (global int *)in; *p = 1;",
            "`in`",
        ),
        (
            "void set(global int *p) { *p = 1; }",
            "set((global int *)in);",
            "`in`",
        ),
        ("", "atomic_inc((global int *)in);", "`in`"),
        ("", "vstore2((int2)1, 0, (global int *)in);", "`in`"),
        (
            "constant int table[2] = {1, 2};",
            "*(constant int *)table = 1;",
            "constant",
        ),
    ]);
}

#[test]
fn only_known_constructs_pass() {
    assert_all(&[
        (
            "int f(int n) { return n ? f(n - 1) : 0; }",
            "*x = f(n);",
            "`f` is recursive",
        ),
        (
            "int g(int); int f(int n) { return g(n); } int g(int n) { return f(n); }",
            "f(n);",
            "is recursive",
        ),
        ("", "__asm__(\"nop\");", "it uses assembly"),
        ("", "int (^f)(void) = ^{ return 1; };", "it uses a block"),
        ("", "void (*f)(void);", "it uses a pointer to a function"),
        ("", "queue_t q = get_default_queue();", "queue"),
        ("", "__builtin_memset(x, 0, n);", "__builtin_memset"),
        ("", "__builtin_unreachable();", "__builtin_unreachable"),
        (
            "int elsewhere(int);",
            "*x = elsewhere(n);",
            "`elsewhere` is not defined",
        ),
        (
            "global int total;",
            "total += n;",
            "keeps its value between launches",
        ),
        ("", "static global int total; total += n;", "`total`"),
        (
            "",
            "int v __attribute__((cleanup(f)));",
            "the attribute `cleanup` is not known",
        ),
        ("#pragma pack(1)", "", "`#pragma pack"),
        ("", "int v[n];", "not a constant"),
        ("#define NAME \"a.h\"\n#include NAME", "", "header"),
        ("", "int v = 0; atomic_inc(&v);", "which is private"),
    ]);
}

#[test]
fn a_constant_whose_value_is_not_understood_cannot_be_used() {
    assert_all(&[
        (
            "constant int c = (int)(M_PI_F * 10);",
            "*x = c;",
            "has to be a constant",
        ),
        (
            "constant int t[2] = {3, 4}, c = t[1];",
            "*x = c;",
            "has to be a constant",
        ),
        (
            "constant int c[2][2] = {[0][1] = 1, 2};",
            "*x = c[0][1];",
            "no place for this value",
        ),
        (
            "constant struct { int p[2]; } c = {.p = {1, 2}, .p = {3}};",
            "*x = c.p[1];",
            "a value already",
        ),
        (
            "enum wide { A = -1, B = 0x80000000u };",
            "*x = sizeof(enum wide);",
            "does not fit in 32 bits",
        ),
    ]);
}

#[test]
fn control_flow_that_cannot_be_followed_is_refused() {
    assert_all(&[
        (
            "",
            "again: barrier(CLK_LOCAL_MEM_FENCE); if (n--) goto again;",
            "both a `goto` and a barrier",
        ),
        (
            "",
            "switch (n) { case 0: do { case 1: n++; } while (n < 4); }",
            "not directly inside its `switch`",
        ),
        ("", "goto nowhere;", "this label is not defined"),
        (
            "kernel void inner(void) { local int v[4]; v[0] = 1; }",
            "inner();",
            "has `local` variables",
        ),
    ]);
}

#[test]
fn a_format_is_a_literal_that_matches_its_arguments() {
    assert_all(&[
        (
            "constant char format[] = \"%d\";",
            "printf(format, n);",
            "is not a literal",
        ),
        ("", "printf(\"%d %d\", n);", "needs more arguments"),
        (
            "",
            "printf(\"%s\", x);",
            "has `%s` for what is not a literal",
        ),
        ("", "printf(\"%n\", x);", "a conversion that is not known"),
        (
            "",
            "printf(\"%999999999d\", n);",
            "a conversion that is not known",
        ),
        ("", "printf(\"%v4hlf\", n);", "where it is given `int`"),
    ]);
}

#[test]
fn a_refusal_has_its_place_and_spares_what_does_not_use_it() {
    let helper = "int f(int n) {\n  return *(global int *)(size_t)n;\n}";
    assert!(form(&kernel(helper, "*x = n;")).is_ok());
    let map = crate::assemble(&kernel(helper, "*x = f(n);")).unwrap();
    let at = crate::read(&map).verify("k").unwrap_err().at;
    assert_eq!((map.locate(at.line as usize).1, at.column), (2, 11));
}
