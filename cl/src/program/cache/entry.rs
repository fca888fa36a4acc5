//! What is cached for a build, and the key that it is found by.

use std::sync::Arc;

use super::ProgramCache;
use crate::base::error::Res;
use crate::device::query;
use crate::program::log::BuildLog;
use crate::program::recipe::Recipe;
use crate::program::record::{Reader, Writer};
use crate::program::{Inner, Program, Stage, binary};

/// Drivers take further options, and the processor to compile for, from variables named so.
const DRIVER_VARIABLES: [&str; 9] = [
    "POCL_",
    "CL_CONFIG_",
    "IGC_",
    "OCLGRIND_",
    "AMD_OCL_",
    "GPU_ENABLE_",
    "CLVK_",
    "RUSTICL_",
    "CLOVER_",
];

/// The place in a cache for one fact about one build.
pub(in crate::program) struct CacheEntry {
    cache: ProgramCache,
    key: Vec<u8>,
}

impl CacheEntry {
    /// `None` if the build is not to be cached.
    pub fn new(recipe: &Recipe, fact: &str) -> Option<Self> {
        Some(Self {
            cache: recipe.cache.clone()?,
            key: key(recipe, fact).ok()?,
        })
    }

    /// `None` for an entry that is missing, damaged or refused; the build that follows replaces it.
    pub fn load_program(&self, recipe: &Arc<Recipe>) -> Option<Program> {
        let record = self.cache.folder.load(&self.key)?;
        let mut reader = Reader(&record);
        let binaries = reader.list(Reader::field)?;
        let log = BuildLog::new(reader.text()?, &recipe.map).with(recipe.warnings);
        let stored = reader.signatures()?;
        // SAFETY: `Folder::load` gives only what this user stored, unchanged, under this very key,
        // which names the devices and the driver's version.
        let inner =
            unsafe { binary::load(&recipe.context, &recipe.targets, &binaries, &recipe.options) };
        let inner = inner
            .ok()
            .filter(|inner| inner.stage == Stage::Executable)?;
        Some(
            Inner {
                log,
                is_from_cache: true,
                signatures: stored.into(),
                recipes: vec![recipe.clone()],
                ..inner
            }
            .publish(),
        )
    }

    /// Does nothing if it cannot: the program is built either way.
    pub fn store_program(&self, program: &Program) {
        let (Ok(kernels), Ok(binaries)) = (program.list_kernels(), program.read_binaries()) else {
            return;
        };
        let mut writer = Writer::default();
        writer.list(&binaries, |w, binary| w.field(binary.bytes()));
        writer.field(program.log().raw());
        writer.signatures(&kernels);
        self.store(writer);
    }

    pub fn load_size(&self) -> Option<usize> {
        Reader(&self.cache.folder.load(&self.key)?).number()
    }

    pub fn store_size(&self, size: usize) {
        let mut writer = Writer::default();
        writer.number(size as u64);
        self.store(writer);
    }

    fn store(&self, record: Writer) {
        // A full or read-only disk costs the next build its speed, and nothing more.
        let _ = self
            .cache
            .folder
            .store(&self.key, &record.0, self.cache.limit);
    }
}

fn key(recipe: &Recipe, fact: &str) -> Res<Vec<u8>> {
    use cl_sys::info::{DeviceInfo as D, PlatformInfo as P};
    let mut facts = vec![fact.to_owned(), std::env::consts::ARCH.to_owned()];
    let platform = recipe.targets[0].platform()?;
    // The versions are read as text, which names the driver's build.
    facts.extend([
        platform.name()?,
        query::get(&platform, (), P::Version, query::read::text)?,
    ]);
    for device in &recipe.targets {
        facts.extend([
            device.name()?,
            device.vendor_id()?.to_string(),
            query::get(device, (), D::Version, query::read::text)?,
            device.driver_version()?,
            device.address_bits()?.to_string(),
        ]);
        facts.push(device.support().extensions.join(" "));
    }
    let mut variables: Vec<_> = std::env::vars_os().collect();
    variables.retain(|(name, _)| {
        DRIVER_VARIABLES
            .iter()
            .any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    });
    variables.sort();
    let mut key = Writer::default();
    key.list(&facts, |w, fact| w.field(fact));
    key.list(&variables, |w, (name, value)| {
        w.field(name.as_encoded_bytes());
        w.field(value.as_encoded_bytes());
    });
    key.field(&recipe.options);
    key.field(format!("{:?}", recipe.warnings));
    key.field(recipe.map.text());
    Ok(key.0)
}
