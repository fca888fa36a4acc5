//! Random numbers from a counter.

use super::element::{Float, Type};
use super::expression::Expression;
use super::iter::{Iter, Rows};

/// A stream of random words from Philox4x32-10, which is the same on every device. It is not for secrets.
///
/// It has no state: each method gives the stream from its start. For other numbers take another
/// [stream](Self::stream), such as the number of a step.
///
/// ```
/// use cl::algorithms::*;
/// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
/// let [x, y] = [0, 1].map(|stream| Random::new(7).stream(stream).uniform::<f32>(1000));
/// let inside = x.zip(y).count(&queue, "x * x + y * y < 1")?;
/// assert!((740..830).contains(&inside));
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Random {
    seed: u64,
    stream: u64,
    skipped: u64,
}

impl Random {
    /// Stream 0 of the key `seed`.
    pub const fn new(seed: u64) -> Self {
        Self {
            seed,
            stream: 0,
            skipped: 0,
        }
    }

    /// Another of the seed's independent streams. The number is the upper half of the counter.
    pub const fn stream(self, stream: u64) -> Self {
        Self { stream, ..self }
    }

    /// The same stream, so many blocks of four words further on. The position is the lower half of the counter.
    pub const fn skip_blocks(self, blocks: u64) -> Self {
        Self {
            skipped: self.skipped.wrapping_add(blocks),
            ..self
        }
    }

    /// The first `len` words.
    pub fn words(self, len: usize) -> Iter<'static, u32> {
        self.items(
            len,
            4,
            Type::of::<u32>(),
            "i & 2 ? (i & 1 ? x.w : x.z) : (i & 1 ? x.y : x.x)",
        )
    }

    /// Numbers from 0 up to but without 1. An `f32` is the top 24 bits of a word, and an `f64` the top 53 of two.
    pub fn uniform<T: Float>(self, len: usize) -> Iter<'static, T> {
        match size_of::<T>() {
            4 => {
                let words = self.words(len).rows;
                let item = words.item().map(Type::of::<T>(), "(x >> 8) * 0x1p-24f");
                Iter::new(words.replace(item))
            }
            _ => self.items(
                len,
                2,
                Type::of::<T>(),
                "((i & 1 ? upsample(x.w, x.z) : upsample(x.y, x.x)) >> 11) * 0x1p-53",
            ),
        }
    }

    /// Numbers with mean 0 and deviation 1, by the method of Box and Muller. Their last bits depend on the device.
    pub fn normal<T: Float>(self, len: usize) -> Iter<'static, T> {
        const SINGLE: &str = "{ uint2 u = (i & 2 ? x.zw : x.xy) >> 8;
            float radius = sqrt(-2 * log((u.x + 1) * 0x1p-24f)), angle = u.y * 0x1p-23f;
            return radius * (i & 1 ? sinpi(angle) : cospi(angle)); }";
        const DOUBLE: &str = "{ ulong2 u = upsample(x.yw, x.xz) >> 11;
            double radius = sqrt(-2 * log((u.x + 1) * 0x1p-53)), angle = u.y * 0x1p-52;
            return radius * (i & 1 ? sinpi(angle) : cospi(angle)); }";
        match size_of::<T>() {
            4 => self.items(len, 4, Type::of::<T>(), SINGLE),
            _ => self.items(len, 2, Type::of::<T>(), DOUBLE),
        }
    }

    /// What `code` makes of the block `x`, for each of the `per_block` items `i` that share it.
    fn items<T>(
        self,
        len: usize,
        per_block: u32,
        ty: Type,
        code: &'static str,
    ) -> Iter<'static, T> {
        let [seed, stream, skipped] = [self.seed, self.stream, self.skipped].map(Expression::value);
        let i = Expression::index();
        let block = Expression::of(
            Type::bits(8),
            format!("skipped + i / {per_block}"),
            &[("skipped", &skipped), ("i", &i)],
        );
        let arguments = [("block", &block), ("stream", &stream), ("seed", &seed)];
        let words = Expression::of(
            Type::named("uint4"),
            include_str!("kernels/philox.cl"),
            &arguments,
        );
        Iter::new(Rows::new(
            Expression::of(ty, code, &[("x", &words), ("i", &i)]),
            len,
        ))
    }
}
