//! One run: who may go next, and when it is over.
//!
//! Each thread that is ready has stopped just *before* a step, so a schedule is an order of steps.
//! A thread that has just been spawned, or whose join has ended, has no step ahead of it yet. It is
//! run up to its next one at once: no other thread can tell, so that is no choice, and an exhaustive
//! search meets each interleaving once.

mod telling;
mod turns;

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::mem;

use rustc_hash::FxHasher;

use super::Cause;
use super::chooser::Chooser;
use super::clock::Clock;
use super::host::{Host, Place};
use super::script::{Fault, Moment, Outcome, Plan, Script, Trace};
use super::story::Story;
use crate::scheduler::{Carrier, Runnable};
use crate::thread::state::Wait;
use crate::{Thread, ThreadId};

/// A thread that has been passed over for so many steps goes next, so that one which spins cannot
/// starve it.
pub(super) const FAIR_STEPS: u64 = 2_000;

/// After a panic the other threads get so many steps to end in. Those that do not are leaked.
const STEPS_TO_END: u64 = 10_000;

/// What a thread is about to do.
#[derive(Clone, Copy, Hash)]
pub(super) struct Step {
    pub(super) text: &'static str,
    /// A VM's number for the place.
    pub(super) mark: u32,
}

impl Step {
    pub(super) const fn new(text: &'static str) -> Self {
        Self { text, mark: 0 }
    }
}

/// A thread of the run. Its number is its place among them, in the order of their spawns.
struct Actor {
    /// These rise with the numbers, since one carrier gives them all.
    id: ThreadId,
    /// `None` once it has ended.
    thread: Option<Thread>,
    turn: Option<Runnable>,
    step: Step,
    stop: Stop,
    /// What it waits for, or did until it became ready.
    wait: Option<Wait>,
    ready_since: u64,
    moments: u64,
    /// The clock's `idle_count` when it ended, until somebody has seen that it did.
    unseen_end: Option<u64>,
    /// It is a VM's own, from before the run.
    is_background: bool,
    /// Only in a run that is told.
    place: Option<Box<Place>>,
}

/// How a thread has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    BeforeAStep,
    Yielded,
    WaitsOrEnded,
}

/// What a VM begins anew once it has started up.
struct Run {
    chooser: Chooser,
    clock: Clock,
    steps: u64,
    max_steps: u64,
    hasher: FxHasher,
    /// The last step at which a choice was forced.
    forced_at: Option<u64>,
    story: Option<Box<Story>>,
    /// It is fixed at the first fault.
    outcome: Option<Outcome>,
}

impl Run {
    fn new(script: &Script) -> Self {
        Self {
            chooser: Chooser::new(&script.plan, script.seed),
            clock: Clock::new(script.limits),
            steps: 0,
            max_steps: script.limits.max_steps,
            hasher: FxHasher::default(),
            forced_at: None,
            story: script.is_told.then(|| Box::new(Story::new(script))),
            outcome: None,
        }
    }
}

pub(super) struct Director {
    host: Box<dyn Host>,
    run: Run,
    actors: Vec<Actor>,
    unfinished: usize,
    /// Longest ready first, but behind the current thread if that has stopped before a step.
    ready: VecDeque<u32>,
    /// Those that are to run up to their next step.
    eager: VecDeque<u32>,
    /// The thread that took the last step.
    current: u32,
    stop: Stop,
    /// The thread that is mounted, or was last.
    mounted: u32,
    is_eager: bool,
    /// What `decide` has said while the mounted thread was still running.
    decided: Option<Option<u32>>,
    arrivals: Vec<Runnable>,
}

/// Starting and ending.
impl Director {
    pub(super) fn new(host: Box<dyn Host>, script: &Script) -> Self {
        Self {
            host,
            run: Run::new(script),
            actors: Vec::new(),
            unfinished: 0,
            ready: VecDeque::new(),
            eager: VecDeque::new(),
            current: 0,
            stop: Stop::WaitsOrEnded,
            mounted: 0,
            is_eager: false,
            decided: None,
            arrivals: Vec::new(),
        }
    }

    /// Begins a run with no threads. Those of the last are never run again.
    pub(super) fn begin_afresh(&mut self, carrier: &Carrier, script: &Script) {
        for thread in self.actors.drain(..).filter_map(|actor| actor.thread) {
            carrier.withdraw_timer(thread.record());
        }
        self.ready.clear();
        self.eager.clear();
        (self.unfinished, self.current, self.stop) = (0, 0, Stop::WaitsOrEnded);
        self.run = Run::new(script);
    }

    /// Begins a run from the mounted thread. The others stay, but their timeouts never come.
    pub(super) fn begin_from_here(&mut self, carrier: &Carrier, script: &Script) {
        for (actor, number) in self.actors.iter_mut().zip(0..) {
            (actor.moments, actor.ready_since) = (0, 0);
            actor.is_background = number != self.mounted;
            if let Some(thread) = &actor.thread {
                carrier.withdraw_timer(thread.record());
            }
        }
        (self.current, self.is_eager) = (self.mounted, false);
        self.run = Run::new(script);
    }

    /// Fixes the outcome, unless a fault has done so.
    pub(super) fn conclude(&mut self, fault: Option<Fault>) -> &mut Outcome {
        let run = &mut self.run;
        run.outcome.get_or_insert_with(|| {
            let cause = fault.as_ref().map(|fault| fault.cause);
            cause.hash(&mut run.hasher);
            let steps_left = if cause == Some(Cause::Panic) {
                STEPS_TO_END
            } else {
                0
            };
            run.max_steps = run.steps + steps_left;
            let chooser = mem::replace(&mut run.chooser, Chooser::new(&Plan::USUAL, 0));
            Outcome {
                trace: Some(Trace {
                    steps: run.steps,
                    hash: run.hasher.finish() as u32,
                }),
                was_forced: run.forced_at.is_some(),
                story: run.story.take().map_or_else(String::new, |it| it.tell()),
                fault,
                ..chooser.into_outcome(cause.is_some())
            }
        })
    }
}

/// What the mounted thread asks.
impl Director {
    pub(super) fn choose(&mut self, count: usize) -> usize {
        let moment = self.next_moment(self.mounted);
        let choice = self.run.chooser.one_of(moment, count);
        choice.hash(&mut self.run.hasher);
        choice
    }

    /// Whether the end of `thread` is news, and so recent that it might not have come yet.
    pub(super) fn see_end(&mut self, thread: &Thread) -> bool {
        self.number_of(thread.id()).is_some_and(|number| {
            self.actors[number as usize].unseen_end.take() == Some(self.run.clock.idle_count)
        })
    }

    #[inline]
    fn number_of(&self, id: ThreadId) -> Option<u32> {
        // Ids mostly have no gaps, and then the guess is right.
        let guess = id.as_u64().checked_sub(self.actors.first()?.id.as_u64())? as usize;
        let number = match self.actors.get(guess) {
            Some(actor) if actor.id == id => guess,
            _ => self.actors.binary_search_by_key(&id, |it| it.id).ok()?,
        };
        Some(number as u32)
    }

    fn next_moment(&mut self, thread: u32) -> Moment {
        let moments = &mut self.actors[thread as usize].moments;
        let count = mem::replace(moments, *moments + 1);
        Moment { thread, count }
    }
}
