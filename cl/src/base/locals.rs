//! State that higher layers keep in an object, without the object knowing their types.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::sync::lock;

/// At most one value of each type. A value must not hold its owner, or neither is ever freed.
#[derive(Default)]
pub(crate) struct Locals(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl Locals {
    /// The value of type `T`, which starts as its default.
    pub(crate) fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut values = lock(&self.0);
        let known = values.iter().find_map(|any| any.clone().downcast().ok());
        known.unwrap_or_else(|| {
            let fresh = Arc::<T>::default();
            values.push(fresh.clone());
            fresh
        })
    }
}
