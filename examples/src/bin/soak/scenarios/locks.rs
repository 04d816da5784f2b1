//! Locks, semaphores and condition variables.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use pirn::sync::{Condvar, Mutex, Once, RwLock, Semaphore};

use crate::chaos::{Crew, Dice};
use crate::ledger::{Ledger, Message};

const PERMITS: usize = 2;

struct Guarded {
    mutex: Mutex<usize>,
    /// Equal whenever no writer holds them.
    twins: RwLock<[usize; 2]>,
    semaphore: Semaphore,
    once: Once,
    increments: AtomicUsize,
    permit_holders: AtomicUsize,
    initialisations: AtomicUsize,
}

/// Takes a lock in one of its three ways, of which two can give up.
macro_rules! acquire {
    ($dice:ident, $lock:expr, $plain:ident, $timed:ident, $cancellable:ident) => {
        match $dice.below(3) {
            0 => Some($lock.$plain()),
            1 => $lock.$timed($dice.moment()),
            _ => $lock.$cancellable().ok(),
        }
    };
}

impl Guarded {
    /// Holds one of the locks across a pause, and perhaps a panic.
    fn visit(&self, dice: &mut Dice) -> Option<()> {
        match dice.below(4) {
            0 => {
                let mut count = acquire!(dice, self.mutex, lock, try_lock_for, lock_cancellable)?;
                let seen = *count;
                dice.dawdle();
                *count = seen + 1;
                self.increments.fetch_add(1, Relaxed);
                dice.maybe_panic();
            }
            1 => {
                let mut twins =
                    acquire!(dice, self.twins, write, try_write_for, write_cancellable)?;
                twins[0] += 1;
                dice.dawdle();
                twins[1] = twins[0];
                dice.maybe_panic();
            }
            2 => {
                let twins = acquire!(dice, self.twins, read, try_read_for, read_cancellable)?;
                dice.dawdle();
                assert_eq!(twins[0], twins[1], "a reader met a writer");
                dice.maybe_panic();
            }
            _ => {
                let permits = &self.semaphore;
                let _held = acquire!(dice, permits, acquire, try_acquire_for, acquire_cancellable)?;
                assert!(self.permit_holders.fetch_add(1, Relaxed) < PERMITS);
                dice.dawdle();
                self.permit_holders.fetch_sub(1, Relaxed);
                dice.maybe_panic();
            }
        }
        Some(())
    }
}

pub(super) fn exclusion(dice: &mut Dice) {
    let guarded = Arc::new(Guarded {
        mutex: Mutex::new(0),
        twins: RwLock::new([0; 2]),
        semaphore: Semaphore::new(PERMITS),
        once: Once::new(),
        increments: AtomicUsize::new(0),
        permit_holders: AtomicUsize::new(0),
        initialisations: AtomicUsize::new(0),
    });
    let (mut crew, shared) = (Crew::new(dice), Arc::clone(&guarded));
    crew.spawn(8, move |dice| {
        shared.once.call_once(|| {
            dice.dawdle();
            shared.initialisations.fetch_add(1, Relaxed);
        });
        assert_eq!(shared.initialisations.load(Relaxed), 1);
        (0..20).for_each(|_| _ = shared.visit(dice));
    });
    crew.cancel_one_in(3);
    crew.join();
    assert_eq!(*guarded.mutex.lock(), guarded.increments.load(Relaxed));
    assert_eq!(guarded.semaphore.available_permits(), PERMITS);
    drop(guarded.twins.write());
}

struct Queue {
    ledger: Ledger,
    /// `None` tells the steady consumer to stop.
    messages: Mutex<Option<VecDeque<Message>>>,
    filled: Condvar,
    emptied: Condvar,
}

impl Queue {
    /// Takes messages until the queue is gone. A fickle consumer also times out, is cancelled and
    /// panics, and the round hangs if it takes a notification with it.
    fn consume(&self, dice: &mut Dice, fickle: bool) {
        let mut guard = self.messages.lock();
        while let Some(messages) = &mut *guard {
            if let Some(message) = messages.pop_front() {
                self.ledger.receive(&message);
                self.emptied.notify_one();
            } else if !fickle {
                self.filled.wait(&mut guard);
            } else if dice.one_in(2) {
                dice.maybe_panic();
                self.filled.wait_for(&mut guard, dice.moment());
            } else if self.filled.wait_cancellable(&mut guard).is_err() {
                return;
            }
        }
    }

    /// Returns once the message has been taken.
    fn hand_over(&self, message: Message) -> bool {
        let mut guard = self.messages.lock();
        guard.get_or_insert_default().push_back(message);
        self.filled.notify_one();
        let is_waiting = |it: &mut Option<VecDeque<_>>| it.iter().any(|it| !it.is_empty());
        self.emptied.wait_while(&mut guard, is_waiting);
        true
    }
}

pub(super) fn condvar(dice: &mut Dice) {
    let queue = Arc::new(Queue {
        ledger: Ledger::new(40),
        messages: Mutex::new(Some(VecDeque::new())),
        filled: Condvar::new(),
        emptied: Condvar::new(),
    });
    let [steady, fickle, producer] = [(); 3].map(|()| Arc::clone(&queue));
    let mut crew = Crew::new(dice);
    crew.spawn(1, move |dice| steady.consume(dice, false));
    crew.spawn(4, move |dice| fickle.consume(dice, true));
    crew.spawn(1, move |dice| {
        while producer.ledger.offer(|message| producer.hand_over(message)) {
            dice.dawdle();
        }
        *producer.messages.lock() = None;
        producer.filled.notify_all();
    });
    crew.cancel_one_in(2);
    crew.join();
    queue.ledger.audit();
}
