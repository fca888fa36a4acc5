//! A missing library, driver or function is an error that says what to do.

use std::path::PathBuf;
use std::process::Command;
use std::ptr::null_mut;

use cl_sys::*;
use cl_tests::isolate::isolated;

/// A folder with a library called `name`, compiled from `source`.
fn library(name: &str, source: &str) -> PathBuf {
    let folder = crate::scratch();
    std::fs::write(folder.join("library.c"), source).unwrap();
    let mut cc = Command::new("cc");
    crate::output(
        cc.args(["-shared", "-fPIC", "library.c", "-o", name])
            .current_dir(&folder),
    );
    folder
}

/// Has one platform and no other function.
const BARE: &str =
    "int clGetPlatformIDs(unsigned room, void **list, unsigned *count) { *count = 1; return 0; }";

fn platform_count() -> (ErrorCode, cl_uint) {
    let mut count = 0;
    // SAFETY: no list is asked for, and `count` is writable.
    let code = unsafe { load().unwrap().clGetPlatformIDs(0, null_mut(), &mut count) };
    (ErrorCode(code.unwrap()), count)
}

#[test]
fn without_a_library_the_error_says_what_to_install() {
    isolated(
        |child| {
            // The search stops at a file of the right name that is no library.
            let folder = crate::scratch();
            for name in ["libOpenCL.so.1", "libOpenCL.so"] {
                std::fs::write(folder.join(name), "").unwrap();
            }
            child
                .env("LD_LIBRARY_PATH", folder)
                .env_remove("CL_LIBRARY")
        },
        || {
            let message = load().unwrap_err().to_string();
            for part in [
                "no OpenCL library",
                "apt install",
                "tried libOpenCL.so.1",
                "CL_LIBRARY",
            ] {
                assert!(message.contains(part), "{message}");
            }
        },
    );
}

#[test]
fn a_wrong_cl_library_is_named_and_not_replaced_by_the_systems() {
    isolated(
        |child| child.env("CL_LIBRARY", "/no/such/libOpenCL.so"),
        || {
            let message = load().unwrap_err().to_string();
            assert!(message.contains("CL_LIBRARY"), "{message}");
            assert!(message.contains("/no/such/libOpenCL.so"), "{message}");
        },
    );
}

#[test]
fn a_library_that_is_not_opencl_is_refused() {
    isolated(
        |child| {
            child.env(
                "CL_LIBRARY",
                library("other.so", "int other;").join("other.so"),
            )
        },
        || {
            let message = load().unwrap_err().to_string();
            assert!(
                message.contains("does not export clGetPlatformIDs"),
                "{message}"
            );
        },
    );
}

#[test]
fn a_loader_with_no_driver_loads_and_its_code_says_to_install_one() {
    isolated(
        |child| {
            child
                .env("OCL_ICD_VENDORS", crate::scratch())
                .env_remove("CL_LIBRARY")
        },
        || {
            let (code, count) = platform_count();
            assert_eq!((code, count), (ErrorCode::PLATFORM_NOT_FOUND_KHR, 0));
            assert!(code.explanation().unwrap().contains("install"));
        },
    );
}

#[test]
fn a_missing_function_is_an_error_naming_it_and_its_version() {
    isolated(
        |child| child.env("CL_LIBRARY", library("bare.so", BARE).join("bare.so")),
        || {
            assert_eq!(platform_count(), (ErrorCode::SUCCESS, 1));
            let api = load().unwrap();
            // SAFETY: the library has none of these functions, so nothing is called.
            let (core, extension) = unsafe {
                let extensions = Extensions::load(api, null_mut());
                (
                    api.clSVMAlloc(null_mut(), 0, 1, 0),
                    extensions.clRetainSemaphoreKHR(null_mut()),
                )
            };
            let (core, extension) = (core.unwrap_err(), extension.unwrap_err());
            assert_eq!((core.name(), core.provider()), ("clSVMAlloc", "OpenCL 2.0"));
            assert_eq!(extension.provider(), "cl_khr_semaphore");
            assert!(core.to_string().contains("install"), "{core}");
        },
    );
}

/// On macOS the framework loads although its path names no file.
#[test]
fn a_name_that_is_no_file_is_left_to_the_system_to_find() {
    isolated(
        |child| {
            child
                .env("LD_LIBRARY_PATH", library("Framework", BARE))
                .env("CL_LIBRARY", "Framework")
        },
        || {
            assert!(!std::path::Path::new("Framework").exists());
            assert_eq!(platform_count(), (ErrorCode::SUCCESS, 1));
        },
    );
}

#[test]
fn a_failed_load_can_be_followed_by_another_library_but_a_good_one_cannot() {
    isolated(
        |child| {
            child
                .env("CL_LIBRARY", "/no/such/library")
                .env("LD_LIBRARY_PATH", library("bare.so", BARE))
        },
        || {
            assert!(load().is_err());
            // SAFETY: the first is the library above, and the second is never opened.
            let (first, second) = unsafe { (load_from("bare.so"), load_from("libOpenCL.so.1")) };
            assert!(std::ptr::eq(first.unwrap(), load().unwrap()));
            assert!(
                second
                    .unwrap_err()
                    .to_string()
                    .contains("bare.so is already in use")
            );
        },
    );
}
