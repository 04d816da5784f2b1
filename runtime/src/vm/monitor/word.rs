//! The lock word, and the calls that never park.
//!
//! | Bits 31..8 | 7..2           | 1..0 | Meaning |
//! |------------|----------------|------|---------|
//! | 0          | 0              | `00` | free |
//! | 0          | 0              | `01` | free, and never to be biased |
//! | owner      | entries − 1    | `01` | thin |
//! | index      | index          | `10` | inflated |
//! | locker     | epoch, entries | `11` | biased: see `bias` |
//!
//! Even the owner changes a thin word by compare-and-swap, since a contender may inflate it.

use std::fmt;

use super::bias::Bias;
use super::inflated::{Locked, Monitor};
use super::locker::Profile;
use super::{Contention, Locker, NotOwner, Waiting};
use crate::facade::atomic::AtomicU32;
use crate::facade::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::facade::{MODEL, spin_for};

pub(super) const FREE: u32 = 0;
pub(super) const UNBIASED: u32 = THIN;
pub(super) const THIN: u32 = 0b01;
const INFLATED: u32 = 0b10;
pub(super) const BIASED: u32 = 0b11;
pub(super) const TAG_MASK: u32 = 0b11;
pub(super) const TAG_BITS: u32 = 2;
pub(super) const OWNER_SHIFT: u32 = 8;
pub(super) const ONE_ENTRY: u32 = 1 << TAG_BITS;
const MAX_THIN_ENTRIES: u64 = 1 << (OWNER_SHIFT - TAG_BITS);

pub(super) const MAX_LOCKER: u32 = u32::MAX >> OWNER_SHIFT;
pub(super) const MAX_MONITOR: u32 = u32::MAX >> TAG_BITS;

/// The pauses of a thread that waits for an owner on another core. They are long for the reason that
/// a mutex's are.
const SPINS: &[u32] = if MODEL { &[] } else { &[4, 64, 256, 256] };

/// With this many contenders a newcomer does not spin.
const CROWD: usize = 16;

#[inline(always)]
fn entered_once_by(locker: &Locker) -> u32 {
    locker.id() << OWNER_SHIFT | THIN
}

fn naming(monitor: Monitor) -> u32 {
    monitor.index << TAG_BITS | INFLATED
}

/// A word that is free, or thin.
#[derive(Clone, Copy)]
pub(super) struct Thin(u32);

impl Thin {
    pub(super) fn held(owner: u32, entries: u32) -> u32 {
        owner << OWNER_SHIFT | (entries - 1) << TAG_BITS | THIN
    }

    fn owner(self) -> Option<u32> {
        (self.0 > UNBIASED).then_some(self.0 >> OWNER_SHIFT)
    }

    fn entries(self) -> u64 {
        let again = u64::from(self.0 >> TAG_BITS) % MAX_THIN_ENTRIES;
        self.owner().map_or(0, |_| again + 1)
    }
}

enum Shape {
    Thin(Thin),
    Biased(Bias),
    /// The word stays as it is until this is dropped.
    Inflated(Locked),
}

impl Shape {
    fn owner(&self) -> Option<u32> {
        match self {
            Self::Thin(thin) => thin.owner(),
            Self::Biased(bias) => bias.holder(),
            Self::Inflated(monitor) => monitor.owner(),
        }
    }
}

/// A re-entrant monitor, in four bytes of an object's header. Zero is unlocked.
///
/// The word may be moved by a plain copy whenever none of its own methods is running, even while
/// threads own it, contend for it or wait on it. None of them parks, yields or unmounts. Those that
/// would have to return the other half of the call, which does not refer to the word.
///
/// A newcomer may overtake the threads that are queued, but not for long. A queued thread that cannot
/// run when its turn comes, being suspended or behind a stuck carrier, is passed over after 5 to 10 ms.
///
/// ```
/// use pirn::vm::{LockWord, Locker, Wakeup};
/// # use std::time::Duration;
///
/// let (word, me) = (LockWord::default(), Locker::new());
/// if let Err(contention) = word.enter(&me) {
///     contention.wait(&me);
/// }
/// let waiting = word.begin_wait(&me)?;
/// let moved = word;
/// let (wakeup, contention) = waiting.wait(&me, Some(Duration::from_millis(1)));
/// contention.wait(&me);
/// assert_eq!(wakeup, Wakeup::TimedOut);
/// moved.exit(&me)?;
/// # Ok::<(), pirn::vm::NotOwner>(())
/// ```
#[derive(Default)]
#[repr(transparent)]
pub struct LockWord(pub(super) AtomicU32);

impl LockWord {
    /// An unlocked word.
    #[cfg(not(loom))]
    pub const fn new() -> Self {
        Self(AtomicU32::new(FREE))
    }

    /// An unlocked word. Loom's cannot be made in a constant.
    #[cfg(loom)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the monitor, or enters it once more. It may spin for some microseconds.
    ///
    /// # Errors
    ///
    /// If it has queued the caller instead, which must then [wait](Contention::wait).
    #[inline]
    pub fn enter(&self, me: &Locker) -> Result<(), Contention> {
        me.introduce();
        if self.0.load(Relaxed) == FREE && self.replace(FREE, entered_once_by(me)) {
            return Ok(());
        }
        self.enter_slowly(me)
    }

    /// Undoes one [`enter`](Self::enter).
    ///
    /// # Errors
    ///
    /// If the caller does not own the monitor.
    #[inline]
    pub fn exit(&self, me: &Locker) -> Result<(), NotOwner> {
        self.exit_to(FREE, me)
    }

    /// Whether `me` owns the monitor.
    pub fn is_held_by(&self, me: &Locker) -> bool {
        self.owner() == Some(me.id())
    }

    /// The [id](Locker::id) of the owner.
    pub fn owner(&self) -> Option<u32> {
        self.shape().owner()
    }

    /// How many exits the owner has to make, or zero if there is no owner.
    pub fn entry_count(&self) -> u64 {
        match self.shape() {
            Shape::Thin(thin) => thin.entries(),
            Shape::Biased(bias) => bias.entries().into(),
            Shape::Inflated(monitor) => monitor.entries(),
        }
    }

    /// Makes a contender of the thread that has waited longest, if any. An exit wakes it in its turn.
    ///
    /// # Errors
    ///
    /// If the caller does not own the monitor.
    pub fn notify(&self, me: &Locker) -> Result<(), NotOwner> {
        self.notify_up_to(1, me)
    }

    /// As [`notify`](Self::notify), for every waiting thread.
    ///
    /// # Errors
    ///
    /// If the caller does not own the monitor.
    pub fn notify_all(&self, me: &Locker) -> Result<(), NotOwner> {
        self.notify_up_to(usize::MAX, me)
    }

    /// Joins the wait set and releases the monitor, however often it was entered. The caller must
    /// then [wait](Waiting::wait).
    ///
    /// # Errors
    ///
    /// If the caller does not own the monitor.
    pub fn begin_wait(&self, me: &Locker) -> Result<Waiting, NotOwner> {
        loop {
            if let Some(monitor) = self.inflated(self.shape_if_held_by(me)?) {
                return Ok(Waiting::begin(monitor, me));
            }
        }
    }

    /// The [ids](Locker::id) of the lockers that wait to own the monitor, notified ones included.
    pub fn contenders(&self) -> Vec<u32> {
        match self.shape() {
            Shape::Thin(_) | Shape::Biased(_) => Vec::new(),
            Shape::Inflated(monitor) => monitor.contenders().collect(),
        }
    }

    /// The [ids](Locker::id) of the lockers that wait to be notified, oldest first.
    pub fn waiters(&self) -> Vec<u32> {
        match self.shape() {
            Shape::Thin(_) | Shape::Biased(_) => Vec::new(),
            Shape::Inflated(monitor) => monitor.waiters().collect(),
        }
    }

    /// Whether nobody owns the monitor, waits on it or has its bias. Whoever enters it next does so
    /// with an atomic step.
    #[inline]
    pub fn is_unused(&self) -> bool {
        matches!(self.0.load(Acquire), FREE | UNBIASED)
    }

    /// Whether the monitor has an entry in the table, as it does from when a thread first has to wait
    /// until the last one exits. A word that is discarded meanwhile leaks the entry.
    pub fn is_inflated(&self) -> bool {
        matches!(self.shape(), Shape::Inflated(_))
    }
}

impl LockWord {
    /// An entry acquires and an exit releases. An inflation publishes its place in the table.
    #[inline(always)]
    pub(super) fn replace(&self, old: u32, new: u32) -> bool {
        self.0.compare_exchange(old, new, AcqRel, Relaxed).is_ok()
    }

    /// The word is neither free nor biased, and so will not become biased.
    #[inline(always)]
    pub(super) fn enter_unbiased(&self, me: &Locker) -> Result<(), Contention> {
        me.introduce();
        self.enter_slowly(me)
    }

    /// The last exit leaves `free` in the word.
    #[inline(always)]
    pub(super) fn exit_to(&self, free: u32, me: &Locker) -> Result<(), NotOwner> {
        let once = entered_once_by(me);
        if self.0.load(Relaxed) == once && self.replace(once, free) {
            return Ok(());
        }
        self.exit_slowly(free, me)
    }

    #[inline(always)]
    fn shape(&self) -> Shape {
        loop {
            let word = self.0.load(Acquire);
            if word & INFLATED == 0 {
                return Shape::Thin(Thin(word));
            }
            if let Some(bias) = Bias::of(word) {
                return Shape::Biased(bias);
            }
            let monitor = Monitor::at(word >> TAG_BITS).lock();
            if self.0.load(Relaxed) == word {
                return Shape::Inflated(monitor);
            }
        }
    }

    #[inline(always)]
    fn shape_if_held_by(&self, me: &Locker) -> Result<Shape, NotOwner> {
        let shape = self.shape();
        if shape.owner() == Some(me.id()) {
            Ok(shape)
        } else {
            Err(NotOwner)
        }
    }

    /// `None` if the word has changed since it had this shape.
    #[inline(always)]
    fn inflated(&self, shape: Shape) -> Option<Locked> {
        match shape {
            Shape::Thin(thin) => self.inflate(thin),
            Shape::Biased(_) => refuse_biased(),
            Shape::Inflated(monitor) => Some(monitor),
        }
    }

    fn inflate(&self, thin: Thin) -> Option<Locked> {
        let owner = thin.owner()?;
        let mut locked = Monitor::vacant();
        if self.replace(thin.0, naming(locked.monitor())) {
            locked.take(owner, thin.entries());
            return Some(locked);
        }
        locked.vacate();
        None
    }

    #[inline(never)]
    fn enter_slowly(&self, me: &Locker) -> Result<(), Contention> {
        let mut spins = SPINS.iter();
        loop {
            let mut shape = self.shape();
            let owner = shape.owner();
            let is_mine = owner == Some(me.id());
            let is_crowded = match &mut shape {
                Shape::Thin(thin) => {
                    let entered = match owner {
                        None => Some(entered_once_by(me)),
                        Some(_) if is_mine && thin.entries() < MAX_THIN_ENTRIES => {
                            Some(thin.0 + ONE_ENTRY)
                        }
                        Some(_) => None,
                    };
                    match entered {
                        Some(entered) if self.replace(thin.0, entered) => return Ok(()),
                        Some(_) => continue,
                        None => false,
                    }
                }
                Shape::Biased(_) => refuse_biased(),
                Shape::Inflated(monitor) => {
                    if monitor.try_enter(me.id()) {
                        return Ok(());
                    }
                    monitor.queue_length() >= CROWD
                }
            };
            if let Some(&pauses) = spins.next()
                && !(is_mine || is_crowded)
                && owner.is_some_and(is_running)
            {
                drop(shape);
                spin_for(pauses);
            } else if let Some(mut monitor) = self.inflated(shape) {
                // The count may only have outgrown the word.
                return match monitor.try_enter(me.id()) {
                    true => Ok(()),
                    false => Err(Contention::begin(monitor, me, 1)),
                };
            }
        }
    }

    #[inline(never)]
    fn exit_slowly(&self, free: u32, me: &Locker) -> Result<(), NotOwner> {
        loop {
            match self.shape_if_held_by(me)? {
                Shape::Thin(thin) => {
                    let exited = match thin.entries() {
                        1 => free,
                        _ => thin.0 - ONE_ENTRY,
                    };
                    if self.replace(thin.0, exited) {
                        return Ok(());
                    }
                }
                Shape::Biased(_) => refuse_biased(),
                Shape::Inflated(mut monitor) => {
                    monitor.exit();
                    if monitor.is_unused() {
                        self.0.store(free, Release); // Partner: `replace`.
                        monitor.vacate();
                    } else {
                        monitor.unlock_and_wake();
                    }
                    return Ok(());
                }
            }
        }
    }

    fn notify_up_to(&self, most: usize, me: &Locker) -> Result<(), NotOwner> {
        if let Shape::Inflated(mut monitor) = self.shape_if_held_by(me)? {
            monitor.notify(most);
        }
        Ok(())
    }
}

#[cold]
fn refuse_biased() -> ! {
    panic!("a biased lock word needs `enter_biased`, `exit_biased` and `begin_wait_biased`")
}

fn is_running(locker: u32) -> bool {
    Profile::of(locker).thread().is_some_and(|thread| {
        let word = thread.state.load();
        word.carrier().is_some() && word.wait().is_none()
    })
}

impl fmt::Debug for LockWord {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "LockWord({:#x})", self.0.load(Relaxed))
    }
}
