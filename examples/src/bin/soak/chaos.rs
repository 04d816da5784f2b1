//! Seeded choices, and threads that are cancelled or panic at random.

use std::any::Any;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{panic, process, thread};

use fastrand::Rng;
use pirn::{Builder, JoinHandle};

pub(crate) static CANCELLATIONS: AtomicU64 = AtomicU64::new(0);
pub(crate) static PANICS: AtomicU64 = AtomicU64::new(0);

/// The payload of a panic that is part of the test.
struct Planned;

/// Any other panic is a failed check.
pub(crate) fn exit_on_unplanned_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !info.payload().is::<Planned>() {
            report(info);
            process::exit(1);
        }
    }));
}

/// The result of a thread, unless it panicked as planned.
pub(crate) fn survived<T>(outcome: thread::Result<T>) -> Option<T> {
    let check = |payload: Box<dyn Any + Send>| {
        assert!(payload.is::<Planned>(), "a thread failed without a panic");
    };
    outcome.map_err(check).ok()
}

/// One thread's source of choices.
pub(crate) struct Dice(Rng);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    pub(crate) fn fork(&mut self) -> Self {
        Self(self.0.fork())
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0.usize(..bound)
    }

    pub(crate) fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    /// A timeout about as long as the waits that it races with.
    pub(crate) fn moment(&mut self) -> Duration {
        Duration::from_micros(self.0.u64(1..500))
    }

    /// Now and then, lets other threads run.
    pub(crate) fn dawdle(&mut self) {
        match self.below(32) {
            0 => pirn::sleep(self.moment()),
            1..8 => pirn::yield_now(),
            _ => {}
        }
    }

    pub(crate) fn maybe_panic(&mut self) {
        if self.one_in(200) {
            PANICS.fetch_add(1, Relaxed);
            panic::panic_any(Planned);
        }
    }
}

/// The threads of one round.
pub(crate) struct Crew {
    dice: Dice,
    threads: Vec<JoinHandle<()>>,
}

impl Crew {
    pub(crate) fn new(dice: &mut Dice) -> Self {
        Self {
            dice: dice.fork(),
            threads: Vec::new(),
        }
    }

    /// Starts `count` threads, each with a clone of `body`. A few have private stacks.
    pub(crate) fn spawn(
        &mut self,
        count: usize,
        body: impl FnOnce(&mut Dice) + Clone + Send + 'static,
    ) {
        for _ in 0..count {
            let (mut dice, body) = (self.dice.fork(), body.clone());
            let builder = Builder::new().private_stack(dice.one_in(8));
            let thread = builder.spawn(move || body(&mut dice));
            self.threads.push(thread.expect("the runtime is running"));
        }
    }

    /// Cancels about one in `chances` of the threads, at random moments.
    pub(crate) fn cancel_one_in(&mut self, chances: usize) {
        for thread in &self.threads {
            self.dice.dawdle();
            if self.dice.one_in(chances) {
                CANCELLATIONS.fetch_add(1, Relaxed);
                thread.cancel();
            }
        }
    }

    pub(crate) fn join(mut self) {
        for thread in self.threads {
            survived(match self.dice.one_in(4) {
                true => pirn::block_on(thread),
                false => thread.join(),
            });
        }
    }
}
