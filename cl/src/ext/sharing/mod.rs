//! Memory and semaphores that are shared with another API. `docs/sharing.md` is the manual.

mod d3d11;
mod external;
mod gl;
mod graphics;
mod scope;
mod semaphore;

pub use self::external::{MemoryHandle, OsHandle};
pub use self::graphics::Graphics;
pub use self::scope::Shared;
pub use self::semaphore::Semaphore;
