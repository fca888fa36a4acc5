//! The traits that programs rely on. If one is lost, this file does not compile.

use std::panic::{RefUnwindSafe, UnwindSafe};

use cl::*;

const fn shared<T: Send + Sync + 'static>() {}
const fn handle<T: Clone + Send + Sync + 'static>() {}
const fn unwinds<T: UnwindSafe + RefUnwindSafe>() {}
const fn error<T: std::error::Error + Send + Sync + 'static>() {}
const fn future<T: Future + Send + Unpin + 'static>() {}

const _: () = {
    handle::<(Platform, Device, Context, Queue, DeviceQueue)>();
    handle::<(Program, Kernel, Event, Sampler, CommandBuffer)>();
    handle::<(BufferPool, ProgramCache, View<'static, f32>)>();
    shared::<(Buffer<f32>, UninitBuffer<f32>, Svm<f32>, Pinned<f32>)>();
    shared::<(Image<f32>, Pipe<f32>, UserEvent, Timeline)>();
    shared::<(&BufferSlice<f32>, ViewMut<'static, f32>)>();
    shared::<(Mapping<'static, f32>, MappingMut<'static, f32>)>();
    shared::<(ImageMapping<'static, f32>, ImageMappingMut<'static, f32>)>();
    shared::<(sys::Api, sys::Extensions)>();
    unwinds::<(Context, Queue, Kernel, Event, Buffer<f32>, Error)>();
    unwinds::<(Image<f32>, Pipe<f32>, Sampler, DeviceQueue, CommandBuffer)>();
    error::<Error>();
    error::<Rejected<Buffer<f32>>>();
    error::<sys::LoadError>();
    future::<Event>();
    future::<Transfer<Vec<f32>>>();
};
