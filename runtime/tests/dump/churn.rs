//! Dumps of a runtime that does not stand still.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use pirn::inspect::Blocker;
use pirn::sync::Mutex;

use crate::*;

/// Starts threads that each repeat `step`, and returns the count of all steps.
fn churn(
    runtime: &Runtime,
    threads: usize,
    step: impl Fn() + Clone + Send + 'static,
) -> Arc<AtomicUsize> {
    let steps = Arc::new(AtomicUsize::new(0));
    for _ in 0..threads {
        let (step, steps) = (step.clone(), Arc::clone(&steps));
        runtime.spawn(move || {
            while !pirn::is_cancelled() {
                step();
                steps.fetch_add(1, Ordering::Relaxed);
            }
        });
    }
    steps
}

/// Checks dump after dump, until there have been enough and the threads have got on meanwhile.
fn check_dumps(runtime: &Runtime, steps: &AtomicUsize, dumps: usize, mut check: impl FnMut(&Dump)) {
    let (start, goal) = (Instant::now(), steps.load(Ordering::Relaxed) + 500);
    for taken in 1.. {
        let dump = runtime.dump();
        assert!(dump.deadlocks().is_empty(), "{dump}");
        check(&dump);
        if taken >= dumps && steps.load(Ordering::Relaxed) >= goal {
            return;
        }
        assert!(start.elapsed() < PATIENCE, "no progress:\n{dump}");
    }
}

#[test]
fn every_dump_ends_and_scheduling_goes_on_beside_a_spinner() {
    in_each_mode(3, |runtime| {
        let spinner = Spinner::start(runtime);
        let steps = churn(runtime, 8, || {
            pirn::spawn(pirn::yield_now).join().unwrap();
            pirn::sleep(Duration::from_micros(10));
        });
        check_dumps(runtime, &steps, 20, |dump| {
            assert!(is_in(dump, &spinner.thread, "::spin"), "{dump}");
            for entry in dump.threads() {
                assert!(!dump.stack(entry).unwrap().truncated, "{dump}");
                assert_ne!(entry.status.state, State::Finished);
            }
        });
    });
}

/// The threads take turns to wait for each other, and change places while they are being read.
/// So the entries of a dump can form a cycle, though there never is one.
#[test]
fn lock_churn_is_never_taken_for_a_deadlock() {
    in_each_mode(2, |runtime| {
        let locks = Arc::new([Mutex::new(()), Mutex::new(())]);
        let step = move || {
            let _outer = locks[0].lock();
            pirn::yield_now();
            let _inner = locks[1].lock();
            pirn::yield_now();
        };
        churn(runtime, 1, step.clone());
        for _ in 0..20 {
            runtime.spawn(park_until_cancelled);
        }
        let steps = churn(runtime, 2, step);
        let (start, mut owners_seen) = (Instant::now(), 0);
        while owners_seen < 50 {
            assert!(start.elapsed() < PATIENCE, "the locks were never contended");
            check_dumps(runtime, &steps, 100, |dump| {
                let has_owner = |entry: &DumpedThread| {
                    matches!(entry.blocker, Some(Blocker::Lock { owner: Some(_), .. }))
                };
                owners_seen += usize::from(dump.threads().iter().any(has_owner));
            });
        }
    });
}

/// A lock that is handed over names its next owner before that is woken.
#[test]
fn a_thread_that_is_being_handed_a_lock_does_not_wait_for_itself() {
    in_each_mode(2, |runtime| {
        let lock = Arc::new(Mutex::new(()));
        let steps = churn(runtime, 3, move || {
            let guard = lock.lock();
            pirn::yield_now();
            pirn::sync::MutexGuard::unlock_fair(guard);
        });
        let (inspector, start) = (runtime.inspector(), Instant::now());
        let threads = inspector.threads();
        while start.elapsed() < Duration::from_millis(300) {
            for thread in &threads {
                if let Some(Blocker::Lock { owner, .. }) = inspector.blocker(thread) {
                    assert_ne!(owner, Some(thread.id()));
                }
            }
        }
        check_dumps(runtime, &steps, 100, |_| {});
    });
}
