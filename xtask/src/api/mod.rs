//! `cargo xtask api`: keeps a snapshot of the public API, so that no change to it goes unseen.
//!
//! Generated names are left to `registry/public.lock`, so a new registry does not change the snapshot.

mod listing;

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};

use self::listing::Listing;
use crate::shell;

const SNAPSHOT: &str = "tests/public-api.txt";

const HEADER: &str = "\
# Written by `cargo xtask api`. Generated names are in registry/public.lock. Do not edit.
format 2
";

pub fn run(check: bool) -> Result<()> {
    let Listing { lines, faults } = listing()?;
    let path = crate::root().join(SNAPSHOT);
    let old = fs::read_to_string(&path).unwrap_or_default();
    let new = lines
        .iter()
        .fold(HEADER.into(), |all: String, line| all + line + "\n");
    let changes = changes(&old, &new);
    if check {
        ensure!(
            changes.is_empty(),
            "the public API differs from {SNAPSHOT}:\n{changes}\
             If that is meant, run `cargo xtask api`. A line that vanishes may need a new major version."
        );
    } else {
        fs::write(&path, new).with_context(|| format!("cannot write {SNAPSHOT}"))?;
        print!("{changes}");
    }
    ensure!(faults.is_empty(), Vec::from_iter(faults).join("\n"));
    println!("{SNAPSHOT} is up to date");
    Ok(())
}

fn listing() -> Result<Listing> {
    // A folder of its own, since the variables would make cargo rebuild what other commands built.
    let target = shell::scratch("api")?;
    let mut doc = shell::cargo(&["doc", "--locked", "--quiet", "--no-deps", "--all-features"]);
    doc.args(["-p", "cl", "-p", "cl-sys"])
        .env("CARGO_TARGET_DIR", &target)
        .env("RUSTC_BOOTSTRAP", "cl,cl_sys")
        .env("RUSTDOCFLAGS", "-Z unstable-options --output-format json");
    shell::run(&mut doc)?;
    let mut listing = Listing::default();
    for name in ["cl.json", "cl_sys.json"] {
        let path = target.join("doc").join(name);
        listing
            .add(&path)
            .with_context(|| format!("cannot read {} as the JSON of Rust 1.95", path.display()))?;
    }
    Ok(listing)
}

/// The lines that vanish, then those that appear.
fn changes(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| BTreeSet::from_iter(text.lines()));
    let gone = old.difference(&new).map(|line| format!("- {line}\n"));
    let added = new.difference(&old).map(|line| format!("+ {line}\n"));
    gone.chain(added).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::Command;

    use super::*;

    const SOURCE: &str = "
        pub type Result<T> = std::result::Result<T, ()>;
        mod private {
            pub struct Lamp<'a, T>(pub &'a [T; 2], *const u8);
            pub struct Unreachable;
            pub trait Sealed {}
            impl<T: Copy> Lamp<'_, T> {
                pub unsafe fn light(&mut self, by: impl Fn(T) -> u8) -> crate::Result<()> { Ok(()) }
                #[track_caller]
                pub fn dim(self) -> crate::Result<()> { Ok(()) }
                fn secret(&self) {}
            }
        }
        pub use private::Lamp as Light;
        #[derive(Debug)]
        pub struct Switch(bool);
        pub trait Bulb: private::Sealed {}
        #[derive(Debug)]
        #[non_exhaustive]
        pub enum Mode { Level { percent: u8 } }";

    #[test]
    fn what_is_reachable_is_listed_by_its_public_path_and_held_to_the_conventions() {
        let folder = shell::scratch("api-test").unwrap();
        fs::write(folder.join("cl.rs"), SOURCE).unwrap();
        let mut rustdoc = Command::new("rustdoc");
        rustdoc.current_dir(&folder).env("RUSTC_BOOTSTRAP", "1");
        rustdoc.args("cl.rs --edition 2024 -Zunstable-options --output-format json".split(' '));
        shell::run(&mut rustdoc).unwrap();
        let path = folder.join("doc/cl.json");
        let json: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        if json["format_version"] != rustdoc_types::FORMAT_VERSION {
            // Written past the capture of the test's output, for `cargo xtask test` to read.
            let test = std::thread::current().name().unwrap().to_owned();
            let line = format!("SKIPPED {test}: needs the rustdoc of Rust 1.95\n");
            return std::io::stderr().write_all(line.as_bytes()).unwrap();
        }
        let mut listing = Listing::default();
        listing.add(&path).unwrap();

        let all = Vec::from_iter(listing.lines).join("\n");
        for present in [
            "pub struct cl::Light<'a, T>(pub &'a [T; 2], _)",
            "pub unsafe fn cl::Light<'_, T>::light(&mut self, by: impl Fn(T) -> u8) -> cl::Result<()>  in impl<T: Copy>",
            "#[non_exhaustive] pub enum cl::Mode",
            "impl Send for cl::Mode",
            "pub cl::Mode::Level::percent: u8",
            "pub trait cl::Bulb: Sealed",
        ] {
            assert!(all.contains(present), "no `{present}` in\n{all}");
        }
        for absent in [
            "secret",
            "Unreachable",
            "private",
            "Switch(",
            "Send for cl::Light",
        ] {
            assert!(!all.contains(absent), "`{absent}` in\n{all}");
        }
        let [debug, caller] = <[_; 2]>::try_from(Vec::from_iter(listing.faults)).unwrap();
        assert!(debug.contains("struct cl::Light<") && debug.ends_with("is not Debug"));
        assert!(caller.contains("::light(") && caller.ends_with("is not #[track_caller]"));
    }

    #[test]
    fn a_changed_line_both_vanishes_and_appears() {
        assert_eq!(changes("a\nb\n", "a\nc\n"), "- b\n+ c\n");
        assert_eq!(changes("a\n", "a\n"), "");
    }
}
