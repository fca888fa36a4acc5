//! Loads of a program cache with many entries.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Instant;

use cl::{Program, ProgramCache};

use super::rig::{Cost, Rig, Stop, Turn, each};

const SOURCE: &str = include_str!("cached.cl");

#[derive(Clone)]
struct Folder {
    /// It has already had a miss.
    cache: ProgramCache,
    /// The one entry that is not a filler.
    entry: PathBuf,
}

/// A folder for each number of entries. They are kept, as filling one takes far longer than a miss.
#[derive(Default)]
pub struct Folders(RefCell<BTreeMap<usize, Folder>>);

impl Drop for Folders {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(root());
    }
}

fn root() -> PathBuf {
    std::env::temp_dir().join(format!("cl-bench-growth-{}", std::process::id()))
}

fn open(count: usize) -> cl::Result<ProgramCache> {
    ProgramCache::open(root().join(count.to_string()))
}

/// Builds the program, and tells whether the cache had it.
fn hits(rig: &Rig, cache: &ProgramCache) -> cl::Result<bool> {
    let builder = Program::builder(&rig.context).source(SOURCE);
    Ok(builder.cache(cache).build()?.is_from_cache())
}

fn filled(rig: &Rig, count: usize) -> Result<Folder, Stop> {
    let mut folders = rig.folders.0.borrow_mut();
    if let Some(folder) = folders.get(&count) {
        return Ok(folder.clone());
    }
    let empty = open(count)?;
    hits(rig, &empty)?;
    let entry = fs::read_dir(empty.path())?
        .filter_map(|file| Some(file.ok()?.path()))
        .find(|path| path.extension().is_some_and(|end| end == "entry"))
        .ok_or(Stop::Cannot("the program was not cached".into()))?;
    for index in 0..count as u128 {
        // The names are spread as hashes are, and the sizes add up to less than the cache's limit.
        let name = index.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
        File::create(empty.path().join(format!("{name:032x}.entry")))?.set_len(1 << 10)?;
    }
    let cache = open(count)?;
    let folder = Folder { cache, entry };
    miss(rig, &folder, count, false)?;
    Ok(folders.entry(count).or_insert(folder).clone())
}

/// Opening is timed too, as it may do work that the miss is then spared.
fn miss(rig: &Rig, folder: &Folder, count: usize, reopen: bool) -> Cost {
    // A new source would miss the driver's own cache too, and the compiler would hide the rest.
    fs::write(&folder.entry, "damaged")?;
    let start = Instant::now();
    let reopened = reopen.then(|| open(count)).transpose()?;
    let cache = reopened.as_ref().unwrap_or(&folder.cache);
    let hit = hits(rig, cache)?;
    let cost = each(start, 1);
    assert!(!hit && hits(rig, cache)?);
    assert!(fs::read_dir(cache.path())?.count() > count);
    Ok(cost)
}

pub fn miss_in_use(rig: &Rig, Turn { count, .. }: Turn) -> Cost {
    miss(rig, &filled(rig, count)?, count, false)
}

pub fn miss_reopened(rig: &Rig, Turn { count, .. }: Turn) -> Cost {
    miss(rig, &filled(rig, count)?, count, true)
}
