//! What a `Vec` can do as a slice, for the host memory that dereferences to one.

use std::slice::{Iter, IterMut};

use super::{Mapping, MappingMut, Pinned};

macro_rules! slices {
    ($($shared:ty),*; mut $($unique:ty),*) => {
        $(
            impl<T> AsRef<[T]> for $shared {
                fn as_ref(&self) -> &[T] {
                    self
                }
            }
            impl<'a, T> IntoIterator for &'a $shared {
                type Item = &'a T;
                type IntoIter = Iter<'a, T>;
                fn into_iter(self) -> Iter<'a, T> {
                    self.iter()
                }
            }
        )*
        $(
            impl<T> AsMut<[T]> for $unique {
                fn as_mut(&mut self) -> &mut [T] {
                    self
                }
            }
            impl<'a, T> IntoIterator for &'a mut $unique {
                type Item = &'a mut T;
                type IntoIter = IterMut<'a, T>;
                fn into_iter(self) -> IterMut<'a, T> {
                    self.iter_mut()
                }
            }
        )*
    };
}

slices!(Pinned<T>, Mapping<'_, T>, MappingMut<'_, T>; mut Pinned<T>, MappingMut<'_, T>);
