//! Sizes and positions of one to three dimensions.

mod sealed {
    pub trait Sealed: Copy {
        const COUNT: usize;
        /// All three dimensions, with `missing` for those not given.
        fn padded(self, missing: usize) -> [usize; 3];
    }
}
pub(crate) use sealed::Sealed as Padded;

/// A `usize`, or an array of one to three of them.
pub trait Dims: sealed::Sealed {}

impl Dims for usize {}
impl sealed::Sealed for usize {
    const COUNT: usize = 1;

    #[inline]
    fn padded(self, missing: usize) -> [usize; 3] {
        [self, missing, missing]
    }
}

macro_rules! arrays {
    ($($count:literal)*) => {$(
        impl Dims for [usize; $count] {}
        impl sealed::Sealed for [usize; $count] {
            const COUNT: usize = $count;

            #[inline]
            fn padded(self, missing: usize) -> [usize; 3] {
                std::array::from_fn(|axis| self.get(axis).copied().unwrap_or(missing))
            }
        }
    )*};
}
arrays!(1 2 3);

/// The product of `sizes`, or `None` if it overflows.
#[inline]
pub(crate) fn volume(sizes: &[usize]) -> Option<usize> {
    sizes
        .iter()
        .try_fold(1usize, |all, size| all.checked_mul(*size))
}

/// Prints sizes as `1000` or `64x32`.
pub(crate) fn show(sizes: &[usize]) -> String {
    sizes
        .iter()
        .map(usize::to_string)
        .collect::<Vec<_>>()
        .join("x")
}
