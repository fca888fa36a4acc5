//! Finds real registries for the tests that need one. The tests of xtask use this file too.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Says that the running test is skipped, past the capture of its output.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    let line = format!("SKIPPED {test}: {reason}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// `cl-TAG.xml` in the folder that `CL_REGISTRY_DIR` names, or `registry/cl.xml` if it is that
/// release. Without either, the test is reported as skipped.
pub fn release(tag: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("CL_REGISTRY_DIR").map(|folder| root().join(folder));
    let named = folder.map(|folder| folder.join(format!("cl-{tag}.xml")));
    // A file brought by hand has no record of its download, and is taken for the pinned one.
    let downloaded = tag_in("fetched.toml").or_else(|| tag_in("pin.toml"));
    let own = (downloaded.as_deref() == Some(tag)).then(|| root().join("registry/cl.xml"));
    let found = named.into_iter().chain(own).find(|path| path.exists());
    if found.is_none() {
        skip(&format!(
            "no cl.xml of {tag}: set CL_REGISTRY_DIR to a folder with cl-{tag}.xml"
        ));
    }
    found
}

/// Every `cl-vX.Y.Z.xml` in that folder, oldest first. With none, the test is reported as skipped.
pub fn all() -> Vec<PathBuf> {
    let folder = std::env::var_os("CL_REGISTRY_DIR").map(|folder| root().join(folder));
    let files = folder
        .into_iter()
        .flat_map(|folder| folder.read_dir().unwrap());
    let numbered = |path: PathBuf| {
        let name = path.file_name()?.to_str()?;
        let parts = name.strip_prefix("cl-v")?.strip_suffix(".xml")?.split('.');
        let numbers: Option<Vec<u32>> = parts.map(|part| part.parse().ok()).collect();
        Some((numbers?, path))
    };
    let mut found: Vec<_> = files
        .filter_map(|file| numbered(file.unwrap().path()))
        .collect();
    if found.is_empty() {
        skip("no cl.xml: set CL_REGISTRY_DIR to a folder with files such as cl-v3.1.1.xml");
    }
    found.sort();
    found.into_iter().map(|(_, path)| path).collect()
}

/// The release that the lock was made from.
pub fn pinned() -> Option<PathBuf> {
    release(&tag_in("pin.toml").unwrap_or("the-pin".into()))
}

fn tag_in(file: &str) -> Option<String> {
    let text = std::fs::read_to_string(root().join("registry").join(file)).ok()?;
    let tag = text.lines().find_map(|line| line.strip_prefix("tag = "))?;
    Some(tag.trim_matches('"').to_owned())
}
