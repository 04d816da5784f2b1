//! The mount-transition tracker: one atomic word for each thread, changed only by the named
//! transitions below.
//!
//! # Phases
//!
//! ```text
//!              mount                 enter             leave               unmount
//!   Ready ───────────▶ Mounting ───────────▶ Running ───────▶ Unmounting ───────────▶ Ready
//!    ▲ │                                                          │                   Waiting
//!    │ ▼ mount, while borrowed or suspended                       └─ finish ────────▶ Finished
//!   Deferred                                       Waiting ── wake ──▶ Ready
//! ```
//!
//! `Mounting` and `Unmounting` are where observers hear of the transition. When none listens,
//! `mount` goes straight to `Running`, and `unmount` or `finish` straight from it, so a switch
//! costs two atomic steps.
//!
//! # Who owns the stack
//!
//! | Phase         | `BORROWED` clear | `BORROWED` set                                      |
//! |---------------|------------------|-----------------------------------------------------|
//! | `Running`     | the carrier      | the carrier; it passes to the borrower on unmount   |
//! | any other     | nobody           | the borrower: an inspector, or an evicting carrier  |
//!
//! No transition enters `Running` while the thread is borrowed or suspended. The carrier does not
//! wait: it leaves the thread `Deferred` and goes on, and whoever lifts the last obstacle queues it
//! again. So a walker never meets a stack that is changing, and stops no thread but this one. A
//! lock around each mount would say the same, but would make a carrier wait for an inspector.
//!
//! # Waking
//!
//! A wake that finds the thread waiting makes it ready. One that does not leaves a token, which the
//! next wait takes. Deciding to wait and giving up the stack are one step (`unmount`), so a wake can
//! neither be lost between them nor mount the thread while it is still on its old carrier.
//!
//! Any transition may take over a stack, a result or a message, or hand one on, so each must both
//! acquire and release. `SeqCst` does that at the same price, and spares the models stale reads.

use crate::facade::atomic::AtomicU64;
use crate::facade::atomic::Ordering::{Relaxed, Release, SeqCst};

const PHASE: u64 = 0b111;
/// What the thread waits for, as in [`Wait`]. If it is not `Waiting`, it blocks its OS thread.
const WAIT_SHIFT: u32 = 3;
const WAIT: u64 = 0xf << WAIT_SHIFT;
/// The token of `unpark`.
const PERMIT: u64 = 1 << 7;
/// The token of the runtime's own wakes, which must not disturb the user's.
const SIGNAL: u64 = 1 << 8;
/// It has been mounted.
const STARTED: u64 = 1 << 9;
/// It may run only on the carrier that the word names.
const BOUND: u64 = 1 << 10;
/// It has been unmounted for something other than a join, and so counts as long-lived.
const SETTLED: u64 = 1 << 11;
const BORROWED: u64 = 1 << 12;
const SUSPENDED: u64 = 1 << 13;
/// Other threads wait for the run stack that it occupies.
const WANTED: u64 = 1 << 14;
/// The record names a thread to wake at the end.
const JOINER: u64 = 1 << 15;
/// The `JoinHandle` is gone.
const DETACHED: u64 = 1 << 16;
/// The record holds a result that needs dropping.
const RESULT: u64 = 1 << 17;
/// Its body has ended, but it was suspended before it could finish.
const ENDED: u64 = 1 << 18;
/// Its runtime shut down without it.
const ABANDONED: u64 = 1 << 19;
/// The carrier that mounted it last.
const CARRIER_SHIFT: u32 = 20;
const CARRIER: u64 = (MAX_CARRIERS as u64 - 1) << CARRIER_SHIFT;
/// The rest counts references. An unfinished thread holds one itself.
const REFERENCE: u64 = 1 << 32;

pub(crate) const MAX_CARRIERS: usize = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The record holds no thread.
    Free,
    /// In a queue.
    Ready,
    Mounting,
    Running,
    Unmounting,
    Waiting,
    /// Able to run, but in no queue until it is released or resumed.
    Deferred,
    Finished,
}

/// The call in which a thread waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitReason {
    /// [`park`](crate::park) or [`park_timeout`](crate::park_timeout).
    Park = 1,
    /// [`sleep`](crate::sleep).
    Sleep,
    /// [`JoinHandle::join`](crate::JoinHandle::join).
    Join,
}

/// A [`WaitReason`], and whether the wait has a deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wait(u8);

impl Wait {
    pub(crate) const fn new(reason: WaitReason, timed: bool) -> Self {
        Self((reason as u8) << 1 | timed as u8)
    }

    pub(crate) fn reason(self) -> WaitReason {
        use WaitReason::{Join, Park, Sleep};
        [Park, Sleep, Join][usize::from(self.0 >> 1) - 1]
    }

    pub(crate) fn is_timed(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline(always)]
    fn is(self, reason: WaitReason) -> bool {
        self.0 >> 1 == reason as u8
    }

    /// The tokens that end this wait.
    #[inline(always)]
    fn tokens(self) -> u64 {
        if self.is(WaitReason::Park) {
            PERMIT | SIGNAL
        } else {
            SIGNAL
        }
    }
}

#[derive(Clone, Copy)]
#[repr(u64)]
pub(crate) enum Token {
    Permit = PERMIT,
    Signal = SIGNAL,
}

/// The word at one instant.
#[derive(Clone, Copy)]
pub(crate) struct Word(u64);

impl Word {
    #[inline(always)]
    pub(crate) fn phase(self) -> Phase {
        use Phase::{Deferred, Finished, Free, Mounting, Ready, Running, Unmounting, Waiting};
        match self.0 & PHASE {
            0 => Free,
            1 => Ready,
            2 => Mounting,
            3 => Running,
            4 => Unmounting,
            5 => Waiting,
            6 => Deferred,
            _ => Finished,
        }
    }

    #[inline(always)]
    pub(crate) fn wait(self) -> Option<Wait> {
        self.has(WAIT)
            .then_some(Wait(((self.0 & WAIT) >> WAIT_SHIFT) as u8))
    }

    /// The only carrier that may run the thread, if there is one.
    #[inline(always)]
    pub(crate) fn home(self) -> Option<usize> {
        self.has(BOUND).then_some(self.last_carrier())
    }

    /// The carrier that has the thread, transitions included.
    pub(crate) fn carrier(self) -> Option<usize> {
        matches!(
            self.phase(),
            Phase::Mounting | Phase::Running | Phase::Unmounting
        )
        .then_some(self.last_carrier())
    }

    #[inline(always)]
    pub(crate) fn is_started(self) -> bool {
        self.has(STARTED)
    }

    #[inline(always)]
    pub(crate) fn is_settled(self) -> bool {
        self.has(SETTLED)
    }

    #[inline(always)]
    pub(crate) fn is_suspended(self) -> bool {
        self.has(SUSPENDED)
    }

    pub(crate) fn is_abandoned(self) -> bool {
        self.has(ABANDONED)
    }

    #[inline(always)]
    pub(crate) fn is_finished(self) -> bool {
        self.phase() == Phase::Finished
    }

    #[inline(always)]
    fn last_carrier(self) -> usize {
        ((self.0 & CARRIER) >> CARRIER_SHIFT) as usize
    }

    #[inline(always)]
    fn references(self) -> u64 {
        self.0 / REFERENCE
    }

    #[inline(always)]
    fn has(self, bits: u64) -> bool {
        self.0 & bits != 0
    }

    #[inline(always)]
    fn with(self, bits: u64) -> Self {
        Self(self.0 | bits)
    }

    #[inline(always)]
    fn without(self, bits: u64) -> Self {
        Self(self.0 & !bits)
    }

    #[inline(always)]
    fn in_phase(self, phase: Phase) -> Self {
        self.without(PHASE).with(phase as u64)
    }

    #[inline(always)]
    fn waiting_for(self, wait: Wait) -> Self {
        self.with(u64::from(wait.0) << WAIT_SHIFT)
    }

    #[inline(always)]
    fn may_run(self) -> bool {
        !self.has(BORROWED | SUSPENDED)
    }
}

/// Set when a stack is given up while others wait for it: the giver must wake them.
#[must_use]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    No,
    WakeWaiters,
}

impl Wanted {
    #[inline(always)]
    fn of(word: Word) -> Self {
        if word.has(WANTED) {
            Self::WakeWaiters
        } else {
            Self::No
        }
    }
}

#[must_use]
pub(crate) enum Mount {
    Mounted,
    /// Whoever lifts the obstacle queues the thread.
    Deferred,
}

#[must_use]
pub(crate) enum Unmount {
    Requeue,
    Waits,
}

#[must_use]
pub(crate) enum Wake {
    Nothing,
    Schedule { home: Option<usize> },
    UnblockOsThread,
}

#[must_use]
pub(crate) enum Finish<Joiner> {
    /// The thread has let go of its own reference.
    Done { joiner: Option<Joiner>, free: bool },
    /// Whoever resumes the thread finishes it.
    Deferred,
}

#[must_use]
pub(crate) enum Borrow {
    /// The word as it was.
    Granted(Word),
    Busy,
    Finished,
}

/// What the end of a borrow leaves to do.
#[must_use]
pub(crate) enum Return {
    Nothing,
    Schedule { home: Option<usize> },
    Finish,
}

#[derive(Default)]
pub(crate) struct State(AtomicU64);

impl State {
    /// Puts a thread in a free record, with one reference besides its own.
    #[inline]
    pub(crate) fn publish(&self, phase: Phase, carrier: usize) {
        let word = Word(2 * REFERENCE)
            .in_phase(phase)
            .with((carrier as u64) << CARRIER_SHIFT);
        // Partner: `try_acquire`, which then reads the rest of the record.
        self.0.store(word.0, Release);
    }

    /// Empties a record that has no references left.
    #[inline]
    pub(crate) fn clear(&self) {
        self.0.store(Phase::Free as u64, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn load(&self) -> Word {
        Word(self.0.load(SeqCst))
    }

    /// Applies `step` atomically. It returns the new word, or `None` to change nothing.
    #[inline(always)]
    fn transition<T>(&self, step: impl FnMut(Word) -> (Option<Word>, T)) -> T {
        self.transition_from(self.load(), step)
    }

    #[inline(always)]
    fn transition_from<T>(
        &self,
        mut old: Word,
        mut step: impl FnMut(Word) -> (Option<Word>, T),
    ) -> T {
        loop {
            let (new, outcome) = step(old);
            let Some(new) = new else { return outcome };
            match self.0.compare_exchange_weak(old.0, new.0, SeqCst, SeqCst) {
                Ok(_) => return outcome,
                Err(actual) => old = Word(actual),
            }
        }
    }

    /// Sets `bits`, and returns the word as it was.
    #[inline]
    fn set(&self, bits: u64) -> Word {
        Word(self.0.fetch_or(bits, SeqCst))
    }
}

/// The transitions of the carrier that has taken the thread from a queue.
impl State {
    /// `Ready` to `phase`, which is `Mounting` or `Running`. `seen` is a recent word.
    #[inline(always)]
    pub(crate) fn mount(&self, seen: Word, carrier: usize, phase: Phase) -> Mount {
        self.transition_from(seen, |word| {
            debug_assert_eq!(word.phase(), Phase::Ready);
            if !word.may_run() {
                return (Some(word.in_phase(Phase::Deferred)), Mount::Deferred);
            }
            let word = word
                .without(CARRIER)
                .with(STARTED | (carrier as u64) << CARRIER_SHIFT);
            (Some(word.in_phase(phase)), Mount::Mounted)
        })
    }

    /// `Mounting` to `Running`. If that is refused, the carrier unmounts the thread again.
    #[must_use]
    pub(crate) fn enter(&self) -> bool {
        self.transition(|word| {
            let allowed = word.may_run();
            (allowed.then(|| word.in_phase(Phase::Running)), allowed)
        })
    }

    /// To `Unmounting`, which gives up the stack but keeps the thread.
    pub(crate) fn leave(&self) -> Wanted {
        self.transition(|word| {
            (
                Some(word.without(WANTED).in_phase(Phase::Unmounting)),
                Wanted::of(word),
            )
        })
    }

    /// To `Waiting`, or to `Ready` if there is no `wait` or a token ends it at once.
    #[inline(always)]
    pub(crate) fn unmount(&self, wait: Option<Wait>, bind: bool) -> (Unmount, Wanted) {
        self.transition(|old| {
            let word = old
                .without(WANTED | BOUND)
                .with(if bind { BOUND } else { 0 });
            let (word, next) = match wait {
                None => (word.in_phase(Phase::Ready), Unmount::Requeue),
                Some(wait) if word.has(wait.tokens()) => (
                    word.without(wait.tokens()).in_phase(Phase::Ready),
                    Unmount::Requeue,
                ),
                Some(wait) => (
                    word.waiting_for(wait).in_phase(Phase::Waiting),
                    Unmount::Waits,
                ),
            };
            let word = word.with(if settles(wait) { SETTLED } else { 0 });
            (Some(word), (next, Wanted::of(old)))
        })
    }

    /// To `Finished`, unless the thread is suspended. `read_joiner` is called while the record is
    /// sure to be there.
    #[inline]
    pub(crate) fn finish<Joiner>(&self, read_joiner: impl Fn() -> Joiner) -> Finish<Joiner> {
        self.transition(|word| {
            if word.is_suspended() {
                return (
                    Some(word.with(ENDED).in_phase(Phase::Deferred)),
                    Finish::Deferred,
                );
            }
            let joiner = word.has(JOINER).then(&read_joiner);
            let finished = Word(word.0 - REFERENCE)
                .without(JOINER)
                .in_phase(Phase::Finished);
            (
                Some(finished),
                Finish::Done {
                    joiner,
                    free: finished.references() == 0,
                },
            )
        })
    }
}

/// Whether an unmount shows a thread to be long-lived. A joiner's work is done by its children.
#[inline(always)]
pub(crate) fn settles(wait: Option<Wait>) -> bool {
    !wait.is_some_and(|wait| wait.is(WaitReason::Join))
}

/// Waiting and waking.
impl State {
    #[inline]
    pub(crate) fn wake(&self, token: Token) -> Wake {
        self.transition(|word| match word.wait() {
            Some(wait) if wait.tokens() & token as u64 != 0 => {
                if word.phase() == Phase::Waiting {
                    let ready = word.without(WAIT).in_phase(Phase::Ready);
                    (Some(ready), Wake::Schedule { home: word.home() })
                } else {
                    (Some(word.without(WAIT)), Wake::UnblockOsThread)
                }
            }
            // Written even if the token is there, so that its taker sees this waker's writes too.
            _ => (Some(word.with(token as u64)), Wake::Nothing),
        })
    }

    /// Takes the token that would end `wait`, if there is one.
    #[inline(always)]
    #[must_use]
    pub(crate) fn take_token(&self, wait: Wait) -> bool {
        self.transition(|word| {
            let found = word.has(wait.tokens());
            (found.then(|| word.without(wait.tokens())), found)
        })
    }

    /// Starts a wait that blocks the OS thread, or takes a token and returns `false`.
    #[must_use]
    pub(crate) fn block(&self, wait: Wait) -> bool {
        self.transition(|word| match word.has(wait.tokens()) {
            true => (Some(word.without(wait.tokens())), false),
            false => (Some(word.waiting_for(wait)), true),
        })
    }

    /// Ends a blocking wait at its deadline.
    pub(crate) fn unblock(&self) {
        self.0.fetch_and(!WAIT, SeqCst);
    }
}

/// Borrowing the stack, and suspension.
impl State {
    /// Keeps the thread from entering `Running` until [`give_back`](Self::give_back). With
    /// `suspend`, it is suspended in the same step.
    #[inline]
    pub(crate) fn borrow(&self, suspend: bool) -> Borrow {
        let bits = if suspend {
            BORROWED | SUSPENDED
        } else {
            BORROWED
        };
        self.transition(|word| match word.phase() {
            Phase::Finished => (None, Borrow::Finished),
            _ if word.has(BORROWED) => (None, Borrow::Busy),
            _ => (Some(word.with(bits)), Borrow::Granted(word)),
        })
    }

    /// Borrows the stack only if nobody owns it.
    #[inline]
    #[must_use]
    pub(crate) fn borrow_to_evict(&self) -> bool {
        self.transition(|word| {
            let unowned = word.phase() != Phase::Running && !word.has(BORROWED);
            (unowned.then(|| word.with(BORROWED)), unowned)
        })
    }

    /// Asks the stack's owner to wake the waiters when it lets go. `false` if it has no owner.
    #[must_use]
    pub(crate) fn want(&self) -> bool {
        self.transition(|word| {
            let owned = word.phase() == Phase::Running || word.has(BORROWED);
            (owned.then(|| word.with(WANTED)), owned)
        })
    }

    /// Ends a borrow. With `resume`, it ends the suspension too.
    #[inline]
    pub(crate) fn give_back(&self, resume: bool) -> (Return, Wanted) {
        self.transition(|old| {
            let word = old.without(BORROWED | WANTED | if resume { SUSPENDED } else { 0 });
            let (word, next) = match word.phase() {
                Phase::Deferred if !word.may_run() => (word, Return::Nothing),
                Phase::Deferred if word.has(ENDED) => (word.in_phase(Phase::Ready), Return::Finish),
                Phase::Deferred => (
                    word.in_phase(Phase::Ready),
                    Return::Schedule { home: word.home() },
                ),
                _ => (word, Return::Nothing),
            };
            (Some(word), (next, Wanted::of(old)))
        })
    }

    /// Reads the latest word, and releases the caller's writes to whoever changes it next.
    pub(crate) fn is_suspended_now(&self) -> bool {
        self.set(0).is_suspended()
    }

    /// Suspends a thread that has never run, and so has no view to freeze.
    pub(crate) fn suspend_unstarted(&self) {
        self.set(SUSPENDED);
    }
}

/// Joining, results and references.
impl State {
    /// Announces the joiner that the record names. `false` if there is nothing left to wait for.
    #[inline]
    #[must_use]
    pub(crate) fn add_joiner(&self) -> bool {
        self.transition(|word| {
            let pending = !word.is_finished() && !word.is_abandoned();
            (pending.then(|| word.with(JOINER)), pending)
        })
    }

    /// Marks a thread as left behind. Returns whether the caller now has its joiner to wake.
    #[must_use]
    pub(crate) fn abandon(&self) -> bool {
        self.transition(|word| (Some(word.with(ABANDONED).without(JOINER)), word.has(JOINER)))
    }

    /// Announces a result. Returns whether nobody else will drop it.
    #[inline]
    #[must_use]
    pub(crate) fn offer_result(&self) -> bool {
        self.set(RESULT).has(DETACHED)
    }

    /// Gives up the right to join. Returns whether there is a result for the caller to drop.
    #[inline]
    #[must_use]
    pub(crate) fn detach(&self) -> bool {
        self.set(DETACHED).has(RESULT)
    }

    /// Adds a reference to one that the caller has.
    #[inline]
    pub(crate) fn acquire(&self) {
        if self.0.fetch_add(REFERENCE, Relaxed) > u64::MAX / 2 {
            std::process::abort();
        }
    }

    /// Takes a reference to whichever unfinished thread is in the record.
    #[must_use]
    pub(crate) fn try_acquire(&self) -> bool {
        self.transition(|word| {
            let live = !matches!(word.phase(), Phase::Free | Phase::Finished);
            (live.then(|| Word(word.0 + REFERENCE)), live)
        })
    }

    /// Drops a reference. Returns whether it was the last.
    #[inline]
    #[must_use]
    pub(crate) fn release(&self) -> bool {
        // A lone reference is to a finished thread, so nobody can take another.
        self.load().references() == 1 || Word(self.0.fetch_sub(REFERENCE, SeqCst)).references() == 1
    }
}
