//! Moving `ndarray` arrays to and from buffers.

use ::ndarray::{Array, ArrayBase, Data, Dimension, IntoDimension};
use bytemuck::Pod;

use crate::base::error::{Result, fault};
use crate::memory::buffer::{Buffer, BufferSlice};
use crate::runtime::Queue;
use crate::types::dims::{show, volume};

impl<T: Pod> Buffer<T> {
    /// The elements of `array` in row-major order, whatever its layout. Needs the feature `ndarray`.
    #[track_caller]
    pub fn from_array<S: Data<Elem = T>, D: Dimension>(
        queue: &Queue,
        array: &ArrayBase<S, D>,
    ) -> Result<Self> {
        match array.as_slice() {
            Some(elements) => Self::from_slice(queue, elements),
            None => Self::from_iter(queue, array.iter().copied()),
        }
    }
}

impl<T: Pod> BufferSlice<T> {
    /// The elements as a row-major array of this shape. Needs the feature `ndarray`.
    #[track_caller]
    pub fn to_array<S: IntoDimension>(&self, queue: &Queue, shape: S) -> Result<Array<T, S::Dim>> {
        let shape = shape.into_dimension();
        let misfit = fault!(
            InvalidInput,
            "the shape {} does not have the buffer's {} elements",
            show(shape.slice()),
            self.len()
        );
        if volume(shape.slice()) != Some(self.len()) {
            return Err(misfit.into());
        }
        Ok(Array::from_shape_vec(shape, self.to_vec(queue)?).map_err(|_| misfit)?)
    }
}
