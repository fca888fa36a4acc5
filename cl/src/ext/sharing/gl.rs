//! Buffers and textures of OpenGL.

use bytemuck::Pod;
use cl_sys::*;

use super::graphics::GL;
use super::scope::{Api, Shared, access_bits};
use crate::base::error::{Res, Result};
use crate::device::Support;
use crate::device::query::source::{Answer, Source};
use crate::ffi::{call, create};
use crate::flags::MemFlags;
use crate::memory::buffer::Buffer;
use crate::memory::image::Image;
use crate::runtime::Context;

fn functions(context: &Context) -> Res<&Extensions> {
    context
        .support()
        .require_extension("sharing with OpenGL", GL)?;
    context.functions()
}

impl<T: Pod> Buffer<T> {
    /// The OpenGL buffer `name`. `access` is what kernels may do. Needs the feature `sharing`.
    ///
    /// # Safety
    /// - `context` [shares with](crate::Graphics) the OpenGL context that has it.
    /// - It is not deleted or given new storage while the result lives, or anything that was taken or recorded from it, and what a scope reads has been written.
    /// - OpenGL does not use it during a [scope](Shared::acquire), and has finished with it when one begins. `glFinish` sees to
    ///   that; so does a device with `cl_khr_gl_event`, if OpenGL's context is current on the thread that acquires.
    #[doc(alias = "clCreateFromGLBuffer")]
    #[track_caller]
    pub unsafe fn from_gl(context: &Context, access: MemFlags, name: u32) -> Result<Shared<Self>> {
        let (functions, flags) = (functions(context)?, access_bits(access)?);
        // SAFETY: the context is live and has the extension, and the caller vouches for the rest.
        let raw =
            unsafe { create!(functions => clCreateFromGLBuffer(context.as_raw(), flags, name))? };
        Ok(Shared::buffer(&raw, Api::Gl, None)?)
    }
}

impl<P: Pod> Image<P> {
    /// The mipmap `level` of the OpenGL texture `name`, whose `target` is such as `GL_TEXTURE_2D`. `P` has to suit its format.
    ///
    /// # Safety
    /// As for [`Buffer::from_gl`]. The texture is complete and has one sample for each pixel, and its levels do not change.
    #[doc(alias = "clCreateFromGLTexture")]
    #[track_caller]
    pub unsafe fn from_gl_texture(
        context: &Context,
        access: MemFlags,
        target: u32,
        level: u8,
        name: u32,
    ) -> Result<Shared<Self>> {
        let (functions, flags) = (functions(context)?, access_bits(access)?);
        // SAFETY: the context is live and has the extension, and the caller vouches for the rest.
        let raw = unsafe {
            create!(functions => clCreateFromGLTexture(context.as_raw(), flags, target, level.into(), name))?
        };
        Ok(Shared::image(&raw, Api::Gl, None)?)
    }

    /// The OpenGL renderbuffer `name`. `P` has to suit its format.
    ///
    /// # Safety
    /// As for [`Buffer::from_gl`].
    #[doc(alias = "clCreateFromGLRenderbuffer")]
    #[track_caller]
    pub unsafe fn from_gl_renderbuffer(
        context: &Context,
        access: MemFlags,
        name: u32,
    ) -> Result<Shared<Self>> {
        let (functions, flags) = (functions(context)?, access_bits(access)?);
        // SAFETY: the context is live and has the extension, and the caller vouches for the rest.
        let raw = unsafe {
            create!(functions => clCreateFromGLRenderbuffer(context.as_raw(), flags, name))?
        };
        Ok(Shared::image(&raw, Api::Gl, None)?)
    }
}

impl<P> Source<info::GlTextureInfo> for Image<P> {
    type Extra<'a> = ();

    unsafe fn fetch(&self, (): (), query: cl_uint, answer: Answer) -> Res<()> {
        let functions = functions(&self.memory().context)?;
        // SAFETY: `self` keeps the image live, the driver has the call, and the caller vouches for `answer`.
        unsafe {
            call!(functions => clGetGLTextureInfo(self.as_raw(), query, answer.size, answer.value, answer.size_ret))
        }
    }

    fn support(&self) -> &Support {
        self.memory().context.support()
    }
}
