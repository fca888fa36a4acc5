//! The entry points that change or index memory.

use super::element::{IndexType, Number, Scalar, Type};
use super::iter::{Iter, array};
use super::job::Job;
use super::radix::{Keys, Order};
use super::search::Side;
use super::sequence::Sequence;
use super::{map, merge, radix, search};
use crate::base::error::Result;
use crate::memory::buffer::BufferSlice;
use crate::runtime::Queue;
use crate::types::c_type::CType;

mod sealed {
    pub trait SliceExt {}
}

/// The algorithms that need their items in memory: a buffer, SVM or a view. None of them waits.
pub trait SliceExt<T: CType>: sealed::SliceExt {
    /// Sorts the numbers, the least first.
    #[track_caller]
    fn sort(&mut self, queue: &Queue) -> Result<()>
    where
        T: Number;

    /// Sorts the numbers, the greatest first.
    #[track_caller]
    fn sort_descending(&mut self, queue: &Queue) -> Result<()>
    where
        T: Number;

    /// Sorts the numbers stably, and moves as many `values` with them.
    #[doc(alias = "sort_pairs")]
    #[track_caller]
    fn sort_with_values<V: CType>(
        &mut self,
        queue: &Queue,
        values: &mut BufferSlice<V>,
        order: Order,
    ) -> Result<()>
    where
        T: Number;

    /// Sorts stably by the number that `key` gives for each element `x`, the least first.
    #[track_caller]
    fn sort_by_key<K: Number>(&mut self, queue: &Queue, key: &str) -> Result<()>;

    /// Sorts stably by `less`, which says whether `a` belongs before `b`. It is slower than the sorts by numbers.
    ///
    /// If that is no order, the elements end up in some order, and none is lost.
    #[track_caller]
    fn sort_by(&mut self, queue: &Queue, less: &str) -> Result<()>;

    /// Sorts each segment by itself. A new one begins at each index in `starts`, which ascend.
    #[track_caller]
    fn sort_segments<I: IndexType>(
        &mut self,
        queue: &Queue,
        starts: &BufferSlice<I>,
        order: Order,
    ) -> Result<()>
    where
        T: Number;

    /// Replaces each element `x` by what `expression` gives.
    #[track_caller]
    fn map_in_place(&mut self, queue: &Queue, expression: &str) -> Result<()>;

    /// Replaces each element by what `expression` gives for it and for the item of `others`.
    ///
    /// The parts of that item come first, and the element has the next name:
    ///
    /// ```
    /// # use cl::algorithms::*;
    /// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
    /// # let x = cl::Buffer::from_slice(&queue, &[1.0f32, 2.0])?;
    /// # let mut y = cl::Buffer::from_slice(&queue, &[1.0f32, 1.0])?;
    /// y.update(&queue, x.iter().with("a", 2.0f32), "a * x + y")?;
    /// y.update(&queue, with("a", 10.0f32), "a * x")?;
    /// assert_eq!(y.to_vec(&queue)?, [30.0, 50.0]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[track_caller]
    fn update<'a>(
        &mut self,
        queue: &Queue,
        others: impl Sequence<'a>,
        expression: &str,
    ) -> Result<()>;

    /// Stores each of `values` at its index. An index outside is a [fault](crate::KernelFault), and stores nothing.
    ///
    /// Values with the same index race.
    #[track_caller]
    fn scatter<'a, 'b, I: IndexType>(
        &mut self,
        queue: &Queue,
        indices: impl Sequence<'a, Item = I>,
        values: impl Sequence<'b, Item = T>,
    ) -> Result<()>;

    /// The element at each index. An index outside is a [fault](crate::KernelFault), and gives zero.
    fn gather<'a, I: IndexType>(&'a self, indices: impl Sequence<'a, Item = I>) -> Iter<'a, T>;

    /// For each key, how many of these numbers, which ascend, are less than it.
    #[doc(alias = "binary_search")]
    fn lower_bound<'a, I: IndexType>(&'a self, keys: impl Sequence<'a, Item = T>) -> Iter<'a, I>
    where
        T: Number;

    /// For each key, how many of these numbers, which ascend, are not greater than it.
    fn upper_bound<'a, I: IndexType>(&'a self, keys: impl Sequence<'a, Item = T>) -> Iter<'a, I>
    where
        T: Number;
}

impl<T> sealed::SliceExt for BufferSlice<T> {}
impl<T: CType> SliceExt<T> for BufferSlice<T> {
    #[track_caller]
    fn sort(&mut self, queue: &Queue) -> Result<()>
    where
        T: Number,
    {
        Job::run(queue, "sort", |job| {
            radix::sort(
                job,
                Keys::new(self.window(), &Scalar::of::<T>(), Order::Ascending),
                None,
            )
        })
    }

    #[track_caller]
    fn sort_descending(&mut self, queue: &Queue) -> Result<()>
    where
        T: Number,
    {
        Job::run(queue, "sort_descending", |job| {
            radix::sort(
                job,
                Keys::new(self.window(), &Scalar::of::<T>(), Order::Descending),
                None,
            )
        })
    }

    #[track_caller]
    fn sort_with_values<V: CType>(
        &mut self,
        queue: &Queue,
        values: &mut BufferSlice<V>,
        order: Order,
    ) -> Result<()>
    where
        T: Number,
    {
        Job::run(queue, "sort_with_values", |job| {
            radix::sort(
                job,
                Keys::new(self.window(), &Scalar::of::<T>(), order),
                Some((values.window(), &Type::of::<V>())),
            )
        })
    }

    #[track_caller]
    fn sort_by_key<K: Number>(&mut self, queue: &Queue, key: &str) -> Result<()> {
        Job::run(queue, "sort_by_key", |job| {
            radix::sort_by_key(
                job,
                (self.window(), &Type::of::<T>()),
                &self.iter().map::<K>(key).rows,
                &Scalar::of::<K>(),
            )
        })
    }

    #[track_caller]
    fn sort_by(&mut self, queue: &Queue, less: &str) -> Result<()> {
        Job::run(queue, "sort_by", |job| {
            merge::sort(job, self.window(), &Type::of::<T>(), less)
        })
    }

    #[track_caller]
    fn sort_segments<I: IndexType>(
        &mut self,
        queue: &Queue,
        starts: &BufferSlice<I>,
        order: Order,
    ) -> Result<()>
    where
        T: Number,
    {
        Job::run(queue, "sort_segments", |job| {
            radix::sort_segments(
                job,
                Keys::new(self.window(), &Scalar::of::<T>(), order),
                &Scalar::of::<I>(),
                (&array(starts), starts.len()),
            )
        })
    }

    #[track_caller]
    fn map_in_place(&mut self, queue: &Queue, expression: &str) -> Result<()> {
        Job::run(queue, "map_in_place", |job| {
            map::store(job, &self.iter().map::<T>(expression).rows, self.window())
        })
    }

    #[track_caller]
    fn update<'a>(
        &mut self,
        queue: &Queue,
        others: impl Sequence<'a>,
        expression: &str,
    ) -> Result<()> {
        Job::run(queue, "update", |job| {
            let rows = others.iter().rows.zip(self.iter().rows);
            let item = rows.call(Type::of::<T>(), expression);
            map::store(job, &rows.replace(item), self.window())
        })
    }

    #[track_caller]
    fn scatter<'a, 'b, I: IndexType>(
        &mut self,
        queue: &Queue,
        indices: impl Sequence<'a, Item = I>,
        values: impl Sequence<'b, Item = T>,
    ) -> Result<()> {
        Job::run(queue, "scatter", |job| {
            map::scatter(job, self.window(), indices.iter().rows, values.iter().rows)
        })
    }

    fn gather<'a, I: IndexType>(&'a self, indices: impl Sequence<'a, Item = I>) -> Iter<'a, T> {
        Iter::new(map::gather(&array(self), indices.iter().rows))
    }

    fn lower_bound<'a, I: IndexType>(&'a self, keys: impl Sequence<'a, Item = T>) -> Iter<'a, I>
    where
        T: Number,
    {
        Iter::new(search::positions::<T, I>(
            self,
            keys.iter().rows,
            Side::Before,
        ))
    }

    fn upper_bound<'a, I: IndexType>(&'a self, keys: impl Sequence<'a, Item = T>) -> Iter<'a, I>
    where
        T: Number,
    {
        Iter::new(search::positions::<T, I>(
            self,
            keys.iter().rows,
            Side::After,
        ))
    }
}
