//! Compiles `cub.cu` and calls it, so that CUB runs in this process, in turns with `cl`.

use std::ffi::{CString, c_char, c_int, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;

use cl::bytemuck::Pod;
use libloading::{Library, Symbol};

const SOURCE: &str = include_str!("cub.cu");

type Text = *const c_char;

pub struct Cub(Library);

/// One row of the benchmark, with its input on the card.
pub struct Prepared<'a> {
    library: &'a Library,
    names: [CString; 2],
    len: c_int,
}

impl Cub {
    /// `None` if there is no `nvcc`. What it makes takes a minute, and is kept beside this program.
    pub fn load() -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        SOURCE.hash(&mut hasher);
        let name = format!("cub-{:x}.so", hasher.finish());
        let path = std::env::current_exe().ok()?.with_file_name(name);
        if !path.exists() {
            let source = path.with_extension("cu");
            std::fs::write(&source, SOURCE).unwrap();
            let mut nvcc = Command::new("nvcc");
            nvcc.args("-O3 -std=c++17 -arch=native -shared -Xcompiler -fPIC -o".split(' '));
            assert!(nvcc.args([&path, &source]).status().ok()?.success());
        }
        // SAFETY: it is the library that was made of `cub.cu`.
        Some(Self(unsafe { Library::new(path) }.unwrap()))
    }

    /// `starts` has an entry for each 64 elements, and one more.
    pub fn prepare<T: Pod>(&self, row: &str, data: &[T], starts: &[u32]) -> Prepared<'_> {
        let names = [row, std::any::type_name::<T>()].map(|name| CString::new(name).unwrap());
        let (library, len) = (&self.0, data.len().try_into().unwrap());
        assert_eq!(starts.len(), data.len() / 64 + 1);
        // SAFETY: that is the function's type, and the lists have these lengths.
        let status = unsafe {
            let call: Symbol<
                unsafe extern "C" fn(Text, Text, *const T, usize, c_int, *const u32) -> c_int,
            > = library.get("cub_prepare").unwrap();
            call(
                names[0].as_ptr(),
                names[1].as_ptr(),
                data.as_ptr(),
                size_of_val(data),
                len,
                starts.as_ptr(),
            )
        };
        assert_eq!(status, 0);
        Prepared {
            library,
            names,
            len,
        }
    }
}

impl Prepared<'_> {
    /// Gives what runs the row and waits for it.
    pub fn runner(&self) -> impl Fn() {
        // SAFETY: that is the function's type.
        let call: Symbol<extern "C" fn(Text, Text, c_int) -> c_int> =
            unsafe { self.library.get("cub_run") }.unwrap();
        move || {
            assert_eq!(
                call(self.names[0].as_ptr(), self.names[1].as_ptr(), self.len),
                0
            )
        }
    }

    /// The first `len` elements of its output.
    pub fn read<T: Pod>(&self, len: usize) -> Vec<T> {
        let mut out = vec![T::zeroed(); len];
        // SAFETY: that is the function's type, and `out` has so many bytes.
        let status = unsafe {
            let call: Symbol<unsafe extern "C" fn(*mut c_void, usize) -> c_int> =
                self.library.get("cub_read").unwrap();
            call(out.as_mut_ptr().cast(), size_of_val(&out[..]))
        };
        assert_eq!(status, 0);
        out
    }
}
