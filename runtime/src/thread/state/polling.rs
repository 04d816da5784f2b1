//! The word as a VM's poll word.

use super::*;

impl State {
    /// The bits that raise it.
    pub(crate) const POLL_BITS: u32 = (ALERTED | SLICE_OVER | SUSPENDED) as u32;

    #[inline(always)]
    pub(crate) fn is_poll_word_raised(&self) -> bool {
        Word(self.0.load(Relaxed)).has(Self::POLL_BITS.into())
    }

    /// Asks whichever thread is in the record to poll. A free record forgets it.
    pub(crate) fn alert(&self) {
        self.set(ALERTED);
    }

    /// Clears all that raises the poll word, but for a suspension. Returns the word as it was.
    pub(crate) fn lower_poll_word(&self) -> Word {
        Word(self.0.fetch_and(!(ALERTED | SLICE_OVER), SeqCst))
    }
}
