//! The boundary with C: the function table, and the safe types that its arguments become.
//!
//! Every entry point has one safety contract, which the comments here call *the agent's contract*:
//! its arguments are what the specification says they are. A pointer is null or valid for the
//! accesses that its function makes, and a handle is null or live.

mod arguments;
mod entry;
pub(crate) mod memory;
mod table;
mod text;

pub(crate) use arguments::{Argument, Array, ArrayOut, Count, Handle, In, Optional, Out};
pub(crate) use entry::{Function, dispatch, entry_point, guard, not_implemented};
pub(crate) use table::Table;
pub use table::{SLOTS, Slot};
pub(crate) use text::Text;
