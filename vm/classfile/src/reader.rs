//! Big-endian reading that never runs past the end.

use std::array;

/// The input ended too soon.
pub(crate) struct Truncated;

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8], Truncated> {
        self.0.split_off(..length).ok_or(Truncated)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], Truncated> {
        let (first, rest) = self.0.split_first_chunk().ok_or(Truncated)?;
        self.0 = rest;
        Ok(*first)
    }

    #[inline]
    pub(crate) fn u8(&mut self) -> Result<u8, Truncated> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub(crate) fn u16(&mut self) -> Result<u16, Truncated> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> Result<u32, Truncated> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub(crate) fn i32(&mut self) -> Result<i32, Truncated> {
        self.array().map(i32::from_be_bytes)
    }

    /// A 16-bit count, then that many rows of `width` bytes.
    #[inline]
    pub(crate) fn counted(&mut self, width: usize) -> Result<&'a [u8], Truncated> {
        let count = self.u16()?;
        self.take(usize::from(count) * width)
    }

    /// A 32-bit length, then that many bytes.
    #[inline]
    pub(crate) fn sized(&mut self) -> Result<&'a [u8], Truncated> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    /// A 16-bit count, then that many of what `item` reads.
    pub(crate) fn list<T, E: From<Truncated>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        let count = usize::from(self.u16()?);
        let mut items = Vec::with_capacity(count.min(self.0.len()));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// Splits `bytes` into rows of `N` 16-bit numbers.
pub(crate) fn rows<const N: usize>(bytes: &[u8]) -> impl Iterator<Item = [u16; N]> + Clone {
    bytes.chunks_exact(2 * N).map(|row| {
        array::from_fn(|column| u16::from_be_bytes([row[2 * column], row[2 * column + 1]]))
    })
}

/// The rows of an attribute that consists of a count and a table.
pub(crate) fn table<const N: usize>(body: &[u8]) -> impl Iterator<Item = [u16; N]> + Clone {
    rows(body.get(2..).unwrap_or_default())
}

/// The entries of an attribute that consists of a count and pool indices.
pub(crate) fn indices(body: &[u8]) -> Vec<u16> {
    table::<1>(body).flatten().collect()
}
