//! The source is part of the build, and of the program.

use std::process::Command;

use crate::scratch::{ASK, Crate, cargo, output};

#[test]
fn editing_a_file_or_its_header_rebuilds_and_the_program_needs_neither() {
    let user = Crate::new("rebuilds");
    let source = |operator| {
        format!(
            "#include \"../real.h\"\r\nkernel void answer(Pair p, global real *out) {{ *out = p.a {operator} p.b; }}"
        )
    };
    user.write("src/main.rs", ASK);
    user.write("kernels/k.cl", source('*'));
    user.write("real.h", b"// caf\xE9\r\ntypedef int real;");
    assert_eq!(user.run(), "42");

    let utf16 = format!("\u{FEFF}{}", source('+'));
    user.write(
        "kernels/k.cl",
        Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    assert_eq!(user.run(), "13");

    user.write("real.h", "\u{FEFF}typedef float real;");
    let mut build = cargo(&user.0, &["build", "--message-format=json"]);
    let messages = output(build.env("CL_LIBRARY", "no driver is needed to compile"));
    let executable = |line: &str| {
        Some(
            line.parse::<serde_json::Value>().ok()?["executable"]
                .as_str()?
                .to_owned(),
        )
    };
    let program = messages.lines().find_map(executable).unwrap();
    std::fs::remove_dir_all(&user.0).unwrap();
    assert_eq!(output(&mut Command::new(program)), "13.0");
}
