//! `cargo xtask api`: keeps a snapshot of the public API, so that no change to it goes unseen.
//!
//! Generated names are left to `registry/public.lock`, so a new registry does not change the snapshot.

mod print;
mod walk;

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, bail, ensure};

use self::walk::Listing;
use crate::shell;

const SNAPSHOT: &str = "tests/public-api.txt";

const HEADER: &str = "\
# Written by `cargo xtask api`. Generated names are in registry/public.lock. Do not edit.
format 1
";

pub fn run(args: &[String]) -> Result<()> {
    let check = match args {
        [] => false,
        [option] if option == "--check" => true,
        _ => bail!("`api` takes only --check"),
    };
    let Listing { lines, faults } = listing()?;
    if let Some(line) = lines.iter().find(|line| line.contains(print::UNKNOWN)) {
        bail!("xtask/src/api cannot read a part of this Rust's rustdoc JSON: {line}");
    }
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
        let cannot_read = || format!("cannot read {}", path.display());
        let bytes = fs::read(&path).with_context(cannot_read)?;
        listing.add(&serde_json::from_slice(&bytes).with_context(cannot_read)?);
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
