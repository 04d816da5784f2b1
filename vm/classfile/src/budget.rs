//! A bound on what one class file may cost.
//!
//! A few bytes can name a long string or a large frame again and again, so the work of checking a
//! file may be the square of its size, or worse. Each such step is charged here.

/// The allowance ran out.
pub(crate) struct Exhausted;

/// What is left to spend, in bytes or slots.
pub(crate) struct Budget(pub(crate) usize);

impl Budget {
    #[inline]
    pub(crate) fn spend(&mut self, amount: usize) -> Result<(), Exhausted> {
        self.0 = self.0.checked_sub(amount).ok_or(Exhausted)?;
        Ok(())
    }
}
