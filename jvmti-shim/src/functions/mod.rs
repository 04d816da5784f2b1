//! The bodies of the JVMTI functions, as methods of an environment. By the time that one runs, its
//! phase, its capabilities and each argument on its own have been checked, as `c/table/` says.

mod classes;
mod events;
mod execution;
mod extensions;
mod frames;
mod general;
mod groups;
mod heap;
mod locals;
mod members;
mod modules;
mod monitors;
mod object_monitors;
mod objects;
mod old_heap;
mod suspension;
mod system;
mod threads;
