//! Other code's commands, which name their memory as a launch does.

use cl_sys::cl_command_queue;

use super::arg::{ArgRef, Args, Kind};
use crate::base::error::Result;
use crate::runtime::Queue;

impl Queue {
    /// Lets other code, such as a C library, enqueue commands that take their place in the order.
    ///
    /// `memory` is a tuple like that of a launch: `&` for what is read, `&mut` for what is written.
    /// The commands that `enqueue` puts on the handle run after this crate's earlier commands on
    /// that memory and before its later ones, on whatever queue.
    ///
    /// ```
    /// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
    /// use std::ptr::{null, null_mut};
    /// let x = cl::Buffer::from_slice(&queue, &[1u8, 2])?;
    /// let mut y = cl::Buffer::<u8>::zeros(&queue, 2)?;
    /// let (api, from, to) = (cl::sys::load().unwrap(), x.as_raw(), y.as_raw());
    /// let status = queue.external((&x, &mut y), |raw| {
    ///     // SAFETY: the handles are live, and both buffers have 2 bytes.
    ///     unsafe { api.clEnqueueCopyBuffer(raw, from, to, 0, 0, 2, 0, null(), null_mut()) }
    /// })?;
    /// assert_eq!(status.unwrap(), cl::sys::CL_SUCCESS);
    /// assert_eq!(y.to_vec(&queue)?, [1, 2]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[track_caller]
    pub fn external<R>(
        &self,
        memory: impl Args,
        enqueue: impl FnOnce(cl_command_queue) -> R,
    ) -> Result<R> {
        let ordered = memory.with(|args| {
            // Other code has no sub-buffer, only the handle of the whole.
            let touches = args.iter().filter_map(|arg: &ArgRef<'_>| match arg.kind {
                Kind::Span(window, _) => Some(window.touch(arg.write)),
                _ => arg.touch(true),
            });
            self.between_barriers(&touches.collect::<Vec<_>>(), enqueue)
        });
        Ok(ordered?)
    }
}
