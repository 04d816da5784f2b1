//! The Java heap: object layout, allocation and a generational collector on MMTk.
//!
//! A process has one heap. The VM [`start`]s it with a [`Host`], describes its classes with
//! [`define_shape`], and allocates through each OS thread's [`Mutator`].
//!
//! | Objects | Live in | Move | Can die in |
//! |---|---|---|---|
//! | up to 16 KiB | MMTk's StickyImmix space | yes, unless pinned | any collection |
//! | up to 2 MiB | MMTk's large object space | no | any collection |
//! | larger ones, and a process's first 4 MiB | the unmoved space | no | a full collection |
//! | those that the VM asks never to move | the unmoved space | no | a full collection |
//! | permanent ones | the unmoved space | no | none |
//!
//! Starting MMTk walks a table of several million entries, so it is put off until a program has
//! outgrown its first 4 MiB. Collectors begin work at the first collection, which is a full one.
//!
//! | To learn | Read |
//! |---|---|
//! | what lies at which address | `addresses.rs` |
//! | the write barrier | `old_bits.rs`, `remembered.rs` |
//! | when a collection happens, and of which kind | `sizing.rs` |
//! | how threads ask for one and wait for it | `collection.rs` |
//! | soft, weak, final and phantom references | `references.rs` |
//! | how the references of a class die with it | `groups.rs` |
//! | when free pages go back to the system | `sizing.rs`, `engine/pages.rs` |
//! | which objects a collection moves, and how many | `sizing.rs`, `engine/blocks.rs` |
//! | all that touches MMTk | `engine/` |

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
compile_error!("pirn-heap supports Linux on x86-64 and aarch64");

mod addresses;
mod collection;
mod container;
mod engine;
mod groups;
mod heap;
mod host;
pub mod inline;
mod mutator;
mod object;
mod old_bits;
mod os;
mod references;
mod remembered;
mod shape;
mod sizing;
mod threads;
mod unmoved;

pub use addresses::MAX_HEAP_BYTES;
pub use collection::is_full as is_full_collection;
pub use container::memory_limit;
pub use engine::dismiss_collectors;
pub use groups::Group;
pub use heap::{
    MIN_HEAP_BYTES, Settings, StartError, resident_bytes, share_of_memory, start, usage,
};
pub use host::{Host, Roots};
pub use mutator::Mutator;
pub use object::{
    ELEMENTS_OFFSET, FIELDS_OFFSET, HASH_OFFSET, LENGTH_OFFSET, LOCK_OFFSET, Obj, SHAPE_OFFSET,
};
pub use references::{
    ReferenceFields, Strength, has_pending_references, set_reference_fields,
    take_pending_references,
};
pub use shape::{MAX_SHAPES, Shape, define_shape, define_shape_in, free_shape, group_of, size_of};
pub use sizing::Usage;
