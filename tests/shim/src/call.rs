//! A call as data, so that one piece of code can serve every command.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use cl_sys::*;

/// A function of the registry.
pub struct Command {
    /// Its C name.
    pub name: &'static str,
    /// The version that brings it; `None` for an extension's.
    pub since: Option<(u32, u32)>,
    /// The name and Rust type of each parameter.
    pub(crate) params: &'static [(&'static str, &'static str)],
    pub(crate) result: &'static str,
    /// The shim's function.
    pub(crate) entry: fn() -> *mut c_void,
    /// The real driver's function, or 0 before it is looked up.
    pub(crate) real: AtomicUsize,
}

/// Defines the function and the [`Command`] for each signature.
macro_rules! forward {
    ($($(#[$export:meta])? fn $name:ident($($param:ident: $type:ty),*) -> $result:ty = $since:expr;)*) => {
        /// Every command of the registry.
        pub static COMMANDS: &[&$crate::Command] = &[$(&described::$name),*];

        #[allow(non_upper_case_globals)]
        mod described {$(
            pub static $name: $crate::Command = $crate::Command {
                name: stringify!($name),
                since: $since,
                params: &[$((stringify!($param), stringify!($type))),*],
                result: stringify!($result),
                entry: || super::$name as *mut _,
                real: std::sync::atomic::AtomicUsize::new(0),
            };
        )*}

        $($(#[$export])? unsafe extern "system" fn $name($($param: $type),*) -> $result {
            use $crate::call::{Call, value as from_word, word};
            let args = [$(word($param)),*];
            // SAFETY: the caller upholds the command's contract, and `real` is the driver's
            // function of this name, which has this signature.
            unsafe {
                if const { $crate::stub::Stub::of(stringify!($name)) }.answers(&args) {
                    return from_word(0);
                }
                let call = Call { command: &described::$name, args: &args };
                from_word($crate::dispatch::dispatch(call, &|real| {
                    let real: unsafe extern "system" fn($($type),*) -> $result = from_word(real);
                    word(real($($param),*))
                }))
            }
        })*
    };
}
pub(crate) use forward;

/// The bits of an argument or a result.
#[inline(always)]
pub(crate) fn word<T: Copy>(value: T) -> u64 {
    const { assert!(size_of::<T>() <= 8 && cfg!(target_endian = "little")) };
    let mut word = 0u64;
    // SAFETY: the value fits, and integers and pointers have no padding.
    unsafe { (&raw mut word).cast::<T>().write(value) };
    word
}

/// The reverse of [`word`].
///
/// # Safety
/// The bits are a valid `T`.
#[inline(always)]
pub(crate) unsafe fn value<T: Copy>(word: u64) -> T {
    // SAFETY: the caller vouches for the bits; `transmute_copy` checks the size.
    unsafe { std::mem::transmute_copy(&word) }
}

/// The real library, for the shim's own calls.
pub(crate) fn driver() -> &'static Api {
    library();
    cl_sys::load().expect("`library` has loaded it")
}

fn library() -> &'static libloading::Library {
    static LIBRARY: OnceLock<libloading::Library> = OnceLock::new();
    LIBRARY.get_or_init(|| {
        crate::stub::configure();
        let path = std::env::var_os("CL_SHIM_DRIVER").unwrap_or("libOpenCL.so.1".into());
        // SAFETY: whoever runs the test names an OpenCL library.
        unsafe {
            cl_sys::load_from(&path).expect("the shim needs a real driver behind it");
            libloading::Library::new(&path).expect("it has just been loaded")
        }
    })
}

impl Command {
    /// The address of the real function, or 0 if the library lacks it.
    pub(crate) fn real(&self) -> u64 {
        if self.real.load(Ordering::Relaxed) == 0 {
            // SAFETY: only the address is read.
            let symbol = unsafe { library().get::<usize>(self.name.as_bytes()) };
            let address = symbol.map_or_else(|_| self.before_promotion(), |address| *address);
            self.real.store(address, Ordering::Relaxed);
        }
        self.real.load(Ordering::Relaxed) as u64
    }

    /// The shim exports commands that an older loader does not; the extension that each came from
    /// serves instead.
    fn before_promotion(&self) -> usize {
        let name = format!("{}KHR\0", self.name);
        let mut platform = std::ptr::null_mut();
        // SAFETY: there is room for one platform, and the name ends in a NUL.
        unsafe {
            let _ = driver().clGetPlatformIDs(1, &mut platform, std::ptr::null_mut());
            let found =
                driver().clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr().cast());
            found.map_or(0, |address| address as usize)
        }
    }
}

/// A call in progress. Its pointers are as valid as the command's contract demands.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub command: &'static Command,
    pub args: &'a [u64],
}

impl<'a> Call<'a> {
    /// The name, type and value of each argument.
    pub fn params(self) -> impl Iterator<Item = (&'static str, &'static str, u64)> + 'a {
        let pairs = self.command.params.iter().zip(self.args);
        pairs.map(|(&(name, kind), &word)| (name, kind, word))
    }

    pub fn arg(self, name: &str) -> Option<u64> {
        Some(self.params().find(|param| param.0 == name)?.2)
    }

    /// What the pointer `name` points to, if there is such a parameter and it is not null.
    pub fn read<T: Copy>(self, name: &str) -> Option<T> {
        self.list(name, 1).first().copied()
    }

    /// The `count` items at the pointer `name`; none if it is null.
    pub fn list<T>(self, name: &str, count: u64) -> &'a [T] {
        match self.arg(name) {
            None | Some(0) => &[],
            // SAFETY: the command's contract makes the caller supply that many items.
            Some(address) => unsafe { std::slice::from_raw_parts(address as _, count as usize) },
        }
    }

    /// Writes `items` through the pointer `name`, if there is such a parameter and it is not null.
    pub fn write<T: Copy>(self, name: &str, items: &[T]) {
        if let Some(address @ 1..) = self.arg(name) {
            // SAFETY: the command's contract makes the caller supply the room.
            unsafe { (address as *mut T).copy_from(items.as_ptr(), items.len()) }
        }
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        let address = self.arg(name).filter(|&address| address != 0)?;
        // SAFETY: the command's contract makes the caller end the text with a NUL.
        unsafe { CStr::from_ptr(address as _) }.to_str().ok()
    }

    /// The events that the command waits for.
    pub fn wait_list(self) -> &'a [usize] {
        match self.arg("num_events_in_wait_list") {
            Some(count) => self.list("event_wait_list", count),
            None => self.list("event_list", self.arg("num_events").unwrap_or(0)),
        }
    }

    /// Whether the caller asks for the command's event.
    pub fn wants_event(self) -> bool {
        self.params()
            .any(|(name, kind, word)| name == "event" && kind != "cl_event" && word != 0)
    }

    /// Reports `code` in the command's own way, and gives the word to return.
    pub fn fail(self, code: cl_int) -> u64 {
        self.write("errcode_ret", &[code]);
        if self.command.result == "cl_int" {
            word(code)
        } else {
            0
        }
    }

    pub fn succeeded(self, result: u64) -> bool {
        (result == 0) == matches!(self.command.result, "cl_int" | "()")
    }
}
