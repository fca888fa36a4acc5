//! The host memory into which fault records are read. It is pinned: a read into other memory costs NVIDIA's
//! driver ten times as much, and holds the caller until the launch has ended.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use cl_lang::checked::Record;

use crate::base::error::Res;
use crate::base::sync::lock;
use crate::sched::pinning::{Block, Pinner};

/// In one block.
pub(super) const RECORDS: usize = 1024;

/// A context's blocks, which are handed out piece by piece, and used again once all the pieces are back.
#[derive(Default)]
pub(super) struct Shelf(Mutex<Blocks>);

#[derive(Default)]
struct Blocks {
    /// The last is the one in use.
    all: VecDeque<Arc<Block>>,
    /// The records that are left in it.
    room: usize,
}

/// Room for some records, which nothing else has.
pub(super) struct Piece {
    block: Arc<Block>,
    first: usize,
}

impl Shelf {
    /// `count` is from 1 to [`RECORDS`].
    pub(super) fn take(&self, pinner: &Arc<Pinner>, count: usize) -> Res<Piece> {
        let Blocks { all, room } = &mut *lock(&self.0);
        if *room < count {
            match all
                .iter_mut()
                .position(|block| Arc::get_mut(block).is_some())
            {
                Some(free) => all.rotate_left(free + 1),
                None => all.push_back(Arc::new(pinner.block(RECORDS * size_of::<Record>())?)),
            }
            *room = RECORDS;
        }
        *room -= count;
        Ok(Piece {
            block: Arc::clone(&all[all.len() - 1]),
            first: *room,
        })
    }
}

impl Piece {
    /// It need not be aligned.
    pub(super) fn start(&self) -> *mut Record {
        self.block.start.cast::<Record>().wrapping_add(self.first)
    }
}
