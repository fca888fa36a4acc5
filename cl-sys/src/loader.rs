//! Finds the OpenCL library when the program runs, and says what to install if it cannot.

use std::error::Error;
use std::ffi::{CStr, OsStr, OsString, c_char, c_void};
use std::fmt;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock, PoisonError};

use libloading::Library;

use crate::Api;

/// The variable that names a library to load in place of the system's.
const VARIABLE: &str = "CL_LIBRARY";

/// Where the system's library may be, in the order to try, and how to get one.
const SYSTEM: (&[&str], &str) = if cfg!(windows) {
    (
        &["OpenCL.dll"],
        "install the graphics driver from your GPU's vendor, or Intel's CPU Runtime for OpenCL",
    )
} else if cfg!(target_vendor = "apple") {
    // The framework is in the system's shared cache, so it loads although no such file exists.
    (
        &[
            "/System/Library/Frameworks/OpenCL.framework/OpenCL",
            "libOpenCL.dylib",
        ],
        "macOS includes OpenCL; where it is missing, run `brew install pocl opencl-icd-loader`",
    )
} else if cfg!(target_os = "android") {
    (
        &[
            "libOpenCL.so",
            "libOpenCL-pixel.so",
            "libOpenCL-car.so",
            "libGLES_mali.so",
            "libPVROCL.so",
            "/vendor/lib64/libOpenCL.so",
            "/vendor/lib64/egl/libGLES_mali.so",
            "/vendor/lib/libOpenCL.so",
            "/vendor/lib/egl/libGLES_mali.so",
        ],
        "OpenCL comes with the device; from Android 12, list libOpenCL.so under \
         <uses-native-library> in the app's manifest",
    )
} else {
    // The name without a version comes only with a development package.
    (
        &["libOpenCL.so.1", "libOpenCL.so"],
        "install an OpenCL loader and a driver: `apt install ocl-icd-libopencl1 pocl-opencl-icd` \
         (Debian, Ubuntu), `dnf install ocl-icd pocl` (Fedora), `pacman -S ocl-icd pocl` (Arch), \
         or your GPU vendor's driver",
    )
};

static API: OnceLock<Api> = OnceLock::new();
/// Drivers start threads and register exit handlers, which would outlive their code. So it is never unloaded.
static LIBRARY: OnceLock<ManuallyDrop<Library>> = OnceLock::new();

/// The name that [`API`] was loaded under. Held while loading, so that only one library ever is.
static LOADED: Mutex<Option<OsString>> = Mutex::new(None);

/// Loads the library on the first call, and gives the same one for the rest of the process.
///
/// The library is the one that the environment variable `CL_LIBRARY` names, or else the system's.
/// It is never unloaded. A failure is not remembered: the next call tries again.
#[inline]
pub fn load() -> Result<&'static Api, LoadError> {
    match API.get() {
        Some(api) => Ok(api),
        None => load_default(),
    }
}

#[cold]
fn load_default() -> Result<&'static Api, LoadError> {
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(api) = API.get() {
        return Ok(api);
    }
    if let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) {
        // SAFETY: whoever sets the variable vouches for the library, as with `LD_PRELOAD`.
        return unsafe { open(&name, Library::new(&name), &mut loaded) }.map_err(|cause| {
            LoadError::new(format!(
                "cannot load the OpenCL library that {VARIABLE} names: {cause}\n  \
                 correct {VARIABLE}, or unset it to use the system's library"
            ))
        });
    }
    let (names, advice) = SYSTEM;
    let mut message = format!("no OpenCL library was found: {advice}");
    for name in names {
        // SAFETY: the system vouches for what it installs under these names.
        match unsafe { open(name.as_ref(), system_library(name), &mut loaded) } {
            Ok(api) => return Ok(api),
            Err(cause) => message += &format!("\n  tried {cause}"),
        }
    }
    Err(LoadError::new(format!(
        "{message}\n  set {VARIABLE} to load a library from elsewhere"
    )))
}

/// Makes the library at `path` the one that [`load`] gives, whatever `CL_LIBRARY` says.
///
/// Handles from one library mean nothing to another, so this fails once a different one is loaded.
///
/// # Safety
/// Loading a library runs its code. It must be an implementation or a loader of OpenCL.
pub unsafe fn load_from(path: impl AsRef<Path>) -> Result<&'static Api, LoadError> {
    let path = path.as_ref();
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    let outcome = match (API.get(), loaded.as_deref()) {
        (Some(api), Some(name)) if name == path => Ok(api),
        (_, Some(name)) => Err(format!(
            "{}: {} is already in use, and a process can have only one",
            path.display(),
            name.display()
        )),
        // SAFETY: the caller vouches for the library.
        (_, None) => unsafe { open(path.as_os_str(), Library::new(path), &mut loaded) },
    };
    outcome.map_err(|cause| LoadError::new(format!("cannot load the OpenCL library {cause}")))
}

/// # Safety
/// The library is safe to load.
unsafe fn system_library(name: &str) -> Result<Library, libloading::Error> {
    // With no flags Windows would go on to the current folder and `PATH`, where anyone may have left a file.
    #[cfg(windows)]
    // SAFETY: the caller vouches for the library.
    unsafe {
        use libloading::os::windows;
        windows::Library::load_with_flags(name, windows::LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
            .map(Library::from)
    }
    #[cfg(not(windows))]
    // SAFETY: the caller vouches for the library.
    unsafe {
        Library::new(name)
    }
}

/// # Safety
/// The library's OpenCL functions have the registry's signatures.
unsafe fn open(
    name: &OsStr,
    library: Result<Library, libloading::Error>,
    loaded: &mut Option<OsString>,
) -> Result<&'static Api, String> {
    let shown = name.display().to_string();
    let library = library.map_err(|error| {
        let cause = error.source().unwrap_or(&error).to_string();
        let cause = cause.strip_prefix(&format!("{shown}: ")).unwrap_or(&cause);
        format!("{shown}: {cause}")
    })?;
    let library = ManuallyDrop::new(library);
    // The library of a Pixel phone exports these two in place of OpenCL's functions.
    // SAFETY: that is how it declares them.
    let pixel = unsafe {
        let enable = library.get::<extern "C" fn()>(c"enableOpenCL");
        enable.into_iter().for_each(|enable| enable());
        library.get::<unsafe extern "C" fn(*const c_char) -> *mut c_void>(c"loadOpenCLPointer")
    };
    // SAFETY: the name ends in NUL, and the address is only read here, as an untyped pointer.
    let find = |symbol: &CStr| unsafe {
        match &pixel {
            Ok(load) => load(symbol.as_ptr()),
            Err(_) => (library.get::<*mut c_void>(symbol)).map_or(null_mut(), |address| *address),
        }
    };
    if find(c"clGetPlatformIDs").is_null() {
        return Err(format!(
            "{shown}: it does not export clGetPlatformIDs, so it is no OpenCL loader \
             (a driver that needs one is chosen with OCL_ICD_VENDORS instead)"
        ));
    }
    // SAFETY: the caller vouches for the signatures, and the library is never unloaded.
    let api = unsafe { Api::resolve(&find) };
    *loaded = Some(name.to_owned());
    LIBRARY.get_or_init(|| library);
    Ok(API.get_or_init(|| api))
}

/// The address of a symbol of the loaded library, or null.
pub(crate) fn exported(name: &CStr) -> *mut c_void {
    // SAFETY: the address is only read here, as an untyped pointer.
    let symbol =
        (LIBRARY.get()).and_then(|library| unsafe { library.get::<*mut c_void>(name) }.ok());
    symbol.map_or(null_mut(), |address| *address)
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").finish_non_exhaustive()
    }
}

/// The library could not be loaded. Its text says what was tried and what to install.
#[derive(Clone, PartialEq, Eq)]
pub struct LoadError(Box<str>);

impl LoadError {
    fn new(message: String) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for LoadError {}

/// A function was called that the library or the platform does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct MissingSymbol(pub(crate) &'static (&'static str, &'static str));

impl MissingSymbol {
    /// The C name of the function.
    pub fn name(self) -> &'static str {
        self.0.0
    }

    /// What brings the function: a version such as `OpenCL 2.0`, or the name of an extension.
    pub fn provider(self) -> &'static str {
        self.0.1
    }
}

impl fmt::Display for MissingSymbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, provider) = self.0;
        write!(
            f,
            "{name} is missing: install a driver and a loader that support {provider}"
        )
    }
}

impl fmt::Debug for MissingSymbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for MissingSymbol {}
