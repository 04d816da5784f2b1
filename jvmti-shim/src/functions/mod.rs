//! The bodies of the JVMTI functions, as methods of an environment. By the time that one runs, its
//! phase, its capabilities and each argument on its own have been checked, as `c/table.rs` says.

mod events;
mod extensions;
mod frames;
mod general;
mod monitors;
mod suspension;
mod threads;
