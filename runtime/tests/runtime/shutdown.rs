use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use pirn::{Abandoned, Builder};

use crate::{
    DEFAULT, Flag, MODES, OnDrop, PATIENCE, eventually, park_until_cancelled, wait_until_waiting,
};

const BRIEFLY: Duration = Duration::from_millis(20);

#[test]
fn parked_suspended_and_unstarted_threads_finish_and_carriers_exit() {
    thread_local!(static ON_EXIT: std::cell::RefCell<Vec<Arc<AtomicUsize>>> = Default::default());
    for mode in MODES {
        let (runtime, finished) = (mode.runtime(2), Arc::new(AtomicUsize::new(0)));
        let start = |_| {
            let finished = finished.clone();
            runtime.spawn(move || {
                park_until_cancelled();
                finished.fetch_add(1, SeqCst);
                ON_EXIT.with_borrow_mut(|kept| kept.push(finished));
            })
        };
        let threads: Vec<_> = (0..300).map(start).collect();
        let inspector = runtime.inspector();
        inspector.suspend(threads[0].thread()).unwrap();
        inspector.suspend(&inspector.carriers()[0]).unwrap();
        let handle = runtime.handle();
        runtime.shutdown(PATIENCE).unwrap();
        assert_eq!(
            (finished.load(SeqCst), Arc::strong_count(&finished)),
            (300, 1)
        );
        let refused = Builder::new().spawn_on(&handle, || ()).unwrap_err();
        assert!(refused.to_string().contains("shut down"));
    }
}

#[test]
fn nothing_that_a_straggler_lent_is_freed() {
    struct Canary(Mutex<Vec<Flag>>);
    impl Drop for Canary {
        fn drop(&mut self) {
            self.0.lock().unwrap().iter().for_each(Flag::raise);
        }
    }
    thread_local!(static CANARY: Canary = const { Canary(Mutex::new(Vec::new())) });

    let (runtime, freed) = (DEFAULT.runtime(2), Flag::default());
    let (lend, lent) = mpsc::channel();
    let watched = freed.clone();
    let straggler = runtime.spawn(move || {
        let (local, _guard) = ([42_u64; 4], OnDrop(|| watched.raise()));
        CANARY.with(|canary| {
            canary.0.lock().unwrap().push(watched.clone());
            lend.send(std::ptr::from_ref(&local).expose_provenance())
                .unwrap();
            loop {
                pirn::park();
            }
        })
    });
    let local = std::ptr::with_exposed_provenance::<[u64; 4]>(lent.recv().unwrap());
    drop(runtime);
    // A new runtime would reuse the stack, had it been freed.
    DEFAULT
        .runtime(2)
        .run(|| crate::with_checked_frames(0, 20, &|| ()));
    // SAFETY: the straggler is leaked with its stack.
    assert_eq!(unsafe { local.read_volatile() }, [42; 4]);
    straggler.thread().unpark();
    std::thread::sleep(BRIEFLY);
    assert!(!freed.is_raised());
    let failed: Result<(), _> = straggler.join();
    assert!(failed.unwrap_err().is::<Abandoned>());
}

#[test]
fn a_thread_in_a_system_call_is_named_and_its_joiner_released() {
    for mode in MODES {
        let runtime = mode.runtime(2);
        let (release, blocked) = mpsc::channel::<()>();
        let stuck = Builder::new()
            .name("stuck")
            .spawn_on(&runtime.handle(), move || blocked.recv());
        let stuck = stuck.unwrap();
        let thread = stuck.thread().clone();
        let joiner = pirn::spawn(|| stuck.join());
        wait_until_waiting(&pirn::Handle::current().inspector(), joiner.thread());
        let stragglers = runtime.shutdown(BRIEFLY).unwrap_err();
        assert_eq!(stragglers.threads(), [thread]);
        assert!(stragglers.to_string().contains("'stuck'"));
        assert!(joiner.join().unwrap().unwrap_err().is::<Abandoned>());
        drop(release);
    }
}

#[test]
fn a_runtime_may_be_dropped_by_its_own_thread() {
    let runtime = DEFAULT.runtime(2);
    let (handle, inspector) = (runtime.handle(), runtime.inspector());
    let dropper = handle.spawn(move || (drop(runtime), pirn::yield_now(), pirn::is_cancelled()).2);
    assert!(dropper.join().unwrap());
    let is_gone = |carrier| inspector.status(carrier).state == pirn::inspect::State::Finished;
    let carriers = inspector.carriers();
    eventually(|| carriers.iter().all(is_gone));
}
