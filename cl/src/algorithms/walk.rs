//! Launching a kernel that needs the sum of all rows before each tile: the host's side of `walk.cl`.

use super::job::{Job, Stage};
use crate::base::error::Res;
use crate::kernel::checked::host::HostArgs;

/// Launches the kernel `name` with its state, and then its `own` arguments.
///
/// # Safety
/// As for [`Stage::launch`], of those arguments.
pub(super) unsafe fn launch(
    job: &Job<'_>,
    stage: &Stage<'_>,
    name: &str,
    own: HostArgs,
) -> Res<()> {
    let (sum, looks_back) = (stage.size_of("identity"), job.tuning().looks_back);
    let (groups, state) = if looks_back {
        let tiles = stage.shape.tiles(stage.len);
        let state = job.scratch(1 + tiles * sum.div_ceil(4), 8)?;
        if tiles > 1 {
            stage.clear(state.window())?;
        }
        (tiles, state)
    } else {
        let chunks = stage.shape.chunks(stage.len);
        let totals = job.scratch(chunks, sum)?;
        // SAFETY: it has a sum for each chunk.
        unsafe {
            stage.launch(
                "total_chunks",
                chunks,
                HostArgs::default().writes(totals.window()),
            )?
        };
        (chunks, totals)
    };
    let args = HostArgs::default()
        .memory(state.window(), looks_back)
        .then(&own);
    // SAFETY: the state is as `walk.cl` asks, and nothing else has it. A group waits only for those that have started,
    // and only where the quirks say that they go on.
    unsafe { stage.launch(name, groups, args) }
}
