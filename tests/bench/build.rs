//! Compiles the C contender.

fn main() {
    println!("cargo::rerun-if-changed=src/plain.c");
    cc::Build::new()
        .file("src/plain.c")
        .opt_level(2)
        .compile("plain");
    println!("cargo::rustc-link-lib=OpenCL");
}
