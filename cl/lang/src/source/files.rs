//! Loads the sources of a build and every header that they can include.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::scan::{Directive, Outline, scan};
use super::{Inputs, Piece, Refusal, text};

/// A source or header, loaded once however often it is included.
pub(super) struct File {
    /// What diagnostics and `__FILE__` call it.
    pub name: String,
    on_disk: bool,
    /// Where the headers beside it are.
    folder: PathBuf,
    /// Its text, or why it has none. That is an error only where the compiler reaches it.
    pub text: Result<String, String>,
    pub outline: Outline,
    /// For each directive, what it refers to.
    pub links: Vec<Link>,
}

pub(super) enum Link {
    /// Nothing, or nothing that the compiler will read.
    None,
    /// An `#include` of the file with this index.
    File(usize),
    /// A condition, with each `__has_include` of a file that is known replaced by 1.
    Condition(String),
}

#[derive(Default)]
pub(super) struct Files {
    pub all: Vec<File>,
    /// The sources, in order.
    pub roots: Vec<usize>,
    /// Whether the compiler may look for a file that is not in `all`.
    pub open_ended: bool,
    /// Whether any file leaves the name of a header for the compiler to work out.
    pub computed: bool,
    /// The folders of the files that do.
    pub search: Vec<PathBuf>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Memory(PathBuf),
    Disk(PathBuf),
}

struct Loader<'a> {
    files: Files,
    include_dirs: &'a [PathBuf],
    embedding_root: Option<&'a Path>,
    memory: HashMap<PathBuf, (&'a str, &'a str)>,
    loaded: HashMap<Identity, usize>,
}

/// What the first source without a name is called.
pub(super) const UNNAMED: &str = "<source>";

pub(super) fn load(inputs: &Inputs) -> Result<Files, Refusal> {
    let named = inputs.pieces.iter().filter_map(|piece| match piece {
        Piece::Text {
            name: Some(name),
            text,
        } => Some((name, text)),
        _ => None,
    });
    let memory = named
        .chain(inputs.headers.iter().map(|(name, text)| (name, text)))
        .map(|(name, text)| (normalize(Path::new(name)), (name.as_str(), text.as_str())))
        .collect();
    let mut loader = Loader {
        files: Files::default(),
        include_dirs: &inputs.include_dirs,
        embedding_root: inputs.embedding_root.as_deref(),
        memory,
        loaded: HashMap::new(),
    };
    for (position, piece) in inputs.pieces.iter().enumerate() {
        let index = match piece {
            Piece::File(path) => loader.open_file(path),
            Piece::Text {
                name: Some(name),
                text,
            } => {
                let index = loader.add(name.clone(), false, text::clean(text));
                let path = normalize(Path::new(name));
                if loader.memory[&path].1 == text {
                    loader.loaded.insert(Identity::Memory(path), index);
                }
                index
            }
            Piece::Text { name: None, text } => {
                let name = match position {
                    0 => UNNAMED.to_owned(),
                    _ => format!("<source {}>", position + 1),
                };
                loader.add(name, false, text::clean(text))
            }
        };
        let file = &loader.files.all[index];
        if let Err(problem) = &file.text {
            let kind = if file.on_disk {
                Refusal::File
            } else {
                Refusal::Invalid
            };
            return Err(kind(format!("`{}` {problem}", file.name)));
        }
        loader.files.roots.push(index);
    }
    // Linking a file appends the headers that it names, so the loop reaches them too.
    let mut index = 0;
    while index < loader.files.all.len() {
        loader.link(index);
        index += 1;
    }
    Ok(loader.files)
}

impl Loader<'_> {
    fn add(&mut self, name: String, on_disk: bool, text: Result<String, String>) -> usize {
        let outline = text.as_deref().map(scan).unwrap_or_default();
        let folder = Path::new(&name)
            .parent()
            .map(Path::to_owned)
            .unwrap_or_default();
        self.files.all.push(File {
            name,
            on_disk,
            folder,
            text,
            outline,
            links: Vec::new(),
        });
        self.files.all.len() - 1
    }

    fn open_file(&mut self, path: &Path) -> usize {
        let (name, identity) = match self.embedding_root {
            Some(_) => {
                let name = normalize(path).display().to_string().replace('\\', "/");
                (name, normalize(path))
            }
            None => {
                let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
                (path.display().to_string(), real)
            }
        };
        let identity = Identity::Disk(identity);
        if let Some(&index) = self.loaded.get(&identity) {
            return index;
        }
        let index = self.add(name, true, text::read(&self.located(path)));
        // The name has lost any part of the path that is not Unicode.
        self.files.all[index].folder = path.parent().unwrap_or(path).to_owned();
        self.loaded.insert(identity, index);
        index
    }

    fn on_disk(&mut self, path: &Path) -> Option<usize> {
        self.located(path).is_file().then(|| self.open_file(path))
    }

    fn located(&self, path: &Path) -> PathBuf {
        self.embedding_root.unwrap_or(Path::new("")).join(path)
    }

    fn in_memory(&mut self, path: &Path) -> Option<usize> {
        let path = normalize(path);
        let &(name, text) = self.memory.get(&path)?;
        let identity = Identity::Memory(path);
        if let Some(&index) = self.loaded.get(&identity) {
            return Some(index);
        }
        let index = self.add(name.to_owned(), false, text::clean(text));
        self.loaded.insert(identity, index);
        Some(index)
    }

    /// Finds the header that `operand`, which starts with `"name"` or `<name>`, means in `from`.
    fn find(&mut self, from: usize, operand: &str) -> Option<usize> {
        let (name, quoted) = header_name(operand)?;
        let name = PathBuf::from(name.replace('\\', "/"));
        let File {
            on_disk, folder, ..
        } = &self.files.all[from];
        let (on_disk, beside) = (*on_disk, folder.join(&name));
        let near = match (quoted, on_disk) {
            (true, true) => self.on_disk(&beside),
            (true, false) => self.in_memory(&beside),
            (false, _) => None,
        };
        near.or_else(|| self.in_memory(&name))
            .or_else(|| {
                let mut paths = self.include_dirs.iter().map(|dir| dir.join(&name));
                paths.find_map(|path| self.in_memory(&path).or_else(|| self.on_disk(&path)))
            })
            // Drivers look in the working folder last. Doing it here keeps the build cacheable.
            .or_else(|| (quoted || name.is_absolute()).then(|| self.on_disk(&name))?)
    }

    fn link(&mut self, index: usize) {
        let directives = std::mem::take(&mut self.files.all[index].outline.directives);
        // How many conditionals deep the scan is inside an `#if 0`.
        let mut dead = 0usize;
        let mut links = Vec::with_capacity(directives.len());
        for Directive {
            keyword, operand, ..
        } in &directives
        {
            match keyword.as_str() {
                "if" | "ifdef" | "ifndef" if dead > 0 => dead += 1,
                "if" if operand == "0" => dead = 1,
                "endif" if dead > 0 => dead -= 1,
                "else" | "elif" | "elifdef" | "elifndef" if dead == 1 => dead = 0,
                _ => {}
            }
            links.push(if dead > 0 {
                Link::None
            } else {
                self.resolve(index, keyword, operand)
            });
        }
        let file = &mut self.files.all[index];
        (file.outline.directives, file.links) = (directives, links);
    }

    fn resolve(&mut self, from: usize, keyword: &str, operand: &str) -> Link {
        match keyword {
            "include" if operand == "__FILE__" => return Link::File(from),
            "include" => match self.find(from, operand) {
                Some(index) => return Link::File(index),
                None if header_name(operand).is_some() => self.files.open_ended = true,
                None => self.leave_to_compiler(from),
            },
            "include_next" | "import" | "embed" => self.leave_to_compiler(from),
            "if" | "elif" if operand.contains(HAS_INCLUDE) => {
                return Link::Condition(self.answer_has_include(from, operand));
            }
            _ if operand.contains(HAS_INCLUDE) && keyword == "define" => {
                self.leave_to_compiler(from);
            }
            _ => {}
        }
        Link::None
    }

    fn answer_has_include(&mut self, from: usize, condition: &str) -> String {
        let mut parts = condition.split(HAS_INCLUDE);
        let mut answered = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let call = part.trim_start().strip_prefix('(').map(str::trim_start);
            let known = call
                .filter(|call| self.find(from, call).is_some())
                .and_then(|call| {
                    let (name, _) = header_name(call)?;
                    call[name.len() + 2..].trim_start().strip_prefix(')')
                });
            if let Some(rest) = known {
                answered.extend([" 1 ", rest]);
            } else {
                self.leave_to_compiler(from);
                answered.extend([HAS_INCLUDE, part]);
            }
        }
        answered
    }

    fn leave_to_compiler(&mut self, from: usize) {
        self.files.open_ended = true;
        self.files.computed = true;
        let file = &self.files.all[from];
        if file.on_disk && !self.files.search.contains(&file.folder) {
            self.files.search.push(file.folder.clone());
        }
    }
}

const HAS_INCLUDE: &str = "__has_include";

/// The name in a leading `"name"` or `<name>`, and whether it was in quotes.
fn header_name(operand: &str) -> Option<(&str, bool)> {
    match operand.strip_prefix('"') {
        Some(rest) => Some((rest.split_once('"')?.0, true)),
        None => Some((operand.strip_prefix('<')?.split_once('>')?.0, false)),
    }
}

/// Resolves `.` and `..` without asking the file system.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}
