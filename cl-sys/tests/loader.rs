//! Finding the library. Only one can be loaded, so each test runs again in a process of its own.

use std::ffi::OsStr;
use std::process::Command;
use std::ptr::null_mut;

use cl_sys::*;

/// Whether this is the fresh process. If not, runs the calling test in one, with `CL_LIBRARY` set.
fn in_fresh_process(library: Option<&dyn AsRef<OsStr>>) -> bool {
    const MARK: &str = "CL_TEST_IS_FRESH";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]);
    command.env(MARK, "1").env_remove("CL_LIBRARY");
    let output = command
        .envs(library.map(|name| ("CL_LIBRARY", name)))
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{printed}"
    );
    false
}

/// Builds a library from Rust source, once per test.
fn library(source: &str) -> std::path::PathBuf {
    let test = std::thread::current().name().unwrap().to_owned();
    let base = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
    let library = base.with_extension(std::env::consts::DLL_EXTENSION);
    if std::env::var_os("CL_TEST_IS_FRESH").is_none() {
        std::fs::write(base.with_extension("rs"), source).unwrap();
        let mut rustc = Command::new("rustc");
        rustc.args(["--crate-type=cdylib", "--edition=2021", "-Awarnings", "-o"]);
        assert!(
            rustc
                .arg(&library)
                .arg(base.with_extension("rs"))
                .status()
                .unwrap()
                .success()
        );
    }
    library
}

/// A library in which a platform's handle is the address of its version text.
const TINY: &str = r#"
    #[no_mangle] extern "system" fn clGetPlatformIDs() -> i32 { -1001 }
    #[no_mangle] unsafe extern "system" fn clGetPlatformInfo(text: *const u8, _: u32, _: usize, to: *mut u8) -> i32 {
        to.copy_from(text, 10);
        0
    }
    extern "system" fn old() -> i32 { 11 }
    extern "system" fn new() -> i32 { 12 }
    #[no_mangle] extern "system" fn clGetExtensionFunctionAddress() -> usize { old as usize }
    #[no_mangle] unsafe extern "system" fn clGetExtensionFunctionAddressForPlatform(_: usize, name: *const std::ffi::c_char) -> usize {
        if std::ffi::CStr::from_ptr(name) == c"clTerminateContextKHR" { new as usize } else { 0 }
    }
"#;

#[test]
fn the_systems_library_loads_once_from_any_thread_and_lists_a_platform() {
    // An empty variable counts as none.
    if !in_fresh_process(Some(&"")) {
        return;
    }
    let threads = [(); 4].map(|()| std::thread::spawn(|| load().unwrap()));
    let apis = threads.map(|thread| thread.join().unwrap());
    assert!(apis.iter().all(|api| std::ptr::eq(*api, apis[0])));
    let mut count = 0;
    // SAFETY: no list is asked for, and `count` is writable.
    let code = unsafe { apis[0].clGetPlatformIDs(0, null_mut(), &mut count) };
    assert_eq!((code, count > 0), (Ok(CL_SUCCESS), true));
}

#[test]
fn a_missing_library_is_named_and_another_can_still_be_loaded() {
    let tiny = library(TINY);
    if !in_fresh_process(Some(&"no such library")) {
        return;
    }
    let error = load().unwrap_err().to_string();
    assert!(
        error.contains("no such library") && error.contains("unset it"),
        "{error}"
    );
    // SAFETY: the library is the one above.
    let api = unsafe { load_from(&tiny) }.unwrap();
    assert!(std::ptr::eq(api, load().unwrap()));
    // SAFETY: the same library again, and then one that is never opened.
    let [same, other] =
        [&tiny, &tiny.with_extension("other")].map(|path| unsafe { load_from(path) });
    assert!(std::ptr::eq(api, same.unwrap()));
    assert!(other.unwrap_err().to_string().contains("already in use"));
}

#[test]
fn a_library_that_is_not_opencl_is_refused() {
    if in_fresh_process(Some(&library(""))) {
        let error = load().unwrap_err().to_string();
        assert!(
            error.contains("does not export clGetPlatformIDs"),
            "{error}"
        );
    }
}

#[test]
fn a_pixel_phones_library_is_enabled_and_asked_for_each_function() {
    let source = r#"
        static mut ENABLED: bool = false;
        extern "system" fn platforms() -> i32 { -1001 }
        #[no_mangle] unsafe extern "C" fn enableOpenCL() { ENABLED = true }
        #[no_mangle] unsafe extern "C" fn loadOpenCLPointer(name: *const std::ffi::c_char) -> usize {
            if ENABLED && std::ffi::CStr::from_ptr(name) == c"clGetPlatformIDs" { platforms as usize } else { 0 }
        }
    "#;
    if in_fresh_process(Some(&library(source))) {
        // SAFETY: the function above reads no argument.
        let code = unsafe { load().unwrap().clGetPlatformIDs(0, null_mut(), null_mut()) };
        assert_eq!(code, Ok(CL_PLATFORM_NOT_FOUND_KHR));
    }
}

#[test]
fn a_missing_function_is_an_error_that_says_what_brings_it() {
    if !in_fresh_process(Some(&library(TINY))) {
        return;
    }
    // SAFETY: the library has no such function, so nothing is called.
    let missing = unsafe { load().unwrap().clSVMFree(null_mut(), null_mut()) }.unwrap_err();
    assert_eq!(
        (missing.name(), missing.provider()),
        ("clSVMFree", "OpenCL 2.0")
    );
    assert!(missing.to_string().contains("install a driver"));
}

#[test]
fn extension_functions_are_looked_up_in_the_way_that_the_platform_has() {
    if !in_fresh_process(Some(&library(TINY))) {
        return;
    }
    for (version, expected) in [
        (c"OpenCL 1.1", 11),
        (c"OpenCL 1.2", 12),
        (c"OpenCL 3.0", 12),
        (c"who knows?", 11),
    ] {
        // SAFETY: that is what a platform is to this library, whose functions read no argument.
        unsafe {
            let extensions = Extensions::load(load().unwrap(), version.as_ptr().cast_mut().cast());
            assert_eq!(
                extensions.clTerminateContextKHR(null_mut()),
                Ok(expected),
                "{version:?}"
            );
            if expected == 12 {
                let missing = extensions.clRetainSemaphoreKHR(null_mut()).unwrap_err();
                assert_eq!(missing.provider(), "cl_khr_semaphore");
            }
        }
    }
}
