//! The program cache gives what a build from source gives, or steps aside.

use cl::{BuildFlag, ProgramCache};

use super::*;

fn cache_in(folder: &Folder) -> ProgramCache {
    ProgramCache::open(folder.path("new/cache")).unwrap()
}

fn entries(cache: &ProgramCache) -> Vec<PathBuf> {
    fs::read_dir(cache.path())
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

/// Whether the build was a hit, and what it computes.
#[track_caller]
fn outcome(builder: &ProgramBuilder) -> (bool, i32) {
    let program = builder.clone().build().unwrap();
    (program.is_from_cache(), result(&program))
}

#[test]
fn a_second_build_is_loaded_with_its_signatures_and_warnings() {
    let folder = Folder::new();
    let text = "kernel void other(constant float4 *in, local uint *tile, short n) { n == 1; }";
    let text = &(text.to_owned() + &unseen());
    let build = || {
        builder()
            .cache(&cache_in(&folder))
            .source(storing("4"))
            .source(text)
            .build()
    };
    let (first, second) = (build().unwrap(), build().unwrap());
    assert_eq!(
        (first.is_from_cache(), second.is_from_cache()),
        (false, true)
    );
    assert_eq!(result(&second), 4);
    assert_eq!(second.log(), first.log());
    assert_eq!(
        second.log().warnings().next().unwrap().file(),
        Some("<source 2>")
    );
    let signatures =
        [first, second].map(|p| format!("{:?}", p.kernel("other").unwrap().signature()));
    assert!(signatures[1].contains("tile"), "{}", signatures[1]);
    assert_eq!(signatures[0], signatures[1]);
}

#[test]
fn any_change_to_the_build_is_a_miss() {
    let folder = Folder::new();
    folder.write(
        "a.h",
        "#include <b.h>\n#if 0\n#include \"absent.h\"\n#endif",
    );
    folder.write("late/b.h", "#define B 1");
    let builder = builder()
        .cache(&cache_in(&folder))
        .file(folder.write("k.cl", format!("#include \"a.h\"\n{}", storing("B + N"))))
        .include_dir(folder.path("early"))
        .include_dir(folder.path("late"))
        .define("N", 0);
    assert_eq!(
        [outcome(&builder), outcome(&builder)],
        [(false, 1), (true, 1)]
    );
    folder.write("late/b.h", "#define B 2");
    assert_eq!(outcome(&builder), (false, 2));
    folder.write("early/b.h", "#define B 3");
    assert_eq!(outcome(&builder), (false, 3));
    let builder = builder.define("N", 1);
    assert_eq!(outcome(&builder), (false, 4));
    assert_eq!(outcome(&builder.flag(BuildFlag::MadEnable)), (false, 4));
}

#[test]
fn a_build_whose_inputs_cannot_be_known_is_not_cached() {
    let folder = Folder::plain();
    let cache = cache_in(&folder);
    let base = builder().cache(&cache).include_dir(folder.path(""));
    let computed = base
        .clone()
        .source("#define H \"v.h\"\n#include H")
        .source(storing("V"));
    for value in [1, 2] {
        folder.write("v.h", format!("#define V {value}"));
        assert_eq!(outcome(&computed), (false, value));
    }
    for text in [
        "#ifdef NO\n#include <absent.h>\n#endif",
        "#if __has_include(\"absent.h\")\n#endif",
        "constant char built[] = __TIME__;",
    ] {
        base.clone().source(text).build().unwrap();
    }
    base.clone().source("oops").build().unwrap_err();
    base.cache(None).source("").build().unwrap();
    assert_eq!(entries(&cache), [""; 0].map(PathBuf::from));
}

#[test]
fn a_damaged_entry_is_built_again_and_replaced() {
    let folder = Folder::new();
    let cache = cache_in(&folder);
    builder()
        .cache(&cache)
        .source(storing("0"))
        .build()
        .unwrap();
    let other = fs::read(&entries(&cache)[0]).unwrap();
    cache.clear().unwrap();
    let builder = builder().cache(&cache).source(storing("6"));
    builder.clone().build().unwrap();
    let path = entries(&cache).remove(0);
    let whole = fs::read(&path).unwrap();
    let flipped = |at: usize| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        bytes
    };
    let half = whole.len() / 2;
    for damaged in [
        Vec::new(),
        whole[..half].to_vec(),
        flipped(17),
        flipped(half),
        other,
    ] {
        fs::write(&path, damaged).unwrap();
        assert_eq!(
            [outcome(&builder), outcome(&builder)],
            [(false, 6), (true, 6)]
        );
    }
}

#[test]
fn a_sound_entry_whose_binary_the_driver_refuses_is_built_again() {
    let folder = Folder::new();
    let cache = cache_in(&folder);
    let builder = builder().cache(&cache).source(storing("6"));
    let binary = builder
        .clone()
        .build()
        .unwrap()
        .binaries()
        .unwrap()
        .remove(0);
    let path = entries(&cache).remove(0);
    let mut entry = fs::read(&path).unwrap();
    let magic = &binary.bytes()[..8];
    let start = entry
        .windows(magic.len())
        .position(|bytes| bytes == magic)
        .unwrap();
    entry[start..][..magic.len()].fill(b'?');
    let (body, checksum) = entry.split_last_chunk_mut().unwrap();
    *checksum = xxhash_rust::xxh3::xxh3_128(body).to_le_bytes();
    fs::write(&path, entry).unwrap();
    assert_eq!(
        [outcome(&builder), outcome(&builder)],
        [(false, 6), (true, 6)]
    );
}

#[test]
fn a_cache_that_cannot_be_written_does_not_fail_the_build() {
    let folder = Folder::new();
    let cache = cache_in(&folder);
    let builder = builder().cache(&cache).source(storing("6"));
    fs::remove_dir(cache.path()).unwrap();
    fs::write(cache.path(), "in the way").unwrap();
    assert_eq!(outcome(&builder), (false, 6));
    assert_eq!(
        ProgramCache::open(folder.path("new/cache"))
            .unwrap_err()
            .kind(),
        ErrorKind::Io
    );
    fs::remove_file(cache.path()).unwrap();
    assert_eq!(
        [outcome(&builder), outcome(&builder)],
        [(false, 6), (true, 6)]
    );

    let entry = entries(&cache).remove(0);
    fs::remove_file(&entry).unwrap();
    fs::create_dir(&entry).unwrap();
    assert_eq!(outcome(&builder), (false, 6));
    assert_eq!(entries(&cache), [entry], "the partial file is removed");
}

#[test]
fn the_entry_used_longest_ago_is_evicted() {
    let folder = Folder::new();
    let hit = |cache: &ProgramCache, n: &str| {
        builder()
            .cache(cache)
            .source(storing(n))
            .build()
            .unwrap()
            .is_from_cache()
    };
    let cache = cache_in(&folder);
    hit(&cache, "1");
    let size = entries(&cache)[0].metadata().unwrap().len();
    let cache = cache.with_limit(size * 5 / 2);
    let hits = ["2", "1", "3", "1", "3", "2"].map(|n| hit(&cache, n));
    assert_eq!(hits, [false, true, false, true, true, false]);
    assert_eq!(entries(&cache).len(), 2);

    let foreign = cache.path().join("notes.txt");
    fs::write(&foreign, "not an entry").unwrap();
    hit(&cache.clone().with_limit(10), "4");
    assert_eq!(entries(&cache), [foreign]);
}

#[cfg(unix)]
#[test]
fn what_other_users_can_change_is_not_loaded() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    let cache = cache_in(&folder);
    assert_eq!(
        cache.path().metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    let builder = builder().cache(&cache).source(storing("6"));
    outcome(&builder);
    fs::set_permissions(&entries(&cache)[0], PermissionsExt::from_mode(0o666)).unwrap();
    assert_eq!(
        [outcome(&builder), outcome(&builder)],
        [(false, 6), (true, 6)]
    );
    fs::set_permissions(cache.path(), PermissionsExt::from_mode(0o777)).unwrap();
    let error = ProgramCache::open(folder.path("new/cache")).unwrap_err();
    assert!(
        error.message().contains("other users have access"),
        "{error}"
    );
}

/// The default cache is the whole process's, so this test runs itself in processes of its own.
#[cfg(unix)]
#[test]
fn one_call_turns_on_a_cache_that_processes_share() {
    const CHILD: &str = "CL_TEST_CACHE_CHILD";
    if std::env::var_os(CHILD).is_some() {
        ProgramCache::enable().unwrap();
        let program = Program::from_source(&cl_tests::context(), storing("12")).unwrap();
        println!("outcome: {} {}", result(&program), program.is_from_cache());
        ProgramCache::set_default(None);
        assert_eq!(outcome(&builder().source(storing("12"))), (false, 12));
        return;
    }
    let folder = Folder::plain();
    let name = "program::cache::one_call_turns_on_a_cache_that_processes_share";
    let run = || {
        let mut command = cl_tests::command(std::env::current_exe().unwrap());
        command
            .args(["--exact", name, "--nocapture"])
            .env(CHILD, "1");
        let output = command
            .env("XDG_CACHE_HOME", folder.path(""))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    };
    let racing = std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(run)).map(|t| t.join()));
    assert!(
        racing
            .into_iter()
            .all(|output| output.unwrap().contains("outcome: 12"))
    );
    assert!(run().contains("outcome: 12 true"));
    assert_eq!(
        entries(&ProgramCache::open(folder.path("")).unwrap()).len(),
        1
    );
}
