//! Moves a value across a switch in one register: by value if it fits, and by address if not.

use std::mem::ManuallyDrop;
use std::ptr;

const fn fits_in_word<T>() -> bool {
    size_of::<T>() <= size_of::<Word>()
}

/// A register's worth of any type: it may hold padding and pointers, which an integer may not.
pub(crate) type Word = std::mem::MaybeUninit<usize>;

/// Packs `value`, which from now on belongs to whoever [`receive`]s the word.
#[inline(always)]
pub(crate) fn send<T>(value: &mut ManuallyDrop<T>) -> Word {
    let mut word = Word::uninit();
    let destination = word.as_mut_ptr();
    if fits_in_word::<T>() {
        // SAFETY: the word is large enough, and the copy cannot be dropped from there.
        unsafe { destination.cast::<T>().write_unaligned(ptr::read(&**value)) };
    } else {
        // SAFETY: a word is the size of a pointer.
        unsafe { destination.cast::<*mut T>().write(&raw mut **value) };
    }
    word
}

/// Unpacks a value.
///
/// # Safety
///
/// `word` comes from [`send`] of the same type, is received once, and the sender has not run since.
#[inline(always)]
pub(crate) unsafe fn receive<T>(word: Word) -> T {
    let source = word.as_ptr();
    // SAFETY: these read what `send` wrote, and the sender's value is still in place.
    unsafe {
        if fits_in_word::<T>() {
            source.cast::<T>().read_unaligned()
        } else {
            source.cast::<*mut T>().read().read()
        }
    }
}
