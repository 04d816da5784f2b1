//! Drives the C function table from Rust, as an agent would. No JDK is needed.

// Every call here goes through the C interface, with arguments that the test made for it.
#![allow(clippy::undocumented_unsafe_blocks)]

#[macro_use]
mod agent;
mod debug_host;
mod fake_host;
mod live;

mod code;
mod debugging;
mod environments;
mod error113;
mod events;
mod frames;
mod hosts;
mod monitors;
mod references;
mod threads;
mod windows;
