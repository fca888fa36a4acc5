//! A map from ranges of bytes, which finds those that overlap a range without looking at the rest.

use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// Ranges are grouped by the number of bits in their length. Within a group, one that reaches a
/// position cannot start far before it, so a search is one lookup for each group.
pub(crate) struct Intervals<V> {
    /// By group, start and end.
    map: BTreeMap<Key, V>,
}

type Key = (u32, usize, usize);

fn key(range: &Range<usize>) -> Key {
    (range.len().leading_zeros(), range.start, range.end)
}

impl<V> Default for Intervals<V> {
    fn default() -> Self {
        Self {
            map: BTreeMap::new(),
        }
    }
}

impl<V> Intervals<V> {
    pub(crate) fn is_empty(&self) -> bool {
        self.map.is_empty()
    }

    pub(crate) fn get(&self, range: &Range<usize>) -> Option<&V> {
        self.map.get(&key(range))
    }

    pub(crate) fn get_or_default(&mut self, range: &Range<usize>) -> &mut V
    where
        V: Default,
    {
        self.map.entry(key(range)).or_default()
    }

    pub(crate) fn insert(&mut self, range: &Range<usize>, value: V) {
        self.map.insert(key(range), value);
    }

    pub(crate) fn remove(&mut self, range: &Range<usize>) -> Option<V> {
        self.map.remove(&key(range))
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&mut V) -> bool) {
        self.map.retain(|_, value| keep(value));
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> {
        self.map.values()
    }

    /// The entries that share a byte with `range`, from the longest group to the shortest.
    pub(crate) fn overlapping(
        &self,
        range: &Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, &V)> {
        let group_from = |least: u32| Some(self.map.range((least, 0, 0)..).next()?.0.0);
        std::iter::successors(group_from(0), move |group| group_from(group + 1))
            .flat_map(move |group| {
                let longest = usize::MAX.checked_shr(group).unwrap_or(0);
                let first = range.start.saturating_sub(longest);
                self.map.range((group, first, 0)..(group, range.end, 0))
            })
            .map(|(&(_, start, end), value)| (start..end, value))
            .filter(move |(found, _)| overlap(found, range))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_exactly_the_ranges_that_overlap() {
        let ends = [0, 1, 2, 3, 4, 7, 8, 9, 31, 64, usize::MAX - 1, usize::MAX];
        let ranges: Vec<_> = (ends.iter())
            .flat_map(|&start| ends.iter().map(move |&end| start..end))
            .filter(|range| range.start <= range.end)
            .collect();
        let mut map = Intervals::default();
        for (index, range) in ranges.iter().enumerate() {
            map.insert(range, index);
        }
        for wanted in &ranges {
            let mut found: Vec<_> = map.overlapping(wanted).map(|(_, index)| *index).collect();
            found.sort();
            let shares_a_byte =
                |at: &usize| (ends.iter()).any(|x| ranges[*at].contains(x) && wanted.contains(x));
            let expected: Vec<_> = (0..ranges.len()).filter(shares_a_byte).collect();
            assert_eq!(found, expected, "{wanted:?}");
        }
    }
}
