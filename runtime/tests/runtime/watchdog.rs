use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use pirn::{Builder, Runtime};

use crate::{DEFAULT, Flag, MODES, eventually};

#[test]
fn threads_that_only_poll_or_lock_share_a_carrier() {
    static LOCK: pirn::sync::Mutex<()> = pirn::sync::Mutex::new(());
    for mode in MODES {
        let runtime = mode.runtime(1);
        let flags: [Flag; 2] = Default::default();
        let calls: [fn(); 2] = [pirn::poll, || drop(LOCK.lock())];
        let threads = [0, 1].map(|own| {
            let flags = flags.clone();
            runtime.spawn(move || {
                flags[own].raise();
                while !(flags[1 - own].is_raised() && pirn::is_cancelled()) {
                    calls[own]();
                }
            })
        });
        flags.iter().for_each(Flag::spin_until_raised);
        runtime.run(|| pirn::sleep(Duration::from_micros(100)));
        threads.iter().for_each(pirn::JoinHandle::cancel);
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    }
}

#[test]
fn spares_stand_in_for_blocked_carriers_and_are_used_again() {
    let runtime = Runtime::builder().carriers(2).build().unwrap();
    for _ in 0..2 {
        let meeting = Arc::new(Barrier::new(6));
        let start = |_| {
            let meeting = meeting.clone();
            runtime.spawn(move || meeting.wait())
        };
        let threads: Vec<_> = (0..6).map(start).collect();
        threads
            .into_iter()
            .for_each(|thread| _ = thread.join().unwrap());
        assert!((6..=8).contains(&runtime.inspector().carriers().len()));
    }
    // Once they are not needed, new threads go to the regular carriers.
    let on_a_regular_carrier = || {
        matches!(
            std::thread::current().name(),
            Some("carrier-0" | "carrier-1")
        )
    };
    eventually(|| (0..200).all(|_| runtime.run(on_a_regular_carrier)));
    runtime.shutdown(crate::PATIENCE).unwrap();
}

#[test]
fn others_run_while_as_many_threads_spin_as_there_are_carriers() {
    for mode in MODES {
        let runtime = mode
            .builder()
            .carriers(2)
            .spare_carriers(1)
            .build()
            .unwrap();
        let (spinning, done) = ([(); 2].map(|()| Flag::default()), Flag::default());
        for flag in &spinning {
            let (raised, done) = (flag.clone(), done.clone());
            runtime.spawn(move || (raised.raise(), done.spin_until_raised()));
            flag.spin_until_raised();
        }
        runtime.run(|| done.raise());
    }
}

#[test]
fn a_std_mutex_held_across_a_yield_is_reported_by_carrier_and_thread() {
    static LOCK: Mutex<()> = Mutex::new(());
    static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    struct Log;
    impl std::io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            LOG.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    pirn_test_support::in_child_process(&[], || {
        tracing_subscriber::fmt().with_writer(|| Log).init();
        let runtime = DEFAULT.runtime(1);
        runtime.spawn(|| {
            let _held = LOCK.lock();
            _ = Builder::new()
                .name("neighbour")
                .spawn(|| drop(LOCK.lock()))
                .unwrap()
                .join();
        });
        eventually(|| LOG.lock().unwrap().ends_with(b"\n"));
        eprint!("{}", String::from_utf8_lossy(&LOG.lock().unwrap()));
        std::mem::forget(runtime);
    })
    .assert_success()
    .assert_said("a carrier is stuck: its thread is blocked outside pirn")
    .assert_said("carrier='carrier-0'")
    .assert_said("thread='neighbour'");
}
