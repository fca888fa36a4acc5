//! Compiles the C contender.

const FILES: [&str; 2] = ["src/plain.c", "src/growth.c"];

fn main() {
    for file in FILES {
        println!("cargo::rerun-if-changed={file}");
    }
    cc::Build::new().files(FILES).opt_level(2).compile("plain");
    println!("cargo::rustc-link-lib=OpenCL");
}
