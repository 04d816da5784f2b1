//! What a VM's compiler needs to enter and exit a [`LockWord`] in generated code.
//!
//! The code may take these steps, where `key` is its locker's [`key`] and `mark` is the `u32` at
//! [`mark_address`]. In any other case it makes the ordinary call.
//!
//! | For | If the word is | It becomes | By |
//! |---|---|---|---|
//! | `enter` | zero | `key + THIN` | compare-and-swap |
//! | `exit` | `key + THIN` | zero | compare-and-swap |
//! | `enter_biased` | `key + mark` | `ONE_ENTRY` more | a store |
//! | `enter_biased` | zero, and `mark` is not | `key + mark + ONE_ENTRY` | compare-and-swap |
//! | `enter_biased` | `THIN`, or zero as `mark` is | `key + THIN` | compare-and-swap |
//! | `exit_biased`, by the owner | one with both bits of `BIASED` | `ONE_ENTRY` less | a releasing store |
//! | `exit_biased` | `key + THIN` | `THIN` | compare-and-swap |

use super::word::{self, OWNER_SHIFT, Thin};
use super::{BiasClass, LockWord, Locker};

/// The tag of a word that is not biased.
pub const THIN: u32 = word::THIN;
/// The tag of one that is.
pub const BIASED: u32 = word::BIASED;
/// What an entry adds to that.
pub const ONE_ENTRY: u32 = word::ONE_ENTRY;
/// A key that makes no word in the second column, for a thread that has not asked for its own. It
/// must not be written.
pub const NO_KEY: u32 = word::ONE_ENTRY;

/// The calling thread's key. `is_biasing` says which kind of call its words take.
pub fn key(me: &Locker, is_biasing: bool) -> u32 {
    me.introduce();
    if is_biasing {
        me.accept_bias();
    }
    me.id() << OWNER_SHIFT
}

/// Where the class keeps its mark, which changes only at a safepoint.
pub fn mark_address(class: &BiasClass) -> *const u32 {
    (&raw const class.mark).cast()
}

/// Makes `owner` enter a word that nobody has ever entered, on any thread. It is for a lock that a
/// compiler has left out, and must put back before others can see its object.
///
/// # Panics
///
/// If the word has been entered.
pub fn enter_for(word: &LockWord, owner: &Locker) {
    assert!(
        word.replace(word::FREE, Thin::held(owner.id(), 1)),
        "the word has been entered"
    );
}
