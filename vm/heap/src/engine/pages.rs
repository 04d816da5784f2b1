//! Which of MMTk's pages are in memory, and giving back those that hold nothing.
//!
//! MMTk keeps every page that it has touched, and one space cannot use another's. It does not tell
//! which are free, but at the end of a collection the old bits do. It zeroes memory as it hands it
//! out, and keeps its own tables outside the chunks that it calls mapped.

use std::ops::Range;

use mmtk::memory_manager;
use mmtk::util::heap::vm_layout::BYTES_IN_CHUNK;
use parking_lot::Mutex;

use super::{address, has_started};
use crate::addresses::{ENGINE, REACH};
use crate::object::{MAX_SMALL_BYTES, Obj};
use crate::{old_bits, os};

/// The large objects that have survived a collection, and that no full one has found dead.
static LARGE: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

#[cold]
pub(super) fn note_large_survivor(object: Obj, size: usize) {
    LARGE.lock().push(object.start()..object.start() + size);
}

/// A full collection notes them anew.
pub(super) fn forget_large_survivors() {
    LARGE.lock().clear();
}

fn mapped_chunks() -> impl Iterator<Item = Range<usize>> {
    (ENGINE.start..REACH)
        .step_by(BYTES_IN_CHUNK)
        .filter(|&start| memory_manager::is_mapped_address(address(start)))
        .map(|start| start..start + BYTES_IN_CHUNK)
}

/// The bytes of MMTk's spaces that are in memory, free or not.
pub(crate) fn resident_bytes() -> usize {
    if has_started() {
        mapped_chunks().map(os::resident_bytes).sum()
    } else {
        0
    }
}

/// Gives back each page that no survivor can lie on.
///
/// # Safety
/// The world is stopped, and a collection has done all its work.
pub(crate) unsafe fn discard_free_pages() {
    let (page_bytes, mut large) = (os::page_bytes(), LARGE.lock());
    large.sort_unstable_by_key(|object| object.start);
    let mut large = large.iter().peekable();
    // The end of the last object that may begin on the pages so far.
    let mut used_to = 0;
    for chunk in mapped_chunks() {
        let mut free_from = chunk.start;
        let discard = |free: Range<usize>| {
            if !free.is_empty() {
                // SAFETY: every survivor has its old bit by now, so none is on these pages.
                unsafe { os::discard(free) };
            }
        };
        for page in chunk.clone().step_by(page_bytes) {
            let end = page + page_bytes;
            if old_bits::is_any_set(page..end) {
                used_to = used_to.max(end + MAX_SMALL_BYTES);
            }
            while let Some(object) = large.next_if(|object| object.start < end) {
                used_to = used_to.max(object.end);
            }
            if page < used_to {
                discard(free_from..page);
                free_from = end;
            }
        }
        discard(free_from..chunk.end);
    }
}
