//! The crates work as they are handed out: as packages, and from a git URL.

use std::path::Path;
use std::process::Command;

use crate::scratch::{ASK, Crate, cargo, folder, output, root};

const PACKAGES: [&str; 4] = ["cl-sys", "cl-lang", "cl-macros", "cl"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn answer(user: &Crate) -> String {
    user.write("src/main.rs", ASK);
    user.write(
        "kernels/k.cl",
        "kernel void answer(Pair p, global int *out) { *out = p.a * p.b; }",
    );
    user.run()
}

#[test]
fn a_typed_kernel_runs_from_the_packages() {
    let unpacked = folder("unpacked");
    // Building the program below verifies them, and with the feature on.
    let mut package = cargo(root(), &["package", "--allow-dirty", "--no-verify"]);
    output(
        package
            .arg("--target-dir")
            .arg(&unpacked)
            .args(PACKAGES.iter().flat_map(|name| ["-p", name])),
    );

    let mut patch = String::from("[patch.crates-io]\n");
    for name in PACKAGES {
        // Packages have one fixed date, which would hide a change from cargo; `-m` drops it.
        let archive = format!("package/{name}-{VERSION}.crate");
        output(
            Command::new("tar")
                .current_dir(&unpacked)
                .args(["-xmzf", &archive]),
        );
        let folder = unpacked.join(format!("{name}-{VERSION}"));
        for notice in ["LICENSE", "NOTICE"] {
            let read = |folder: &Path| std::fs::read_to_string(folder.join(notice)).ok();
            assert_eq!(
                read(&folder),
                read(root()),
                "{name} has the project's {notice}"
            );
        }
        patch += &format!("{name} = {{ path = {folder:?} }}\n");
    }
    let user = Crate::depending_on("from-packages", &format!("version = {VERSION:?}"), &patch);
    assert_eq!(answer(&user), "42");
}

#[test]
fn a_typed_kernel_runs_from_a_git_url() {
    // A repository of its own holds the working tree, committed or not.
    let repository = folder("repository");
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(root())
            .env("GIT_DIR", repository.join(".git"))
            .env("GIT_WORK_TREE", root())
            .env_remove("GIT_INDEX_FILE");
        // With fixed dates the same tree is the same commit, which cargo need not fetch again.
        git.envs(
            ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2020-01-01T00:00:00Z")),
        );
        output(
            git.args([
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@example.invalid",
                "-c",
                "commit.gpgsign=false",
            ])
            .args(args),
        )
    };
    git(&["init", "--quiet"]);
    git(&["add", "--all"]);
    git(&["commit", "--quiet", "--no-verify", "--message=Snapshot"]);

    let path = repository
        .to_string_lossy()
        .replace('\\', "/")
        .replace(' ', "%20");
    let url = format!("git = \"file:///{}\"", path.trim_start_matches('/'));
    assert_eq!(answer(&Crate::depending_on("from-git", &url, "")), "42");
}
