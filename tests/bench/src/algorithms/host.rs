//! The same work with rayon, as fast as we could write it. Each writes `out`, and gives how much of it.

use rayon::prelude::*;

/// One of a few chunks for each thread, unless that would be very short.
fn chunk(len: usize) -> usize {
    len.div_ceil(4 * rayon::current_num_threads()).max(1 << 14)
}

/// Sixteen sums at once, which lets floats use vectors too.
fn total<T: Copy + Default>(x: &[T], add: &impl Fn(T, T) -> T) -> T {
    let (mut sums, (blocks, rest)) = ([T::default(); 16], x.as_chunks::<16>());
    for block in blocks {
        sums = std::array::from_fn(|lane| add(sums[lane], block[lane]));
    }
    sums.iter().chain(rest).copied().fold(T::default(), add)
}

pub fn sum<T: Copy + Default + Send + Sync>(
    x: &[T],
    out: &mut [T],
    add: impl Fn(T, T) -> T + Sync,
) -> usize {
    let totals = x.par_chunks(chunk(x.len())).map(|part| total(part, &add));
    out[0] = totals.reduce(T::default, &add);
    1
}

pub fn scan<T: Copy + Default + Send + Sync>(
    x: &[T],
    out: &mut [T],
    add: impl Fn(T, T) -> T + Sync,
) -> usize {
    let size = chunk(x.len());
    let mut before: Vec<T> = x.par_chunks(size).map(|part| total(part, &add)).collect();
    (before.iter_mut()).fold(T::default(), |sum, own| {
        add(sum, std::mem::replace(own, sum))
    });
    (x.par_chunks(size), out.par_chunks_mut(size), before)
        .into_par_iter()
        .for_each(|(part, out, mut sum)| {
            for (x, out) in part.iter().zip(out) {
                sum = add(sum, *x);
                *out = sum;
            }
        });
    x.len()
}

pub fn keep_odd(x: &[u32], mut out: &mut [u32]) -> usize {
    let size = chunk(x.len());
    let counts: Vec<u32> = x
        .par_chunks(size)
        .map(|part| part.iter().map(|x| x & 1).sum())
        .collect();
    let rooms = Vec::from_iter(
        counts
            .iter()
            .map(|count| out.split_off_mut(..*count as usize).unwrap()),
    );
    x.par_chunks(size).zip(rooms).for_each(|(part, room)| {
        let mut at = 0;
        for x in part {
            let Some(slot) = room.get_mut(at) else { break };
            *slot = *x;
            at += (x & 1) as usize;
        }
    });
    counts.iter().sum::<u32>() as usize
}

/// A `bin` of 256 is not counted.
pub fn histogram<T: Copy + Sync>(
    x: &[T],
    out: &mut [u32],
    bin: impl Fn(T) -> usize + Sync,
) -> usize {
    let count = |part: &[T]| {
        let mut counts = [0; 257];
        part.iter().for_each(|x| counts[bin(*x)] += 1);
        counts
    };
    let parts = x.par_chunks(chunk(x.len())).map(count);
    let counts = parts.reduce(
        || [0; 257],
        |a, b| std::array::from_fn(|bin| a[bin] + b[bin]),
    );
    out[..256].copy_from_slice(&counts[..256]);
    256
}

/// Leaves where each key was in `out`.
pub fn sort_pairs(x: &mut [u32], out: &mut [u32]) -> usize {
    let pair = |(place, key): (usize, &u32)| u64::from(*key) << 32 | place as u64;
    let mut pairs: Vec<u64> = x.par_iter().enumerate().map(pair).collect();
    pairs.par_sort_unstable();
    (x, &mut *out, pairs)
        .into_par_iter()
        .for_each(|(key, place, pair)| (*key, *place) = ((pair >> 32) as u32, pair as u32));
    out.len()
}
