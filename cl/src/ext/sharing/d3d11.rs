//! Buffers and textures of Direct3D 11.

use std::ffi::c_void;

use bytemuck::Pod;
use cl_sys::Extensions;

use super::graphics::D3D11;
use super::scope::{Api, Shared, access_bits};
use crate::base::error::{Res, Result};
use crate::ffi::create;
use crate::flags::MemFlags;
use crate::memory::buffer::Buffer;
use crate::memory::image::Image;
use crate::runtime::Context;

fn functions(context: &Context) -> Res<&Extensions> {
    context
        .support()
        .require_extension("sharing with Direct3D 11", D3D11)?;
    context.functions()
}

impl<T: Pod> Buffer<T> {
    /// An `ID3D11Buffer`, to which it takes a reference. `access` is what kernels may do. Needs the feature `sharing`.
    ///
    /// # Safety
    /// - `buffer` is such an object, of the device that `context` [shares with](crate::Graphics).
    /// - What a scope reads has been written.
    /// - Direct3D does not use it during a [scope](Shared::acquire). If the context has
    ///   [`interop_user_sync`](crate::ContextBuilder::interop_user_sync), Direct3D has also finished with it when one begins.
    #[doc(alias = "clCreateFromD3D11BufferKHR")]
    #[track_caller]
    pub unsafe fn from_d3d11(
        context: &Context,
        access: MemFlags,
        buffer: *mut c_void,
    ) -> Result<Shared<Self>> {
        let (functions, flags) = (functions(context)?, access_bits(access)?);
        // SAFETY: the context is live and has the extension, and the caller vouches for the rest.
        let raw = unsafe {
            create!(functions => clCreateFromD3D11BufferKHR(context.as_raw(), flags, buffer.cast()))?
        };
        Ok(Shared::buffer(&raw, Api::D3d11, None)?)
    }
}

impl<P: Pod> Image<P> {
    /// A `subresource` of an `ID3D11Texture2D`. `P` has to suit its format.
    ///
    /// # Safety
    /// As for [`Buffer::from_d3d11`], with a texture of that type.
    #[doc(alias = "clCreateFromD3D11Texture2DKHR")]
    #[track_caller]
    pub unsafe fn from_d3d11_texture_2d(
        context: &Context,
        access: MemFlags,
        texture: *mut c_void,
        subresource: u32,
    ) -> Result<Shared<Self>> {
        let (functions, flags, context) =
            (functions(context)?, access_bits(access)?, context.as_raw());
        // SAFETY: the context is live and has the extension, and the caller vouches for the rest.
        let raw = unsafe {
            create!(functions => clCreateFromD3D11Texture2DKHR(context, flags, texture.cast(), subresource))?
        };
        Ok(Shared::image(&raw, Api::D3d11, None)?)
    }

    /// A `subresource` of an `ID3D11Texture3D`. `P` has to suit its format.
    ///
    /// # Safety
    /// As for [`Buffer::from_d3d11`], with a texture of that type.
    #[doc(alias = "clCreateFromD3D11Texture3DKHR")]
    #[track_caller]
    pub unsafe fn from_d3d11_texture_3d(
        context: &Context,
        access: MemFlags,
        texture: *mut c_void,
        subresource: u32,
    ) -> Result<Shared<Self>> {
        let (functions, flags, context) =
            (functions(context)?, access_bits(access)?, context.as_raw());
        // SAFETY: the context is live and has the extension, and the caller vouches for the rest.
        let raw = unsafe {
            create!(functions => clCreateFromD3D11Texture3DKHR(context, flags, texture.cast(), subresource))?
        };
        Ok(Shared::image(&raw, Api::D3d11, None)?)
    }
}
