//! The calls into the operating system.

use std::ffi::c_void;
use std::ops::Range;
use std::{io, ptr};

/// A multiple of every page size of the supported platforms.
pub(crate) const GRANULE: usize = 64 << 10;

/// With pages of 4 KiB.
pub(crate) const HUGE_PAGE_BYTES: usize = 2 << 20;

fn start_of(range: &Range<usize>) -> *mut c_void {
    ptr::with_exposed_provenance_mut(range.start)
}

/// Maps at `start`, or anywhere if that is 0.
fn map(start: usize, bytes: usize, protection: i32) -> io::Result<Range<usize>> {
    let mut flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    if start != 0 {
        flags |= libc::MAP_FIXED_NOREPLACE;
    }
    let wanted = ptr::without_provenance_mut(start);
    // SAFETY: these flags never replace a mapping.
    let mapped = unsafe { libc::mmap(wanted, bytes, protection, flags, -1, 0) };
    if mapped == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    let range = mapped.expose_provenance()..mapped.addr() + bytes;
    if start != 0 && range.start != start {
        // Before Linux 4.17 the address is only a hint.
        // SAFETY: nobody else knows of the mapping.
        unsafe { unmap(range) };
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    Ok(range)
}

/// Maps zeros, which cost memory only once they are written.
pub(crate) fn map_zeros(range: Range<usize>) -> io::Result<()> {
    map(range.start, range.len(), libc::PROT_READ | libc::PROT_WRITE).map(drop)
}

/// Keeps other mappings out of `range`.
pub(crate) fn reserve(range: Range<usize>) -> io::Result<()> {
    map(range.start, range.len(), libc::PROT_NONE).map(drop)
}

/// Checks that so many addresses could be reserved in one piece.
pub(crate) fn probe_addresses(bytes: usize) -> io::Result<()> {
    let range = map(0, bytes, libc::PROT_NONE)?;
    // SAFETY: nobody else knows of the mapping.
    unsafe { unmap(range) };
    Ok(())
}

/// # Safety
/// `range` was mapped by this module, and nothing uses it.
pub(crate) unsafe fn unmap(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start_of(&range), range.len()) };
}

/// Gives the pages back. They read as zeros afterwards.
///
/// # Safety
/// `range` is whole pages of private anonymous memory, and nothing is using it.
pub(crate) unsafe fn discard(range: Range<usize>) {
    // SAFETY: the caller's promise.
    let result = unsafe { libc::madvise(start_of(&range), range.len(), libc::MADV_DONTNEED) };
    assert_eq!(result, 0, "madvise: {}", io::Error::last_os_error());
}

pub(crate) fn page_bytes() -> usize {
    // SAFETY: it takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// How much of `range`, which is whole mapped pages, is in memory.
pub(crate) fn resident_bytes(range: Range<usize>) -> usize {
    let mut pages = vec![0_u8; range.len().div_ceil(page_bytes())];
    // SAFETY: the kernel writes one byte for each page.
    let result = unsafe { libc::mincore(start_of(&range), range.len(), pages.as_mut_ptr()) };
    assert_eq!(result, 0, "mincore: {}", io::Error::last_os_error());
    pages.iter().filter(|&&page| page & 1 != 0).count() * page_bytes()
}

/// Asks for transparent huge pages, and returns whether the kernel knows of them.
pub(crate) fn prefer_huge_pages(range: Range<usize>) -> bool {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(start_of(&range), range.len(), libc::MADV_HUGEPAGE) == 0 }
}

/// Keeps the kernel from filling the gaps in `range` again, as it does in time to make huge pages.
pub(crate) fn avoid_huge_pages(range: Range<usize>) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(start_of(&range), range.len(), libc::MADV_NOHUGEPAGE) };
}

/// The memory of the machine.
pub(crate) fn memory_bytes() -> usize {
    // SAFETY: it takes no pointer.
    page_bytes() * unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize }
}
