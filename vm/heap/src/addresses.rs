//! What lies at which address. A reference is an address shifted right by three, so every object
//! is below 32 GiB.

use std::ops::Range;

pub(crate) const MIB: usize = 1 << 20;
pub(crate) const GIB: usize = 1 << 30;

/// The end of what a reference can reach.
pub(crate) const REACH: usize = 32 * GIB;

/// One bit for each address that a reference can hold.
pub(crate) const OLD_BITS: Range<usize> = GIB..GIB + REACH / 64;

/// The objects that MMTk does not manage.
pub(crate) const UNMOVED: Range<usize> = OLD_BITS.end..8 * GIB;

/// MMTk's four spaces. The last one is out of reach, and nothing is allocated in it.
pub(crate) const ENGINE: Range<usize> = UNMOVED.end..UNMOVED.end + 4 * SPACE_BYTES;

/// What each of MMTk's spaces gets when they lie apart.
pub(crate) const SPACE_BYTES: usize = 8 * GIB;

/// The largest heap whose spaces lie apart, which leaves room to copy a nursery. In a larger one
/// they share their addresses, and for that MMTk fills a table of 512 MiB.
pub(crate) const MAX_HEAP_APART: usize = 6 * GIB;

/// The largest maximum that [`start`](crate::start) accepts.
pub const MAX_HEAP_BYTES: usize = 20 * GIB;
