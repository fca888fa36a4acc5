//! Stands in for `audit` without the feature `checked`, when no launch has a fault record.

use std::sync::Arc;

use super::Failure;
use crate::base::error::Res;

pub(super) enum Readback {}

#[derive(Clone, Default)]
pub(crate) struct Suspects(());

impl Suspects {
    pub(crate) fn merge(&mut self, _: &Self) {}

    pub(crate) fn are_clear(&self) -> bool {
        true
    }

    pub(crate) fn report(&self) -> Res<()> {
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Trail(Suspects);

impl Trail {
    pub(crate) fn suspects(&self) -> &Suspects {
        &self.0
    }

    pub(crate) fn failure(&self) -> Option<Arc<Failure>> {
        None
    }
}

#[derive(Default)]
pub(crate) struct Ledger(());

impl Ledger {
    pub(crate) fn suspects(&self) -> Suspects {
        Suspects::default()
    }

    pub(crate) fn has_batch(&self) -> bool {
        false
    }

    pub(super) fn seal(&self) {}

    /// # Safety
    /// None.
    pub(super) unsafe fn read_records(&self, _: cl_sys::cl_event) -> Option<Readback> {
        None
    }

    pub(super) fn inherit(&self, _: &Suspects) {}

    pub(super) fn enter(
        &self,
        _: Suspects,
        _: (bool, bool),
        _: usize,
        _: Option<Readback>,
    ) -> Trail {
        Trail::default()
    }

    pub(crate) fn trim(&self) {}

    pub(super) fn close(&self) {}
}
