//! The operands of `tableswitch` and `lookupswitch`.

use super::decode::target;
use crate::reader::Reader;

/// The cases of a switch, borrowed from the code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Switch<'a> {
    bci: u16,
    default: u16,
    /// The first key of a table. A lookup has a key before each offset.
    low: Option<i32>,
    words: &'a [[u8; 4]],
}

impl<'a> Switch<'a> {
    /// Reads what follows the opcode at `bci`, and checks the order of its keys and the range of its
    /// targets.
    pub(super) fn read(
        reader: &mut Reader<'a>,
        code: &[u8],
        bci: usize,
        is_table: bool,
    ) -> Option<Self> {
        let _padding = reader.take(3 - bci % 4).ok()?;
        let default = target(code, bci, reader.i32().ok()?)?;
        let first = reader.i32().ok()?;
        let words = if is_table {
            usize::try_from(reader.i32().ok()?.checked_sub(first)?).ok()? + 1
        } else {
            usize::try_from(first).ok()? * 2
        };
        let switch = Switch {
            bci: bci.try_into().ok()?,
            default,
            low: is_table.then_some(first),
            words: reader.take(words * 4).ok()?.as_chunks().0,
        };
        let ascending = switch.entries().is_sorted_by(|one, next| one.0 < next.0);
        let inside = |(_, offset)| target(code, bci, offset).is_some();
        (ascending && switch.entries().all(inside)).then_some(switch)
    }

    /// Where it jumps if no case matches.
    pub fn default(&self) -> u16 {
        self.default
    }

    /// Each key and its target, by ascending key.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, u16)> + Clone + use<'a> {
        let bci = i32::from(self.bci);
        self.entries()
            .map(move |(key, offset)| (key, (bci + offset) as u16))
    }

    /// Whether it is a `tableswitch`, whose keys are consecutive.
    pub fn is_table(&self) -> bool {
        self.low.is_some()
    }

    fn entries(&self) -> impl ExactSizeIterator<Item = (i32, i32)> + Clone + use<'a> {
        let Switch { low, words, .. } = *self;
        let word = move |index: usize| i32::from_be_bytes(words[index]);
        let count = words.len() / if low.is_some() { 1 } else { 2 };
        (0..count).map(move |case| match low {
            Some(low) => (low + case as i32, word(case)),
            None => (word(2 * case), word(2 * case + 1)),
        })
    }
}
