use std::hint::black_box;
use std::time::Duration;

use pirn::inspect::NativeFrame;
use pirn::sync::Barrier;
use pirn::vm::{foreign, pin, stack_floor, unpin};
use pirn::{Runtime, current};

use crate::*;

#[inline(never)]
fn os_thread() -> std::thread::ThreadId {
    std::thread::current().id()
}

#[inline(never)]
fn room() -> usize {
    let local = 0;
    black_box(&raw const local).addr() - stack_floor()
}

/// Checks that its locals survive `call`.
#[inline(never)]
fn keeping_locals<R>(seed: u64, call: impl FnOnce() -> R) -> R {
    let locals = [seed; 32];
    black_box(&locals);
    let value = call();
    assert_eq!(*black_box(&locals), [seed; 32]);
    value
}

fn with_spares(mode: Mode, carriers: usize) -> Runtime {
    println!("{mode:?}");
    let builder = mode.builder().carriers(carriers).spare_carriers(64);
    builder.build().unwrap()
}

#[test]
fn more_threads_than_carriers_park_inside_and_all_finish() {
    const THREADS: u64 = 12;
    for mode in MODES {
        let runtime = with_spares(mode, 2);
        let meeting = Arc::new(Barrier::new(THREADS as usize));
        let start = |seed| {
            let meeting = meeting.clone();
            runtime.spawn(move || {
                let (me, large) = (current(), [seed; 100]);
                let call = move || {
                    let carrier = os_thread();
                    meeting.wait();
                    assert_eq!((current(), os_thread()), (me, carrier));
                    large
                };
                // SAFETY: the call owns what it captures.
                keeping_locals(seed, || unsafe { foreign(call) })
            })
        };
        let threads: Vec<_> = (0..THREADS).map(start).collect();
        for (seed, thread) in (0..).zip(threads) {
            assert_eq!(thread.join().unwrap(), [seed; 100]);
        }
        runtime.shutdown(PATIENCE).unwrap();
    }
}

/// All start on one carrier's one run stack, so each needs it while the others are in their calls.
#[test]
fn the_run_stack_is_free_for_its_other_threads_meanwhile() {
    const THREADS: u64 = 6;
    let runtime = with_spares(ONE_RUN_STACK, 1);
    let meeting = Arc::new(Barrier::new(THREADS as usize));
    let start = |seed| {
        let meeting = meeting.clone();
        let thread = runtime.spawn(move || {
            let floor = stack_floor();
            pirn::park();
            for round in 0..20 {
                let meeting = meeting.clone();
                let call = move || (meeting.wait(), format!("{seed} {round}")).1;
                // SAFETY: the call owns what it captures.
                let text = keeping_locals(seed, || unsafe { foreign(call) });
                assert_eq!(text, format!("{seed} {round}"));
            }
            floor
        });
        wait_until_waiting(&runtime.inspector(), thread.thread());
        thread
    };
    let threads: Vec<_> = (0..THREADS).map(start).collect();
    threads.iter().for_each(|thread| thread.thread().unpark());
    let floors: Vec<_> = threads.into_iter().map(|it| it.join().unwrap()).collect();
    let sharers = |floor: &usize| floors.iter().filter(|other| *other == floor).count();
    // A loaded machine may have called in a spare, with a run stack of its own.
    assert!(floors.iter().any(|floor| sharers(floor) > 1), "{floors:x?}");
    assert_eq!(runtime.stats().saved_frame_bytes, 0);
}

#[test]
fn short_calls_survive_evictions_and_inspection() {
    in_each_mode(3, |runtime, _| {
        let start = |seed: u64| {
            pirn::spawn(move || {
                for round in 0..200 {
                    let call = move || keeping_locals(!seed, std::thread::yield_now);
                    // SAFETY: the call owns what it captures.
                    keeping_locals(seed + round, || unsafe { foreign(call) });
                    if round % 4 == 0 {
                        pirn::yield_now();
                    }
                }
            })
        };
        let threads: Vec<_> = runtime.run(|| (0..8).map(start).collect());
        for _ in 0..3 {
            black_box(runtime.dump());
        }
        threads.into_iter().for_each(|it| it.join().unwrap());
    });
}

#[test]
fn a_call_leaves_a_run_stack_for_a_large_one_and_nests() {
    in_each_mode(1, |runtime, mode| {
        let body = move || {
            let floor = stack_floor();
            assert!((200 << 10..270 << 10).contains(&room()));
            // SAFETY: the calls capture nothing.
            let (inner, nested, room) =
                unsafe { foreign(|| (stack_floor(), foreign(stack_floor), room())) };
            assert_eq!((inner, stack_floor()), (nested, floor));
            assert_eq!(inner != floor, mode.run_stacks.is_some());
            assert_eq!(room > 1000 << 10, mode.run_stacks.is_some());
        };
        runtime.spawn(body).join().unwrap();
        runtime
            .spawn(move || (pin(), body(), unpin()))
            .join()
            .unwrap();
    });
}

#[test]
fn an_os_thread_makes_a_plain_call_and_can_use_its_stack_to_the_floor() {
    let body = || {
        pin();
        unpin();
        unpin();
        // SAFETY: the call captures nothing.
        assert_eq!(unsafe { foreign(stack_floor) }, stack_floor());
        assert!((100 << 10..300 << 10).contains(&room()));
        descend();
    };
    #[inline(never)]
    fn descend() {
        if room() > 4096 {
            descend();
        }
        black_box(());
    }
    let small = std::thread::Builder::new().stack_size(256 << 10);
    small.spawn(body).unwrap().join().unwrap();
    in_each_mode(1, |runtime, _| runtime.spawn(descend).join().unwrap());
}

#[test]
fn a_panic_goes_on_in_the_caller() {
    in_each_mode(1, |runtime, _| {
        let body = || {
            // SAFETY: the call captures nothing.
            let said = panic_message(|| unsafe { foreign(|| panic!("abroad")) });
            assert_eq!(said, "abroad");
            pirn::spawn(|| ()).join().unwrap();
        };
        runtime.spawn(body).join().unwrap();
    });
}

#[test]
fn a_call_that_gave_up_the_run_stack_cannot_return_pinned() {
    let body = || {
        // SAFETY: the call captures nothing.
        let said = panic_message(|| unsafe { foreign(pin) });
        assert!(said.contains("returned pinned"), "{said}");
        pirn::spawn(|| ()).join().unwrap();
    };
    ONE_RUN_STACK.runtime(1).spawn(body).join().unwrap();
}

#[test]
fn an_upcall_enters_and_polls_without_leaving_its_carrier() {
    in_each_mode(2, |runtime, _| {
        let (world, done) = (new_world::<Ledger>(), Flag::default());
        let guest = world.admit(Ledger::default());
        let upcall = work(guest.clone(), done.clone(), PAUSES[2]);
        let call = move || (os_thread(), upcall(), os_thread());
        // SAFETY: the call owns what it captures.
        let thread = runtime.spawn(move || unsafe { foreign(call) });
        while guest.peek() < 100 {
            world.stop("audit").for_each_guest(|it| _ = it.balance());
        }
        done.raise();
        let (before, _, after) = thread.join().unwrap();
        assert_eq!(before, after);
    });
}

#[test]
fn the_frames_of_a_call_can_be_walked() {
    #[inline(never)]
    fn wait_abroad() {
        while !pirn::is_cancelled() {
            pirn::park();
        }
    }
    in_each_mode(1, |runtime, mode| {
        // SAFETY: the call captures nothing.
        let thread = runtime.spawn(|| unsafe { foreign(wait_abroad) });
        wait_until_waiting(&runtime.inspector(), thread.thread());
        let view = runtime.inspector().stack(thread.thread()).unwrap();
        let is_it = |frame: &NativeFrame| frame.function() == wait_abroad as *const () as usize;
        assert!(view.frames().iter().any(is_it), "{view}");
        assert_eq!(view.is_truncated(), mode.run_stacks.is_some());
    });
}

#[test]
fn pins_are_counted_and_end_with_their_thread() {
    in_each_mode(1, |runtime, _| {
        let body = || {
            let other_ran = Flag::default();
            let raised = other_ran.clone();
            pin();
            pin();
            pirn::spawn(move || raised.raise());
            for _ in 0..2 {
                pirn::yield_now();
                pirn::sleep(Duration::from_millis(1));
                assert!(!other_ran.is_raised());
                unpin();
            }
            eventually(|| other_ran.is_raised());
            pin();
        };
        (0..2).for_each(|_| runtime.spawn(body).join().unwrap());
    });
}
