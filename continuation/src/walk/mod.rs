//! Reads and walks stacks that are not running: stopped, copied out, or captured by a signal.

mod image;
mod objects;
mod snapshot;
mod unwind;

pub use image::StackImage;
pub use objects::LoadedObject;
pub use snapshot::{CaptureError, Snapshot, StackPart};
pub use unwind::{Frame, WalkEnd};
