//! The heap under a small VM. Each test has a process, and so a heap, of its own.

mod graphs;
mod groups;
mod limits;
mod moving;
mod references;
mod vm;
