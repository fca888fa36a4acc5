//! A scratch copy of the checkout, and the command line pointed at it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::releases::root;

/// The generator's own small registry, which stands for another release.
pub const SMALL: &str = include_str!("../../../codegen/tests/generator/small.xml");

/// Keeps git from the repository around the copies, and from the user's settings.
const ALONE: [(&str, &str); 2] = [
    ("GIT_CEILING_DIRECTORIES", env!("CARGO_TARGET_TMPDIR")),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
];

pub struct Copy(PathBuf);

/// The content of every file under `folder`, by its path from `base`.
fn read_tree(base: &Path, folder: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry.unwrap().path();
        match path.is_dir() {
            true => read_tree(base, &path, files),
            false => drop(files.insert(
                path.strip_prefix(base).unwrap().into(),
                fs::read(path).unwrap(),
            )),
        }
    }
}

impl Copy {
    /// Copies `registry/`, the generated files and `more` folders, but no download.
    pub fn with(more: &[&str]) -> Self {
        let test = std::thread::current().name().unwrap().replace("::", "-");
        let copy = Self(
            Path::new(env!("CARGO_TARGET_TMPDIR"))
                .join("update")
                .join(test),
        );
        let _ = fs::remove_dir_all(&copy.0);
        let mut files = BTreeMap::new();
        for folder in ["registry", "docs"]
            .iter()
            .chain(codegen::emit::FOLDERS)
            .chain(more)
        {
            read_tree(root(), &root().join(folder), &mut files);
        }
        files.retain(|path, _| !path.ends_with("cl.xml") && !path.ends_with("fetched.toml"));
        files
            .iter()
            .for_each(|(path, content)| copy.write(path, content));
        copy
    }

    pub fn new() -> Self {
        Self::with(&[])
    }

    /// A copy for [`SMALL`], on which the private extensions cannot stand.
    pub fn small() -> Self {
        let copy = Self::new();
        fs::remove_dir_all(copy.path("registry/extensions")).unwrap();
        copy
    }

    /// Releases what is there, in a repository of the copy's own.
    pub fn commit(&self) {
        for args in ["init -q", "add -A", "commit -q --allow-empty -m release"] {
            let mut git = Command::new("git");
            git.current_dir(&self.0).envs(ALONE);
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
            outcome(git.args(args.split(' ')), true);
        }
    }

    /// Regenerates from `xml`, pasting the rows that `regen` asks for. Gives how many there were.
    #[track_caller]
    pub fn update(&self, xml: &Path) -> usize {
        let args = ["regen", "--xml", xml.to_str().unwrap()];
        let output = self.command(&args).output().unwrap();
        if output.status.success() {
            return 0;
        }
        let printed = String::from_utf8(output.stderr).unwrap();
        let (_, rows) = printed.split_once("again:\n\n").expect(&printed);
        let names = "registry/names.toml";
        self.write(names, self.read(names) + rows);
        self.succeeds(&args);
        rows.trim().lines().count()
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.0.join(file)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.read(file);
        assert!(text.contains(from), "{file} has no {from}");
        self.write(file, text.replace(from, to));
    }

    /// Runs `action`, and fails unless every file is afterwards as it was before.
    #[track_caller]
    pub fn unchanged_by<T>(&self, action: impl FnOnce() -> T) -> T {
        let [mut before, mut after] = [BTreeMap::new(), BTreeMap::new()];
        read_tree(&self.0, &self.0, &mut before);
        let outcome = action();
        read_tree(&self.0, &self.0, &mut after);
        let paths = before.keys().chain(after.keys());
        let changed: Vec<_> = paths
            .filter(|path| before.get(*path) != after.get(*path))
            .collect();
        assert!(changed.is_empty(), "changed: {changed:?}");
        outcome
    }

    /// xtask, run in the copy and on it.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        command
            .current_dir(&self.0)
            .envs(ALONE)
            .args(args)
            .args(["--root", "."]);
        command
    }

    #[track_caller]
    pub fn succeeds(&self, args: &[&str]) -> String {
        outcome(&mut self.command(args), true)
    }

    /// Expects the command to fail, say `cause` and leave every file as it was.
    #[track_caller]
    pub fn refuses(&self, command: &mut Command, cause: &str) -> String {
        let printed = self.unchanged_by(|| outcome(command, false));
        assert!(printed.contains(cause), "expected {cause:?} in:\n{printed}");
        printed
    }
}

/// Runs the command, expects it to succeed or not, and gives all that it printed.
#[track_caller]
pub fn outcome(command: &mut Command, success: bool) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.success(), success, "{command:?}:\n{printed}");
    assert!(!printed.contains("panicked"), "{printed}");
    printed
}
