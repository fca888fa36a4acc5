//! What `regen`, `diff` and `fetch` share: reading and replacing the files of a checkout.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use codegen::facts::Facts;
use codegen::layers::Layers;
use codegen::surface::Surface;
use codegen::update::Released;
use codegen::{LOCK, Rules, Todos, lock, parse, resolve, text};

/// Where a downloaded registry goes.
pub const XML: &str = "registry/cl.xml";

pub const PUBLIC: &str = "registry/public.lock";

/// The folder of private extensions.
const PRIVATE: &str = "registry/extensions";

/// A registry that has been read.
pub struct Registry {
    /// Its name in messages.
    pub name: String,
    pub facts: Facts,
    /// The file as it is on disk, unless it is the lock.
    pub xml: Option<Vec<u8>>,
}

impl Registry {
    pub fn from_xml(path: &Path, todos: &mut Todos) -> Result<Self> {
        let (name, bytes) = (path.display().to_string(), text::read_bytes(path)?);
        let facts = parse::parse(&name, &bytes, todos)?;
        Ok(Self {
            name,
            facts,
            xml: Some(bytes),
        })
    }
}

/// The checkout to work on.
#[derive(clap::Args, Default)]
pub struct Checkout {
    /// Work on another checkout than this one
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Checkout {
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.as_deref().unwrap_or(crate::root()).join(relative)
    }

    /// The content of a file, or `None` if there is none.
    pub fn read(&self, relative: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path(relative);
        Ok(path.exists().then(|| text::read_bytes(&path)).transpose()?)
    }

    pub fn rules(&self) -> Result<Rules> {
        Ok(Rules::load(&self.path("registry"))?)
    }

    pub fn lock(&self) -> Result<Registry> {
        let bytes = self.read(LOCK)?.with_context(|| {
            format!("{LOCK} is missing; restore it from git, or run `cargo xtask fetch` and then `regen`")
        })?;
        let facts = lock::read(LOCK, &bytes)?.registry;
        Ok(Registry {
            name: LOCK.into(),
            facts,
            xml: None,
        })
    }

    /// `registry` with the private extensions on top.
    pub fn layers(&self, registry: &Registry, todos: &mut Todos) -> Result<Layers> {
        let mut layers = Layers::from(registry.facts.clone());
        for file in self.list(PRIVATE)? {
            let name = file
                .rsplit('/')
                .next()
                .unwrap_or(&file)
                .to_ascii_lowercase();
            // Editors and archivers leave hidden files beside the real ones.
            if name.ends_with(".xml") && !name.starts_with('.') {
                let bytes = text::read_bytes(&self.path(&file))?;
                layers.add_private(&parse::parse_private(&file, &bytes, todos)?, todos)?;
            }
        }
        Ok(layers)
    }

    /// The content of a file in the last commit, or `None` if there is no such commit or file.
    fn committed(&self, relative: &str) -> Option<Vec<u8>> {
        let mut git = Command::new("git");
        git.current_dir(self.path(""))
            .args(["show", &format!("HEAD:./{relative}")]);
        let output = git.output().ok()?;
        output.status.success().then_some(output.stdout)
    }

    /// Whether any commit has had `text` in a file.
    pub fn ever_had(&self, relative: &str, text: &str) -> bool {
        let mut git = Command::new("git");
        git.current_dir(self.path("")).args([
            "log",
            "-1",
            "--format=%h",
            "-S",
            text,
            "--",
            relative,
        ]);
        git.output().is_ok_and(|output| !output.stdout.is_empty())
    }

    /// The locks of the last commit, or outside git those on disk.
    pub fn released(&self, rules: &Rules) -> Result<Option<Released>> {
        let last = |file| {
            self.committed(file)
                .map_or_else(|| self.read(file), |it| Ok(Some(it)))
        };
        let Some(bytes) = last(LOCK)? else {
            return Ok(None);
        };
        let layers = lock::read(LOCK, &bytes)?;
        let surface = match last(PUBLIC)? {
            Some(bytes) => Surface::read(PUBLIC, &bytes)?,
            None => Surface::of(&resolve::resolve(&layers, rules, &mut Todos::new())?),
        };
        Ok(Some(Released { layers, surface }))
    }

    /// Every file under `folder`, by its path from the root. Links are not followed.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut files = Vec::new();
        if !self.path(folder).is_dir() {
            return Ok(files);
        }
        for entry in
            fs::read_dir(self.path(folder)).with_context(|| format!("cannot list {folder}"))?
        {
            let entry = entry?;
            let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
            match entry.file_type()?.is_dir() {
                true => files.extend(self.list(&path)?),
                false => files.push(path),
            }
        }
        files.sort();
        Ok(files)
    }

    /// Replaces files. All are written beside their places first, so a full disk changes none.
    pub fn replace(&self, files: &[(&str, &[u8])]) -> Result<()> {
        let staged = |file: &str| self.path(&format!("{file}.{}.tmp", std::process::id()));
        let stage = |&(file, content): &(&str, &[u8])| {
            let path = staged(file);
            let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
            let written = folder.and_then(|()| fs::File::create(&path)?.write_all(content));
            anyhow::ensure!(
                !self.path(file).is_dir(),
                "cannot write {file}: a folder is in its place"
            );
            written.with_context(|| format!("cannot write {file}"))
        };
        let commit = |&(file, _): &(&str, _)| {
            fs::rename(staged(file), self.path(file))
                .with_context(|| format!("cannot replace {file}"))
        };
        let outcome = files
            .iter()
            .try_for_each(stage)
            .and_then(|()| files.iter().try_for_each(commit));
        if outcome.is_err() {
            for (file, _) in files {
                // It may never have been made, and the first failure is the one to report.
                let _ = fs::remove_file(staged(file));
            }
        }
        outcome
    }
}

/// Prints a report. A reader that stops early, as `head` does, is no failure.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
