//! Room for the readers, which recurse as deep as the source nests.

use crate::{Position, Problem};

/// Nesting is limited, but at that limit an unoptimised build needs more stack than a thread usually has.
pub(crate) fn with_room<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Problem> {
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("cl-check".into())
            .stack_size(64 << 20);
        thread.spawn_scoped(scope, work).map(|thread| thread.join())
    });
    match outcome {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Err(error) => {
            Err(Position::default().problem(format!("no thread could be started: {error}")))
        }
    }
}
