use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use pirn::vm::World;

use crate::*;

fn check_that_all_stand_still(world: &'static World<Ledger>) {
    let stopped = world.stop("audit");
    let total = || {
        let mut total = 0;
        stopped.for_each_guest(|guest| {
            assert!(!guest.is_inside());
            total += guest.balance();
        });
        total
    };
    let before = total();
    (0..200).for_each(|_| std::hint::spin_loop());
    assert_eq!(total(), before);
}

#[test]
fn a_safepoint_stops_virtual_and_os_threads() {
    in_each_mode(2, |runtime, _| {
        let (world, done) = (new_world::<Ledger>(), Flag::default());
        let body = |pause| work(world.admit(Ledger::default()), done.clone(), pause);
        let threads = PAUSES.map(|pause| runtime.spawn(body(pause)));
        let os_thread = thread::spawn(body(PAUSES[1]));
        let audit = move || (0..15).for_each(|_| check_that_all_stand_still(world));
        let auditors = [runtime.spawn(audit), runtime.spawn(audit)];
        // Operations come one after another, and still every guest gets on.
        while world.guests().iter().any(|guest| guest.peek() < 20) {
            check_that_all_stand_still(world);
        }
        auditors.into_iter().for_each(|it| it.join().unwrap());
        done.raise();
        threads.into_iter().for_each(|it| _ = it.join().unwrap());
        os_thread.join().unwrap();
        assert!(world.guests().is_empty());
    });
}

#[test]
fn operations_run_one_at_a_time_and_are_numbered() {
    let (world, ledger) = (new_world::<()>(), Ledger::default());
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for _ in 0..100 {
                    let stopped = world.stop("count");
                    ledger.add();
                    assert_eq!(stopped.id(), ledger.balance());
                    assert_eq!(stopped.operation(), "count");
                }
            });
        }
    });
    assert_eq!(ledger.balance(), 300);
}

#[test]
fn a_safepoint_stops_no_other_world() {
    let (stopped, other) = (new_world::<()>(), new_world::<()>());
    let guest = other.admit(());
    let _safepoint = stopped.stop("elsewhere");
    visit(&guest, || {
        thread::spawn(|| drop(new_world::<()>().stop("a third")))
            .join()
            .unwrap();
        assert!(!guest.poll_word().is_raised());
    });
}

/// If the holder were unmounted, the guest would block the only carrier for ever.
#[test]
fn a_virtual_thread_keeps_its_carrier_until_its_safepoint_is_dropped() {
    in_each_mode(1, |runtime, _| {
        let world = new_world::<()>();
        let holder = runtime.spawn(move || {
            for drop_it_elsewhere in [false, true] {
                let (guest, entered) = (world.admit(()), Flag::default());
                let (stopped, raised) = (world.stop("hold"), entered.clone());
                pirn::spawn(move || visit(&guest, || raised.raise()));
                pirn::yield_now();
                pirn::sleep(Duration::from_millis(1));
                assert!(!entered.is_raised());
                if drop_it_elsewhere {
                    thread::spawn(|| drop(stopped)).join().unwrap();
                } else {
                    drop(stopped);
                }
                eventually(|| entered.is_raised());
            }
        });
        holder.join().unwrap();
    });
}

#[test]
fn a_long_safepoint_calls_in_no_spares() {
    let builder = ONE_RUN_STACK.builder().carriers(1).spare_carriers(8);
    let (runtime, world) = (builder.build().unwrap(), new_world::<()>());
    let (stopped, arrived) = (world.stop("long"), Flag::default());
    let start = |_| {
        let (guest, arrived) = (world.admit(()), arrived.clone());
        runtime.spawn(move || (arrived.raise(), visit(&guest, || ())))
    };
    let threads: Vec<_> = (0..8).map(start).collect();
    arrived.spin_until_raised();
    thread::sleep(Duration::from_millis(120));
    // On a loaded machine the carrier may look stuck once, before it gets to the gate.
    assert!(runtime.inspector().carriers().len() <= 2);
    drop(stopped);
    threads.into_iter().for_each(|it| _ = it.join().unwrap());
}

/// The processor time of the calling OS thread, which other work on the machine does not add to.
fn time_used() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call only writes `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[test]
fn a_safepoint_does_no_work_for_parked_guests() {
    const GUESTS: usize = 100_000;
    let (runtime, world) = (ONE_RUN_STACK.runtime(2), new_world::<()>());
    let cost = |operation: &dyn Fn()| {
        let once = |_| {
            let start = time_used();
            operation();
            time_used() - start
        };
        (0..3).map(once).min().unwrap()
    };
    for _ in 0..GUESTS {
        let guest = world.admit(());
        runtime.spawn(move || {
            visit(&guest, || {
                while !pirn::is_cancelled() {
                    outside(&guest, pirn::park);
                }
            });
        });
    }
    let parks = || {
        runtime
            .stats()
            .carriers
            .iter()
            .map(|it| it.parks)
            .sum::<u64>()
    };
    eventually(|| parks() == GUESTS as u64);
    let mut touched = 0;
    world.stop("first").drain_touched(|_| touched += 1);
    assert_eq!(touched, GUESTS);

    let young = cost(&|| {
        world
            .stop("young")
            .drain_touched(|_| panic!("it is parked"))
    });
    let full = cost(&|| world.stop("full").for_each_guest(|_| ()));
    // Even a load for each guest would be more than this.
    assert!(young < full / 50, "{young:?} against {full:?}");
    let is_alerted = |guest: &Arc<Guest<()>>| guest.poll_word().is_raised();
    assert!(!world.guests().iter().any(is_alerted));
    runtime.shutdown(PATIENCE).unwrap();
    assert!(world.guests().is_empty());
}

#[test]
fn an_operation_is_a_tracing_event() {
    let log = Arc::new(Mutex::new(Vec::new()));
    struct Log(Arc<Mutex<Vec<u8>>>);
    impl io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    pirn_test_support::in_child_process(&[], || {
        let writer = log.clone();
        tracing_subscriber::fmt()
            .with_max_level(tracing::Level::DEBUG)
            .with_writer(move || Log(writer.clone()))
            .init();
        let stop = || drop(new_world::<()>().stop("deoptimise"));
        let collector = thread::Builder::new().name("collector".into());
        collector.spawn(stop).unwrap().join().unwrap();
        eprint!("{}", String::from_utf8_lossy(&log.lock().unwrap()));
    })
    .assert_success()
    .assert_said("operation=\"deoptimise\" id=1 caller='collector'")
    .assert_said(file!())
    .assert_said("time_to_stop=");
}
