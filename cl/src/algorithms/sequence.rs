//! The entry points that consume items.

use std::ops::RangeBounds;

use super::element::{Arithmetic, IndexType, Number, Scalar, Type};
use super::iter::{Iter, Rows};
use super::job::Job;
use super::radix::Order;
use super::reduce::{Extreme, Operator};
use super::scan::{Own, Runs};
use super::{histogram, map, radix, reduce, scan, select};
use crate::base::error::Result;
use crate::memory::buffer::{Buffer, BufferSlice, View, ViewMut};
use crate::memory::svm::Svm;
use crate::memory::usm::Usm;
use crate::runtime::Queue;
use crate::types::c_type::CType;

mod sealed {
    pub trait Sequence {}
}

/// Items on a device: `&` of a buffer, SVM or a view, or an [`Iter`].
///
/// Only the methods that say so wait. Each of those has a twin that ends in `_into`, which leaves its result on the
/// device: a single value goes to a buffer or a view of length 1.
///
/// A predicate is an expression as for [`Iter::map`].
pub trait Sequence<'a>: Sized + sealed::Sequence {
    /// The type of an item. After a zip it is a pair.
    type Item;

    /// The items, for the adaptors of [`Iter`].
    fn iter(self) -> Iter<'a, Self::Item>;

    /// Pairs the items with as many others. Expressions call the parts `x`, `y`, `z` and `w`, from the left.
    fn zip<S: Sequence<'a>>(self, other: S) -> Iter<'a, (Self::Item, S::Item)> {
        Iter::new(self.iter().rows.zip(other.iter().rows))
    }

    /// The items in a new buffer.
    #[track_caller]
    fn collect(self, queue: &Queue) -> Result<Buffer<Self::Item>>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "collect", |job| map::collect(job, &rows))
    }

    /// Stores the items in `out`, which has the same length.
    #[track_caller]
    fn collect_into(self, queue: &Queue, out: &mut BufferSlice<Self::Item>) -> Result<()>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "collect_into", |job| {
            map::store(job, &rows, out.window())
        })
    }

    /// The sum of the items. Waits.
    ///
    /// Integers wrap. Floats give the same bits on every run on one device.
    #[track_caller]
    fn sum(self, queue: &Queue) -> Result<Self::Item>
    where
        Self::Item: Arithmetic,
    {
        let rows = self.iter().rows;
        Job::run(queue, "sum", |job| {
            job.wait_for(|out| reduce::sum(job, &rows, out))
        })
    }

    /// Stores the [sum](Self::sum).
    #[track_caller]
    fn sum_into(self, queue: &Queue, out: &mut BufferSlice<Self::Item>) -> Result<()>
    where
        Self::Item: Arithmetic,
    {
        let rows = self.iter().rows;
        Job::run(queue, "sum_into", |job| {
            reduce::sum(job, &rows, out.window())
        })
    }

    /// Joins all items with `operator`, an expression of `a` and `b`. Waits.
    ///
    /// It has to be associative, and `identity` must change nothing. `a` always comes from earlier items than `b`.
    #[track_caller]
    fn reduce(self, queue: &Queue, identity: Self::Item, operator: &str) -> Result<Self::Item>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "reduce", |job| {
            job.wait_for(|out| {
                reduce::fold(job, &rows, &Operator::users(&rows, identity, operator), out)
            })
        })
    }

    /// Stores what [`reduce`](Self::reduce) gives.
    #[track_caller]
    fn reduce_into(
        self,
        queue: &Queue,
        identity: Self::Item,
        operator: &str,
        out: &mut BufferSlice<Self::Item>,
    ) -> Result<()>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "reduce_into", |job| {
            reduce::fold(
                job,
                &rows,
                &Operator::users(&rows, identity, operator),
                out.window(),
            )
        })
    }

    /// The least item, if there is one. Waits.
    #[track_caller]
    fn min(self, queue: &Queue) -> Result<Option<Self::Item>>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "min", |job| {
            reduce::wait_for_extreme(job, &rows, Extreme::Least)
        })
    }

    /// Stores the least item. With none, it is the greatest value of the type, which for floats is a NaN.
    #[track_caller]
    fn min_into(self, queue: &Queue, out: &mut BufferSlice<Self::Item>) -> Result<()>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "min_into", |job| {
            reduce::extreme(
                job,
                &rows,
                &Scalar::of::<Self::Item>(),
                Extreme::Least,
                out.window(),
            )
        })
    }

    /// The index of the first item that is the least, if there is one. Waits.
    #[doc(alias = "argmin")]
    #[track_caller]
    fn position_min(self, queue: &Queue) -> Result<Option<usize>>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "position_min", |job| {
            reduce::wait_for_position(job, &rows, &Scalar::of::<Self::Item>(), Extreme::Least)
        })
    }

    /// Stores that index. With no items, all its bits are set.
    #[track_caller]
    fn position_min_into<I: IndexType>(self, queue: &Queue, out: &mut BufferSlice<I>) -> Result<()>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "position_min_into", |job| {
            reduce::position(
                job,
                &rows,
                &Scalar::of::<Self::Item>(),
                Extreme::Least,
                (&Scalar::of::<I>(), out.window()),
            )
        })
    }

    /// The greatest item, if there is one. Waits.
    #[track_caller]
    fn max(self, queue: &Queue) -> Result<Option<Self::Item>>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "max", |job| {
            reduce::wait_for_extreme(job, &rows, Extreme::Greatest)
        })
    }

    /// Stores the greatest item. With none, it is the least value of the type, which for floats is a NaN.
    #[track_caller]
    fn max_into(self, queue: &Queue, out: &mut BufferSlice<Self::Item>) -> Result<()>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "max_into", |job| {
            reduce::extreme(
                job,
                &rows,
                &Scalar::of::<Self::Item>(),
                Extreme::Greatest,
                out.window(),
            )
        })
    }

    /// The index of the first item that is the greatest, if there is one. Waits.
    #[doc(alias = "argmax")]
    #[track_caller]
    fn position_max(self, queue: &Queue) -> Result<Option<usize>>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "position_max", |job| {
            reduce::wait_for_position(job, &rows, &Scalar::of::<Self::Item>(), Extreme::Greatest)
        })
    }

    /// Stores that index. With no items, all its bits are set.
    #[track_caller]
    fn position_max_into<I: IndexType>(self, queue: &Queue, out: &mut BufferSlice<I>) -> Result<()>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "position_max_into", |job| {
            reduce::position(
                job,
                &rows,
                &Scalar::of::<Self::Item>(),
                Extreme::Greatest,
                (&Scalar::of::<I>(), out.window()),
            )
        })
    }

    /// How many items `predicate` is true of. Waits.
    #[track_caller]
    fn count(self, queue: &Queue, predicate: &str) -> Result<usize> {
        let rows = self.iter().rows;
        Job::run(queue, "count", |job| {
            job.wait_for(|out| reduce::count(job, &rows, predicate, &Scalar::of::<usize>(), out))
        })
    }

    /// Stores that [count](Self::count).
    #[track_caller]
    fn count_into<I: IndexType>(
        self,
        queue: &Queue,
        predicate: &str,
        out: &mut BufferSlice<I>,
    ) -> Result<()> {
        let rows = self.iter().rows;
        Job::run(queue, "count_into", |job| {
            reduce::count(job, &rows, predicate, &Scalar::of::<I>(), out.window())
        })
    }

    /// Whether `predicate` is true of some item. Waits.
    #[track_caller]
    fn any(self, queue: &Queue, predicate: &str) -> Result<bool> {
        let rows = self.iter().rows;
        Job::run(queue, "any", |job| {
            Ok(job.wait_for::<u32>(|out| reduce::test(job, &rows, predicate, false, out))? != 0)
        })
    }

    /// Stores what [`any`](Self::any) gives, as 1 or 0.
    #[track_caller]
    fn any_into(self, queue: &Queue, predicate: &str, out: &mut BufferSlice<u32>) -> Result<()> {
        let rows = self.iter().rows;
        Job::run(queue, "any_into", |job| {
            reduce::test(job, &rows, predicate, false, out.window())
        })
    }

    /// Whether `predicate` is true of every item. Waits.
    #[track_caller]
    fn all(self, queue: &Queue, predicate: &str) -> Result<bool> {
        let rows = self.iter().rows;
        Job::run(queue, "all", |job| {
            Ok(job.wait_for::<u32>(|out| reduce::test(job, &rows, predicate, true, out))? != 0)
        })
    }

    /// Stores what [`all`](Self::all) gives, as 1 or 0.
    #[track_caller]
    fn all_into(self, queue: &Queue, predicate: &str, out: &mut BufferSlice<u32>) -> Result<()> {
        let rows = self.iter().rows;
        Job::run(queue, "all_into", |job| {
            reduce::test(job, &rows, predicate, true, out.window())
        })
    }

    /// For each item, the [sum](Self::sum) up to and with it.
    #[doc(alias = "inclusive_scan")]
    #[track_caller]
    fn prefix_sum(self, queue: &Queue) -> Result<Buffer<Self::Item>>
    where
        Self::Item: Arithmetic,
    {
        let rows = self.iter().rows;
        Job::run(queue, "prefix_sum", |job| {
            scan::scan(job, &rows, &Operator::add(&rows.item().ty()), Own::Included)
        })
    }

    /// For each item, the [sum](Self::sum) of those before it.
    #[track_caller]
    fn exclusive_prefix_sum(self, queue: &Queue) -> Result<Buffer<Self::Item>>
    where
        Self::Item: Arithmetic,
    {
        let rows = self.iter().rows;
        Job::run(queue, "exclusive_prefix_sum", |job| {
            scan::scan(job, &rows, &Operator::add(&rows.item().ty()), Own::Excluded)
        })
    }

    /// For each item, what [`reduce`](Self::reduce) gives up to and with it.
    #[track_caller]
    fn scan(self, queue: &Queue, identity: Self::Item, operator: &str) -> Result<Buffer<Self::Item>>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "scan", |job| {
            scan::scan(
                job,
                &rows,
                &Operator::users(&rows, identity, operator),
                Own::Included,
            )
        })
    }

    /// For each item, what [`reduce`](Self::reduce) gives of those before it.
    #[track_caller]
    fn exclusive_scan(
        self,
        queue: &Queue,
        identity: Self::Item,
        operator: &str,
    ) -> Result<Buffer<Self::Item>>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "exclusive_scan", |job| {
            scan::scan(
                job,
                &rows,
                &Operator::users(&rows, identity, operator),
                Own::Excluded,
            )
        })
    }

    /// As [`scan`](Self::scan), starting anew at each key that is not `==` the one before.
    #[doc(alias = "segmented_scan")]
    #[track_caller]
    fn scan_by_key<'k, K: Number>(
        self,
        queue: &Queue,
        keys: impl Sequence<'k, Item = K>,
        identity: Self::Item,
        operator: &str,
    ) -> Result<Buffer<Self::Item>>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "scan_by_key", |job| {
            scan::scan_by_key(
                job,
                &rows,
                keys.iter().rows,
                &Operator::users(&rows, identity, operator),
                Own::Included,
            )
        })
    }

    /// The same for [`exclusive_scan`](Self::exclusive_scan).
    #[track_caller]
    fn exclusive_scan_by_key<'k, K: Number>(
        self,
        queue: &Queue,
        keys: impl Sequence<'k, Item = K>,
        identity: Self::Item,
        operator: &str,
    ) -> Result<Buffer<Self::Item>>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "exclusive_scan_by_key", |job| {
            scan::scan_by_key(
                job,
                &rows,
                keys.iter().rows,
                &Operator::users(&rows, identity, operator),
                Own::Excluded,
            )
        })
    }

    /// The key of each run of equal `keys`, and what [`reduce`](Self::reduce) gives for its items. Waits.
    #[track_caller]
    fn reduce_by_key<'k, K: Number>(
        self,
        queue: &Queue,
        keys: impl Sequence<'k, Item = K>,
        identity: Self::Item,
        operator: &str,
    ) -> Result<(Buffer<K>, Buffer<Self::Item>)>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "reduce_by_key", |job| {
            scan::collect_by_key(
                job,
                &rows,
                keys.iter().rows,
                &Operator::users(&rows, identity, operator),
            )
        })
    }

    /// Stores what [`reduce_by_key`](Self::reduce_by_key) gives as far as `out` has room, and the number of runs.
    #[track_caller]
    fn reduce_by_key_into<'k, K: Number, I: IndexType>(
        self,
        queue: &Queue,
        keys: impl Sequence<'k, Item = K>,
        identity: Self::Item,
        operator: &str,
        out: (&mut BufferSlice<K>, &mut BufferSlice<Self::Item>),
        len: &mut BufferSlice<I>,
    ) -> Result<()>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "reduce_by_key_into", |job| {
            scan::reduce_by_key(
                job,
                &rows,
                keys.iter().rows,
                &Operator::users(&rows, identity, operator),
                Runs::new(out, len),
            )
        })
    }

    /// The item and the length of each run of equal items. Waits.
    #[track_caller]
    fn run_lengths<I: IndexType>(self, queue: &Queue) -> Result<(Buffer<Self::Item>, Buffer<I>)>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "run_lengths", |job| {
            scan::collect_by_key(
                job,
                &scan::ones(&rows, &Scalar::of::<I>()),
                rows.clone(),
                &Operator::add(&Type::of::<I>()),
            )
        })
    }

    /// Stores the [runs](Self::run_lengths) as far as `out` has room, and their number.
    #[track_caller]
    fn run_lengths_into<I: IndexType>(
        self,
        queue: &Queue,
        out: (&mut BufferSlice<Self::Item>, &mut BufferSlice<I>),
        len: &mut BufferSlice<I>,
    ) -> Result<()>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "run_lengths_into", |job| {
            scan::reduce_by_key(
                job,
                &scan::ones(&rows, &Scalar::of::<I>()),
                rows.clone(),
                &Operator::add(&Type::of::<I>()),
                Runs::new(out, len),
            )
        })
    }

    /// The items that `predicate` is true of, in their order. Waits.
    #[doc(alias = "copy_if")]
    #[track_caller]
    fn filter(self, queue: &Queue, predicate: &str) -> Result<Buffer<Self::Item>>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "filter", |job| {
            select::collect(job, &rows, &select::passes(&rows, predicate))
        })
    }

    /// Stores what [`filter`](Self::filter) keeps as far as `out` has room, and how many it keeps.
    ///
    /// The rest of `out` stays as it is. Go on with `out.iter().take(len)`.
    #[track_caller]
    fn filter_into<I: IndexType>(
        self,
        queue: &Queue,
        predicate: &str,
        out: &mut BufferSlice<Self::Item>,
        len: &mut BufferSlice<I>,
    ) -> Result<()>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "filter_into", |job| {
            select::store(
                job,
                &rows,
                &select::passes(&rows, predicate),
                out.window(),
                (Scalar::of::<I>(), len.window()),
            )
        })
    }

    /// The items that `predicate` is true of, and the others, both in their order. Waits.
    #[expect(
        clippy::type_complexity,
        reason = "a name would hide that it is a pair"
    )]
    #[track_caller]
    fn partition(
        self,
        queue: &Queue,
        predicate: &str,
    ) -> Result<(Buffer<Self::Item>, Buffer<Self::Item>)>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "partition", |job| {
            let [passes, fails] = select::sides(&rows, predicate);
            Ok((
                select::collect(job, &rows, &passes)?,
                select::collect(job, &rows, &fails)?,
            ))
        })
    }

    /// Stores both [parts](Self::partition) as far as `out` has room, and the length of the first.
    #[track_caller]
    fn partition_into<I: IndexType>(
        self,
        queue: &Queue,
        predicate: &str,
        out: (&mut BufferSlice<Self::Item>, &mut BufferSlice<Self::Item>),
        len: &mut BufferSlice<I>,
    ) -> Result<()>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "partition_into", |job| {
            let [passes, fails] = select::sides(&rows, predicate);
            let len = || (Scalar::of::<I>(), len.window());
            let first = select::prepare(job, &rows, &passes, out.0.window(), len())?;
            select::store(job, &rows, &fails, out.1.window(), len())?;
            first()
        })
    }

    /// The first of each run of items that are `==`. Waits.
    #[doc(alias = "unique")]
    #[track_caller]
    fn dedup(self, queue: &Queue) -> Result<Buffer<Self::Item>>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "dedup", |job| {
            select::collect(job, &rows, &scan::starts_run(rows.item()))
        })
    }

    /// Stores what [`dedup`](Self::dedup) keeps, as [`filter_into`](Self::filter_into) does.
    #[track_caller]
    fn dedup_into<I: IndexType>(
        self,
        queue: &Queue,
        out: &mut BufferSlice<Self::Item>,
        len: &mut BufferSlice<I>,
    ) -> Result<()>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "dedup_into", |job| {
            select::store(
                job,
                &rows,
                &scan::starts_run(rows.item()),
                out.window(),
                (Scalar::of::<I>(), len.window()),
            )
        })
    }

    /// Leaves out each item `b` for which `same` is true, where `a` is the item just before it. Waits.
    ///
    /// [`Vec::dedup_by`] compares with the last item that it kept. The two agree if `same` is an equivalence.
    #[track_caller]
    fn dedup_by(self, queue: &Queue, same: &str) -> Result<Buffer<Self::Item>>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "dedup_by", |job| {
            select::collect(job, &rows, &select::differs(&rows, same))
        })
    }

    /// Stores what [`dedup_by`](Self::dedup_by) keeps, as [`filter_into`](Self::filter_into) does.
    #[track_caller]
    fn dedup_by_into<I: IndexType>(
        self,
        queue: &Queue,
        same: &str,
        out: &mut BufferSlice<Self::Item>,
        len: &mut BufferSlice<I>,
    ) -> Result<()>
    where
        Self::Item: CType,
    {
        let rows = self.iter().rows;
        Job::run(queue, "dedup_by_into", |job| {
            select::store(
                job,
                &rows,
                &select::differs(&rows, same),
                out.window(),
                (Scalar::of::<I>(), len.window()),
            )
        })
    }

    /// The indices of the items in the order that a stable sort gives them.
    #[track_caller]
    fn argsort<I: IndexType>(self, queue: &Queue, order: Order) -> Result<Buffer<I>>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "argsort", |job| {
            radix::argsort(job, &rows, &Scalar::of::<Self::Item>(), order)
        })
    }

    /// How many items fall in each of `bins` equal parts of `range`. The others, and NaNs, are not counted.
    ///
    /// For integers it is exact, and the range may be open: `bytes.histogram(&queue, 256, ..)`.
    #[track_caller]
    fn histogram<I: IndexType>(
        self,
        queue: &Queue,
        bins: usize,
        range: impl RangeBounds<Self::Item>,
    ) -> Result<Buffer<I>>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "histogram", |job| {
            histogram::even(job, &rows, bins, range)
        })
    }

    /// How many items are at least `edges[k]` and less than `edges[k + 1]`, for each `k`. The edges ascend.
    #[track_caller]
    fn histogram_with_edges<I: IndexType>(
        self,
        queue: &Queue,
        edges: &BufferSlice<Self::Item>,
    ) -> Result<Buffer<I>>
    where
        Self::Item: Number,
    {
        let rows = self.iter().rows;
        Job::run(queue, "histogram_with_edges", |job| {
            histogram::between(job, &rows, edges)
        })
    }
}

impl<T> sealed::Sequence for Iter<'_, T> {}
impl<'a, T> Sequence<'a> for Iter<'a, T> {
    type Item = T;

    fn iter(self) -> Self {
        self
    }
}

macro_rules! sequences {
    ($($type:ty),*) => {$(
        impl<T> sealed::Sequence for &$type {}
        impl<'a, T: CType> Sequence<'a> for &'a $type {
            type Item = T;

            fn iter(self) -> Iter<'a, T> {
                Iter::new(Rows::of_memory(self.window(), Type::of::<T>()))
            }
        }
    )*};
}
sequences!(
    BufferSlice<T>,
    Buffer<T>,
    Svm<T>,
    Usm<T>,
    View<'_, T>,
    ViewMut<'_, T>
);
