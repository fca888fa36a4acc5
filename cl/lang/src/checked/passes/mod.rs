//! What has to be known of one kernel before it is printed. Each pass deals with one hazard, changes
//! nothing in the tree, and may refuse the kernel.

mod calls;
mod collectives;
mod flow;
mod graph;
mod origins;

pub(super) use self::calls::{Calls, follow};
pub(super) use self::collectives::Collectives;
pub(super) use self::flow::Flow;
pub(super) use self::origins::Origins;
use super::tree::{FunctionId, Tree};
use crate::Problem;

pub(super) struct Findings<'a> {
    pub calls: Calls<'a>,
    pub origins: Origins,
    pub collectives: Collectives,
    pub flow: Flow,
}

pub(super) fn run(tree: &Tree, kernel: FunctionId) -> Result<Findings<'_>, Problem> {
    let calls = follow(tree, kernel)?;
    calls.require_room(&tree.functions[kernel])?;
    let origins = origins::trace(tree, &calls)?;
    let collectives = collectives::find(&calls)?;
    let flow = flow::trace(tree, &calls, &origins, &collectives);
    Ok(Findings {
        calls,
        origins,
        collectives,
        flow,
    })
}
