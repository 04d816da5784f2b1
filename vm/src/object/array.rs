//! Checked access to arrays. Java threads may race on one, so elements are read and written atomically.

use std::ops::Range;
use std::slice;

use super::racing;
use super::{ELEMENTS_OFFSET, Primitive, bits_of, size_shift};
use crate::prelude::*;

/// Each method panics unless the object is an array with such elements, at such indexes.
pub(crate) trait Array: Object {
    /// The offset of the first element of `range`.
    #[inline]
    #[track_caller]
    fn offset_of(self, kind: Kind, range: Range<usize>) -> usize {
        assert!(
            self.class().element_kind == Some(kind),
            "it is no {} array",
            kind.name()
        );
        assert!(range.start <= range.end && range.end <= self.length());
        ELEMENTS_OFFSET + (range.start << size_shift(kind))
    }

    /// The indexes of `count` elements from `start` on, or an exception if it lacks any.
    fn check_region(self, thread: &JavaThread, start: i32, count: i32) -> Result<Range<usize>> {
        let (end, length) = (i64::from(start) + i64::from(count), self.length());
        let message = if count < 0 {
            format!("Length {count} is negative")
        } else if start < 0 || end > length as i64 {
            format!("Array region {start}..{end} out of bounds for length {length}")
        } else {
            return Ok(start as usize..end as usize);
        };
        Err(thread.throw(Exception::ArrayIndexOutOfBounds, message))
    }

    #[inline]
    fn get<T: Primitive>(self, index: usize) -> T {
        // SAFETY: the offset is checked.
        unsafe { self.read(self.offset_of(T::KIND, index..index + 1)) }
    }

    /// Lends the elements to `action`.
    ///
    /// # Safety
    ///
    /// Meanwhile the array does not move, and no thread stores into it.
    #[inline]
    unsafe fn with_elements<T: Primitive, R>(self, action: impl FnOnce(&[T]) -> R) -> R {
        let first = self.at(self.offset_of(T::KIND, 0..0));
        // SAFETY: the caller's promise.
        action(unsafe { slice::from_raw_parts(first.cast(), self.length()) })
    }

    /// Reads each element of `range` when it is asked for.
    #[inline]
    fn values<T: Primitive>(self, range: Range<usize>) -> impl Iterator<Item = T> {
        let first = self.offset_of(T::KIND, range.clone());
        // SAFETY: the range is checked.
        (0..range.len()).map(move |index| unsafe { self.read(first + index * size_of::<T>()) })
    }

    /// # Safety
    ///
    /// `out` has room for the elements of `range`.
    #[inline]
    unsafe fn copy_out<T: Primitive>(self, range: Range<usize>, out: *mut T) {
        let first = self.at(self.offset_of(T::KIND, range.clone()));
        // SAFETY: the range is checked, and the rest is the caller's promise.
        unsafe { racing::copy(first.cast(), out, range.len()) };
    }

    /// Whether two arrays of bytes are equal.
    #[inline]
    fn has_bytes_of(self, other: impl Object) -> bool {
        let (own, others, length) = (
            self.at(self.offset_of(Kind::Byte, 0..0)),
            other.at(other.offset_of(Kind::Byte, 0..0)),
            self.length(),
        );
        // SAFETY: both have so many bytes.
        length == other.length() && unsafe { racing::are_equal(own, others, length) }
    }

    /// Overwrites the elements from `start` on.
    #[inline]
    fn fill_from<T: Primitive>(self, start: usize, values: &[T]) {
        const { assert!(!matches!(T::KIND, Kind::Reference)) };
        let first = self.at(self.offset_of(T::KIND, start..start + values.len()));
        // SAFETY: the range is checked.
        unsafe { racing::copy(values.as_ptr(), first.cast(), values.len()) };
    }

    #[inline]
    fn element(self, thread: &JavaThread, index: usize) -> Option<Ref> {
        thread.local_from_bits(self.get(index))
    }

    /// The class of `value` is not checked.
    #[inline]
    fn set_element(self, thread: &JavaThread, index: usize, value: Option<impl Object>) {
        let offset = self.offset_of(Kind::Reference, index..index + 1);
        // SAFETY: the offset is checked.
        unsafe { self.write_element(thread, offset, bits_of(value)) };
    }
}

impl<T: Object> Array for T {}
