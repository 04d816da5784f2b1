use std::backtrace::Backtrace;
use std::panic;
use std::rc::Rc;
use std::thread::ThreadId;

use crate::{DEFAULT, Flag, MIGRATE, OnDrop, in_each_mode};

#[inline(never)]
fn os_thread() -> ThreadId {
    std::thread::current().id()
}

/// Under `migrate`, returns on another carrier: a child takes this one and spins.
fn move_to_another_carrier() {
    let (from, moved) = (os_thread(), Flag::default());
    while os_thread() == from {
        let until = moved.clone();
        pirn::spawn(move || (os_thread() == from).then(|| until.spin_until_raised()));
        pirn::yield_now();
    }
    moved.raise();
}

#[test]
fn by_default_a_thread_keeps_its_os_thread() {
    thread_local!(static SHARED: Rc<()> = Rc::new(()));
    let runtime = DEFAULT.runtime(3);
    let body = || {
        let (home, shared) = (os_thread(), SHARED.with(Rc::clone));
        for _ in 0..50 {
            pirn::spawn(pirn::yield_now).join().unwrap();
            pirn::yield_now();
            assert!(os_thread() == home && SHARED.with(|now| Rc::ptr_eq(now, &shared)));
        }
    };
    let threads: Vec<_> = (0..50).map(|_| runtime.spawn(body)).collect();
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
}

#[test]
fn after_a_move_the_carrier_is_the_new_one_and_backtraces_end_at_the_entry() {
    let runtime = MIGRATE.runtime(2);
    runtime.run(|| {
        let carrier = || runtime.inspector().carrier_of(&pirn::current()).unwrap();
        for _ in 0..10 {
            let before = carrier();
            move_to_another_carrier();
            assert_ne!(carrier(), before);
        }
        let trace = Backtrace::force_capture().to_string();
        let mut named = trace
            .lines()
            .filter(|line| line.contains(": ") && !line.contains("<unknown>"));
        assert!(
            named.next_back().unwrap().contains("entry_trampoline"),
            "{trace}"
        );
    });
}

#[test]
fn a_thread_parks_while_it_unwinds_and_a_neighbour_panics() {
    for carriers in [1, 2] {
        in_each_mode(carriers, |runtime, _| {
            let unwinding = runtime.spawn(|| {
                let home = os_thread();
                let _guard = OnDrop(|| {
                    for _ in 0..200 {
                        let neighbour = pirn::spawn(|| {
                            panic::catch_unwind(|| panic::resume_unwind(Box::new(()))).is_err()
                        });
                        pirn::yield_now();
                        assert!(neighbour.join().unwrap());
                        assert_eq!(os_thread(), home);
                    }
                });
                panic::resume_unwind(Box::new("first"))
            });
            assert_eq!(unwinding.join().unwrap_err().downcast_ref(), Some(&"first"));
            assert!((0..20).all(|_| !runtime.run(std::thread::panicking)));
        });
    }
}
