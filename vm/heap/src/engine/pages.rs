//! Which of MMTk's pages are in memory, and giving back those that hold nothing.
//!
//! MMTk keeps every page that it has touched, and one space cannot use another's. It does not tell
//! which are free, but at the end of a collection the old bits do. It zeroes memory as it hands it
//! out, and keeps its own tables outside the chunks that it calls mapped.

use std::ops::Range;

use mmtk::memory_manager;
use mmtk::util::heap::vm_layout::BYTES_IN_CHUNK;
use parking_lot::Mutex;

use super::blocks::BLOCK_BYTES;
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

pub(super) fn mapped_chunks() -> impl Iterator<Item = Range<usize>> {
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
    for start in mapped_chunks().flat_map(|chunk| chunk.step_by(os::HUGE_PAGE_BYTES)) {
        let huge_page = start..start + os::HUGE_PAGE_BYTES;
        let (mut free_from, mut freed) = (start, 0);
        let mut discard = |free: Range<usize>| {
            if !free.is_empty() {
                freed += free.len();
                // SAFETY: every survivor has its old bit by now, so none is on these pages.
                unsafe { os::discard(free) };
            }
        };
        for page in huge_page.clone().step_by(page_bytes) {
            let end = page + page_bytes;
            if old_bits::is_any_set(page..end) {
                let block_end = end.next_multiple_of(BLOCK_BYTES);
                used_to = used_to.max(block_end.min(end + MAX_SMALL_BYTES));
            }
            while let Some(object) = large.next_if(|object| object.start < end) {
                used_to = used_to.max(object.end);
            }
            if page < used_to {
                discard(free_from..page);
                free_from = end;
            }
        }
        discard(free_from..huge_page.end);
        if freed == 0 || freed == huge_page.len() {
            os::prefer_huge_pages(huge_page);
        } else {
            os::avoid_huge_pages(huge_page);
        }
    }
}
