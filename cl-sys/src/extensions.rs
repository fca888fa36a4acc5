//! Finds a platform's extension functions, and knows which revisions they were generated for.

use std::ffi::CStr;
use std::fmt;
use std::ptr::null_mut;

use crate::generated::extensions::REVISIONS;
use crate::{Api, CL_PLATFORM_VERSION, CL_SUCCESS, Extensions, cl_platform_id};

/// The revision of an extension that these bindings describe, as major, minor and patch.
///
/// An experimental extension can change its functions' parameters between revisions, so compare
/// this with what the device reports before calling one.
pub fn extension_revision(name: &str) -> Option<(u32, u32, u32)> {
    let index = REVISIONS.binary_search_by_key(&name, |row| row.0).ok()?;
    Some(REVISIONS[index].1)
}

impl Extensions {
    /// Asks `platform` for every extension function. Each that it lacks gives a
    /// [`MissingSymbol`](crate::MissingSymbol) when called.
    ///
    /// # Safety
    /// `platform` is a platform that `api` listed.
    pub unsafe fn load(api: &Api, platform: cl_platform_id) -> Self {
        // SAFETY: the caller vouches for the platform.
        let per_platform = unsafe { is_at_least_1_2(api, platform) };
        let find = |name: &CStr| {
            // SAFETY: the platform is valid and has the function, and the name ends in a NUL.
            let address = unsafe {
                match per_platform {
                    true => api.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr()),
                    false => api.clGetExtensionFunctionAddress(name.as_ptr()),
                }
            };
            // A loader exports those of OpenGL sharing as it does the core's, and a driver need not give them by name.
            let is_exported =
                || name.to_string_lossy().contains("GL") && !name.to_bytes().ends_with(b"KHR");
            match address.unwrap_or(null_mut()) {
                address if address.is_null() && is_exported() => crate::loader::exported(name),
                address => address,
            }
        };
        // SAFETY: the driver gives each name's own function, and is never unloaded.
        unsafe { Self::resolve(&find) }
    }
}

/// An older driver has a null slot for the per-platform look-up, and loaders call it regardless.
///
/// # Safety
/// `platform` is a platform that `api` listed.
unsafe fn is_at_least_1_2(api: &Api, platform: cl_platform_id) -> bool {
    let mut text = [0u8; 1024];
    let (size, value) = (text.len(), text.as_mut_ptr().cast());
    // SAFETY: the caller vouches for the platform, and `value` is writable for `size` bytes.
    let code =
        unsafe { api.clGetPlatformInfo(platform, CL_PLATFORM_VERSION, size, value, null_mut()) };
    let number = text.trim_ascii_start().strip_prefix(b"OpenCL ");
    code == Ok(CL_SUCCESS)
        && matches!(
            number,
            Some([b'1', b'.', b'2'..=b'9', ..] | [b'2'..=b'9', b'.', ..])
        )
}

impl fmt::Debug for Extensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extensions").finish_non_exhaustive()
    }
}
