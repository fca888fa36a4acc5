//! A folder of `cl/src` imports only from itself and from the layers below it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// From the bottom up.
const LAYERS: [&str; 9] = [
    "base", "types", "ffi", "device", "sched", "runtime", "memory", "program", "kernel",
];
/// These are built on all the rest, and nothing imports them.
const TOP: [&str; 3] = ["algorithms", "ext", "generated"];

/// The modules at the root that are no folders, and the generated ones that belong lower down. The other
/// generated files only add getters to types.
const PLACED: [(&str, &str); 7] = [
    ("error", "base"),
    ("query", "device"),
    ("vector", "types"),
    ("info", "device"),
    ("enums", "device"),
    ("flags", "device"),
    ("records", "device"),
];

fn height(folder: &str) -> Option<usize> {
    let top = TOP.contains(&folder).then_some(LAYERS.len());
    LAYERS.iter().position(|layer| *layer == folder).or(top)
}

/// Words and single signs, without comments.
fn tokens(source: &str) -> Vec<&str> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let lines = source.lines().filter_map(|line| line.split("//").next());
    let pieces = lines.flat_map(|line| line.split_inclusive(move |c| !in_word(c)));
    let parts = pieces.flat_map(|piece| {
        <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(|c| !in_word(c)).len()))
    });
    parts.filter(|token| !token.trim().is_empty()).collect()
}

/// The folder that each name at the root of the crate comes from.
fn origins(lib: &str) -> BTreeMap<&str, &str> {
    let mut origins = BTreeMap::new();
    for statement in tokens(lib).split(|token| *token == ";") {
        if let Some(at) = statement
            .windows(2)
            .position(|pair| pair == ["use", "self"])
        {
            let names = statement[at + 5..]
                .iter()
                .filter(|name| name.starts_with(char::is_uppercase));
            origins.extend(names.map(|name| (*name, statement[at + 4])));
        }
    }
    origins.extend(LAYERS.into_iter().chain(TOP).map(|folder| (folder, folder)));
    origins.extend(PLACED);
    origins
}

/// The names at the root of the crate that `source` uses. It is `depth` modules below that root.
fn roots_used(source: &str, depth: usize) -> Vec<&str> {
    let (mut tokens, mut depths, mut names) = (Vec::new(), Vec::new(), Vec::new());
    // The last line of each inline module that is open, as rustfmt writes it.
    let mut ends = Vec::<String>::new();
    for line in source.lines() {
        let own = self::tokens(line);
        if matches!(own[..], [.., "mod", _, "{"]) {
            ends.push(line.replace(line.trim(), "}"));
        }
        ends.pop_if(|end| end == line);
        tokens.extend(own);
        depths.resize(tokens.len(), depth + ends.len());
    }
    for at in 0..tokens.len() {
        let climb = ["super", ":", ":"].repeat(depths[at]);
        let rest = match &tokens[at..] {
            ["crate", ":", ":", "generated", ":", ":", rest @ ..]
            | ["crate", ":", ":", rest @ ..] => rest,
            rest if rest.starts_with(&climb) => &rest[climb.len()..],
            _ => continue,
        };
        // One name, or the first of each path in braces.
        let (mut nesting, mut starts) = (0, true);
        for &token in rest {
            match token {
                "{" => nesting += 1,
                "}" => nesting -= 1,
                name if starts => names.push(name),
                _ => {}
            }
            starts = nesting == 1 && ["{", ","].contains(&token);
            if nesting == 0 {
                break;
            }
        }
    }
    names
}

/// What the file at `path`, from `cl/src`, imports from above.
fn upward(path: &Path, source: &str, origins: &BTreeMap<&str, &str>) -> Vec<String> {
    let (folder, stem) = (
        path.iter().next().unwrap().to_str().unwrap(),
        path.file_stem().unwrap(),
    );
    let placed = PLACED
        .iter()
        .find(|(name, _)| folder == "generated" && stem == *name);
    let own = height(placed.map_or(folder, |(_, layer)| layer));
    let own = own.unwrap_or_else(|| panic!("{} is in no layer", path.display()));
    let depth = path.iter().count() - usize::from(stem == "mod");
    let is_above = |name: &&str| match origins.get(name) {
        Some(origin) => height(origin).unwrap() > own,
        None => !["sys", "ErrorCode"].contains(name),
    };
    let names = roots_used(source, depth).into_iter().filter(is_above);
    names
        .map(|name| format!("{} imports `{name}`", path.display()))
        .collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

const LIB: &str = include_str!("../cl/src/lib.rs");

#[test]
fn no_import_runs_upward() {
    let (root, origins) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../cl/src"),
        origins(LIB),
    );
    let mut sources = files(&root);
    sources.retain(|path| {
        path.extension().is_some_and(|ending| ending == "rs") && *path != root.join("lib.rs")
    });
    assert!(sources.len() > 100);
    let check = |path: &PathBuf| {
        let source = std::fs::read_to_string(path).unwrap();
        upward(path.strip_prefix(&root).unwrap(), &source, &origins)
    };
    assert_eq!(Vec::from_iter(sources.iter().flat_map(check)), [""; 0]);
}

#[test]
fn each_way_of_importing_upward_is_caught() {
    let found = |source| upward(Path::new("sched/event/raw.rs"), source, &origins(LIB)).len();
    for source in [
        "use crate::runtime::Queue;",
        "use crate::{base::sync::{lock, unique}, memory::Window};",
        "fn f(queue: &crate::Queue) {}",
        "macro_rules! m { () => { $crate::kernel::Kernel } }",
        "use super::super::super::program::Program;",
        "use crate::*;",
    ] {
        assert_eq!(found(source), 1, "{source}");
    }
    let allowed =
        "use crate::{Device, ffi::call, flags::MemFlags}; use super::super::Op; // crate::Queue";
    assert_eq!(found(allowed), 0);
}
