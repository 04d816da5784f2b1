use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use pirn::inspect::{Event, InspectError, State};
use pirn::{JoinHandle, Runtime, Thread};

use crate::{DEFAULT, Flag, calls, chain, eventually, in_each_mode, wait_until_waiting};

const BRIEFLY: Duration = Duration::from_millis(5);

/// A thread that counts its turns until it is cancelled.
struct Counter {
    turns: Arc<AtomicU64>,
    handle: JoinHandle<()>,
}

impl Counter {
    fn start(runtime: &Runtime, pause: fn()) -> Self {
        let turns = Arc::new(AtomicU64::new(0));
        let counted = turns.clone();
        let handle = runtime.spawn(move || {
            while !pirn::is_cancelled() {
                counted.fetch_add(1, SeqCst);
                pause();
            }
        });
        Self { turns, handle }
    }

    fn thread(&self) -> &Thread {
        self.handle.thread()
    }

    #[track_caller]
    fn assert_runs(&self) {
        let before = self.turns.load(SeqCst);
        eventually(|| self.turns.load(SeqCst) > before + 2);
    }

    /// It may finish the turn that it was in.
    #[track_caller]
    fn assert_stopped(&self) {
        let before = self.turns.load(SeqCst);
        std::thread::sleep(BRIEFLY);
        assert!(self.turns.load(SeqCst) <= before + 1);
    }
}

#[test]
fn a_suspended_thread_stops_at_its_next_call_and_frees_its_carrier() {
    in_each_mode(1, |runtime, _| {
        let inspector = runtime.inspector();
        let pauses: [fn(); 4] = [
            pirn::poll,
            || pirn::current().unpark(),
            pirn::yield_now,
            || pirn::sleep(BRIEFLY / 50),
        ];
        for pause in pauses {
            let counter = Counter::start(runtime, pause);
            counter.assert_runs();
            assert_eq!(
                inspector.resume(counter.thread()),
                Err(InspectError::NotSuspended)
            );
            inspector.suspend(counter.thread()).unwrap();
            assert_eq!(
                inspector.suspend(counter.thread()),
                Err(InspectError::AlreadySuspended)
            );
            let view = inspector.stack(counter.thread()).unwrap();
            assert!(runtime.run(|| inspector.status(counter.thread()).suspended));
            counter.assert_stopped();
            assert_eq!(inspector.stack(counter.thread()).unwrap(), view);
            inspector.resume(counter.thread()).unwrap();
            counter.assert_runs();
            inspector.suspend(counter.thread()).unwrap();
        }
    });
}

#[test]
fn a_thread_that_was_suspended_while_it_ran_keeps_its_view_and_cannot_finish() {
    in_each_mode(1, |runtime, _| {
        let (inspector, running, stop) = (runtime.inspector(), Flag::default(), Flag::default());
        let flags = (running.clone(), stop.clone());
        let thread = runtime.spawn(move || (flags.0.raise(), flags.1.spin_until_raised()));
        running.spin_until_raised();
        inspector.suspend(thread.thread()).unwrap();
        let view = inspector.stack(thread.thread()).unwrap();
        stop.raise();
        runtime.run(|| ());
        assert!(!thread.is_finished() && !view.frames().is_empty());
        assert_eq!(inspector.stack(thread.thread()).unwrap(), view);
        inspector.resume(thread.thread()).unwrap();
        thread.join().unwrap();
    });
}

#[test]
fn suspensions_during_transitions_give_equal_complete_traces() {
    chain!(outer, middle, inner => pirn::yield_now());
    in_each_mode(2, |runtime, _| {
        let (inspector, stop) = (runtime.inspector(), Flag::default());
        let threads = [(); 3].map(|()| {
            let stop = stop.clone();
            runtime.spawn(move || outer(&stop)).thread().clone()
        });
        let is_in_place = |thread| {
            inspector
                .stack(thread)
                .unwrap()
                .to_string()
                .contains("inner")
        };
        eventually(|| threads.iter().all(is_in_place));
        let dawdler = inspector.observe(Arc::new(|_: Event, _: &Thread| std::thread::yield_now()));
        dawdler.listen(&[Event::Mount, Event::Unmount]);
        eventually(|| {
            for thread in &threads {
                inspector.suspend(thread).unwrap();
                let view = inspector.stack(thread).unwrap();
                assert!(
                    calls(&view).ends_with(&["inner", "middle", "outer"].map(String::from)),
                    "{view}"
                );
                assert_eq!(inspector.stack(thread).unwrap(), view);
                inspector.resume(thread).unwrap();
            }
            runtime.stats().suspensions_in_transition >= 20
        });
        stop.raise();
    });
}

#[test]
fn a_wake_during_a_suspension_is_kept() {
    in_each_mode(2, |runtime, _| {
        let (inspector, parked) = (runtime.inspector(), runtime.spawn(pirn::park));
        wait_until_waiting(&inspector, parked.thread());
        inspector.suspend(parked.thread()).unwrap();
        parked.thread().unpark();
        std::thread::sleep(BRIEFLY);
        assert_eq!(inspector.status(parked.thread()).state, State::Runnable);
        inspector.resume(parked.thread()).unwrap();
        parked.join().unwrap();
    });
}

#[test]
fn a_thread_suspends_itself_last_of_a_list() {
    in_each_mode(1, |runtime, _| {
        let (inspector, other) = (
            runtime.inspector(),
            Counter::start(runtime, pirn::yield_now),
        );
        let (own, listed) = (inspector.clone(), other.thread().clone());
        let caller = runtime.spawn(move || own.suspend_list(&[pirn::current(), listed]));
        eventually(|| inspector.status(other.thread()).suspended);
        other.assert_stopped();
        assert!(!caller.is_finished());
        assert_eq!(
            inspector.resume_list(&[caller.thread().clone(), other.thread().clone()]),
            [Ok(()); 2]
        );
        assert_eq!(caller.join().unwrap(), [Ok(()); 2]);
    });
}

#[test]
fn suspending_all_spares_the_exceptions_and_catches_newcomers() {
    in_each_mode(2, |runtime, _| {
        let inspector = runtime.inspector();
        let [spared, kept, plain] = [(); 3].map(|()| Counter::start(runtime, pirn::yield_now));
        inspector.suspend_all(&[spared.thread().clone()]);
        let newcomer = Counter::start(runtime, pirn::yield_now);
        eventually(|| inspector.status(newcomer.thread()).suspended);
        spared.assert_runs();
        [&kept, &plain]
            .into_iter()
            .for_each(Counter::assert_stopped);
        assert_eq!(newcomer.turns.load(SeqCst), 0);
        inspector.resume(newcomer.thread()).unwrap();
        newcomer.assert_runs();
        inspector.resume_all(&[kept.thread().clone()]);
        plain.assert_runs();
        kept.assert_stopped();
        runtime.run(|| ());
    });
}

#[test]
fn a_thread_suspends_its_own_carrier_which_stops_at_the_next_unmount() {
    let runtime = DEFAULT.runtime(1);
    let (inspector, returned) = (runtime.inspector(), Flag::default());
    let (own, raised, carrier) = (
        inspector.clone(),
        returned.clone(),
        inspector.carriers().remove(0),
    );
    let thread = runtime.spawn(move || {
        own.suspend(&own.carrier_of(&pirn::current()).unwrap())
            .unwrap();
        raised.raise();
        pirn::yield_now();
    });
    returned.spin_until_raised();
    let view = inspector.stack(&carrier).unwrap();
    eventually(|| inspector.status(thread.thread()).state == State::Runnable);
    std::thread::sleep(BRIEFLY);
    assert!(!thread.is_finished() && inspector.status(&carrier).suspended);
    assert_eq!(inspector.stack(&carrier).unwrap(), view);
    inspector.resume(&carrier).unwrap();
    thread.join().unwrap();
}

#[test]
fn the_other_carriers_go_on_while_one_is_suspended() {
    in_each_mode(2, |runtime, _| {
        let inspector = runtime.inspector();
        for carrier in inspector.carriers() {
            inspector.suspend(&carrier).unwrap();
            let children = || {
                (0..50)
                    .map(|_| pirn::spawn(|| 1).join().unwrap())
                    .sum::<u32>()
            };
            assert_eq!(runtime.run(children), 50);
            inspector.resume(&carrier).unwrap();
        }
    });
}
