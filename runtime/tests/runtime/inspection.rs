use std::time::Duration;

use pirn::inspect::{
    FrameSource, InspectError, StackImage, StackView, State, Visibility, WaitReason,
};
use pirn::{JoinHandle, Thread};
use pirn_continuation::{Continuation, Stack};
use proptest::prelude::*;

use crate::{
    DEFAULT, Flag, PATIENCE, calls, chain, eventually, in_each_mode, name_of, wait_until_waiting,
};

chain!(parks_outer, parks_middle, parks_inner => pirn::park());
chain!(yields_outer, yields_inner => pirn::yield_now());
chain!(spins_outer, spins_inner => std::hint::spin_loop());

fn start(runtime: &pirn::Runtime, body: fn(&Flag), stop: &Flag) -> JoinHandle<()> {
    let stop = stop.clone();
    runtime.spawn(move || body(&stop))
}

#[test]
fn a_parked_thread_shows_its_own_calls_with_files_and_lines() {
    in_each_mode(1, |runtime, _| {
        let (inspector, stop) = (runtime.inspector(), Flag::default());
        // On one run stack, all but the last are read from their copies.
        let threads: Vec<_> = (0..3).map(|_| start(runtime, parks_outer, &stop)).collect();
        let threads: Vec<_> = threads
            .iter()
            .map(|thread| thread.thread().clone())
            .collect();
        threads
            .iter()
            .for_each(|thread| wait_until_waiting(&inspector, thread));
        assert_eq!(inspector.threads(), threads);
        for thread in &threads {
            let view = inspector.stack(thread).unwrap();
            assert_eq!(calls(&view), ["parks_inner", "parks_middle", "parks_outer"]);
            let top = view.frames()[0].symbol();
            assert!(top.file.unwrap().ends_with(".rs") && top.line.is_some());
            assert!(
                view.to_string().starts_with("   0: runtime::inspection::"),
                "{view}"
            );

            let raw: Vec<_> = view
                .raw()
                .map(|(frame, shown)| (name_of(frame), shown))
                .collect();
            assert!(
                raw.contains(&("pirn::thread::wait::park".into(), Visibility::Hidden)),
                "{raw:?}"
            );
            assert!(
                raw.last().unwrap().0.ends_with("entry_trampoline"),
                "{raw:?}"
            );
        }
        stop.raise();
    });
}

#[test]
fn a_thread_that_never_yields_and_its_carrier_are_walked() {
    in_each_mode(2, |runtime, _| {
        let (inspector, stop) = (runtime.inspector(), Flag::default());
        let spinner = start(runtime, spins_outer, &stop);
        let thread = spinner.thread();
        let is_spinning = || {
            let view = inspector.stack(thread).unwrap();
            !view.frames().is_empty()
                && calls(&view).ends_with(&["spins_inner".into(), "spins_outer".into()])
        };
        eventually(is_spinning);
        assert!((0..50).all(|_| is_spinning()));

        let carrier = inspector.carrier_of(thread).unwrap();
        assert_eq!(inspector.mounted_on(&carrier).as_ref(), Some(thread));
        assert_eq!(inspector.status(thread).state, State::Running);
        assert_eq!(inspector.status(&carrier).state, State::Carrying);
        let view = inspector.stack(&carrier).unwrap();
        let (youngest, shown) = view.raw().next().unwrap();
        assert_eq!(shown, Visibility::Hidden, "{}", name_of(youngest));
        assert!(name_of(&view.frames()[0]).contains("Carrier"), "{view}");
        assert!(
            view.raw()
                .all(|(frame, _)| !name_of(frame).contains("spins"))
        );
        stop.raise();
    });
}

#[test]
fn a_thread_walks_itself_and_sees_no_inspector() {
    #[inline(never)]
    fn looks_at_itself() -> Vec<String> {
        let view = pirn::Handle::current().inspector().stack(&pirn::current());
        calls(&view.unwrap())
    }
    in_each_mode(1, |runtime, _| {
        assert_eq!(
            runtime.spawn(looks_at_itself).join().unwrap(),
            ["looks_at_itself"]
        );
    });
}

#[test]
fn deep_and_nested_stacks_are_walked_whole_while_they_run() {
    let (runtime, arrived, stop) = (DEFAULT.runtime(1), Flag::default(), Flag::default());
    let flags = (arrived.clone(), stop.clone());
    let thread = runtime.spawn(move || {
        crate::with_checked_frames(0, 499, &|| {
            let (arrived, stop) = flags.clone();
            let body = move |_: &_, ()| (arrived.raise(), spins_outer(&stop));
            // SAFETY: the body never suspends.
            unsafe { Continuation::<(), (), _>::new(Stack::new(1 << 16).unwrap(), body) }
                .resume(());
        });
    });
    arrived.spin_until_raised();
    eventually(|| {
        let view = runtime.inspector().stack(thread.thread()).unwrap();
        let count = |name| {
            view.frames()
                .iter()
                .filter(|frame| name_of(frame).ends_with(name))
                .count()
        };
        assert_eq!(count("with_checked_frames"), 500);
        count("spins_outer") == 1
    });
    stop.raise();
}

#[test]
fn each_wait_has_its_state() {
    let runtime = DEFAULT.runtime(1);
    let inspector = runtime.inspector();
    let waits: [(fn(), _, _); 4] = [
        (pirn::park, WaitReason::Park, false),
        (|| pirn::park_timeout(PATIENCE), WaitReason::Park, true),
        (|| pirn::sleep(Duration::MAX / 2), WaitReason::Sleep, false),
        (
            || pirn::spawn(pirn::park).join().unwrap(),
            WaitReason::Join,
            false,
        ),
    ];
    for (wait, reason, timed) in waits {
        let waiting = runtime.spawn(wait);
        eventually(|| inspector.status(waiting.thread()).state == State::Waiting { reason, timed });
        assert_eq!(inspector.carrier_of(waiting.thread()), None);
    }
    eventually(|| inspector.status(&inspector.carriers()[0]).state == State::Idle);
    assert_eq!(inspector.mounted_on(&inspector.carriers()[0]), None);
    let child = runtime.run(|| {
        let child = pirn::spawn(pirn::yield_now).thread().clone();
        assert_eq!(inspector.status(&child).state, State::New);
        assert!(inspector.stack(&child).unwrap().frames().is_empty());
        while inspector.status(&child).state == State::New {
            pirn::yield_now();
        }
        child
    });
    eventually(|| inspector.status(&child).state == State::Finished);
    assert_eq!(inspector.stack(&child), Err(InspectError::Finished));
    assert_eq!(
        inspector.stack(&pirn::current()),
        Err(InspectError::NotManaged)
    );
    // Only the sleeper heeds no cancellation.
    inspector.threads().iter().for_each(pirn::Thread::cancel);
    eventually(|| inspector.threads().len() == 1);
    let stragglers = runtime.shutdown(Duration::ZERO).unwrap_err();
    assert_eq!(stragglers.threads().len(), 1);
}

#[test]
fn every_dump_ends_and_scheduling_goes_on_during_churn() {
    in_each_mode(2, |runtime, _| {
        let (inspector, stop) = (runtime.inspector(), Flag::default());
        let spinner = start(runtime, spins_outer, &stop);
        eventually(|| inspector.status(spinner.thread()).state == State::Running);
        chain!(churns => pirn::spawn(pirn::yield_now).join().unwrap());
        let yielders: Vec<_> = (0..8)
            .map(|_| start(runtime, yields_outer, &stop).thread().clone())
            .collect();
        start(runtime, churns, &stop);
        let finished = || {
            runtime
                .stats()
                .carriers
                .iter()
                .map(|carrier| carrier.finished)
                .sum::<u64>()
        };
        let mut dumps = 0;
        eventually(|| {
            for thread in inspector.threads().iter().chain(&inspector.carriers()) {
                match inspector.stack(thread) {
                    Ok(view) if yielders.contains(thread) && !view.frames().is_empty() => {
                        let calls = calls(&view);
                        assert!(!calls.iter().any(|call| call == "yield_now"), "{view}");
                    }
                    Ok(_) | Err(InspectError::Finished) => {}
                    Err(error) => panic!("{error}"),
                }
            }
            dumps += 1;
            dumps >= 20 && finished() >= 200
        });
        stop.raise();
    });
}

/// A VM in miniature: its frames are marked words on the native stack.
struct MarkedWords;

const MARK: usize = 0x5ca1_ab1e << 32;

impl FrameSource for MarkedWords {
    type Frame = usize;

    fn walk(&self, _: &Thread, stack: &StackImage<'_>, view: &mut StackView<usize>) {
        let words = (stack.registers().unwrap().sp..)
            .step_by(8)
            .map_while(|address| stack.read(address));
        let mut frames: Vec<_> = words
            .filter(|word| word >> 32 << 32 == MARK)
            .map(|word| word - MARK)
            .collect();
        frames.sort();
        frames.dedup();
        for frame in frames.into_iter().filter(|frame| (1..=3).contains(frame)) {
            view.push(
                frame,
                if frame == 1 {
                    Visibility::Hidden
                } else {
                    Visibility::Visible
                },
            );
        }
    }
}

#[test]
fn a_vm_supplies_its_own_frames() {
    in_each_mode(1, |runtime, _| {
        let interpret = || {
            let frames = [MARK + 1, MARK + 2, MARK + 3];
            std::hint::black_box(&frames);
            crate::park_until_cancelled();
            std::hint::black_box(&frames);
        };
        let (inspector, threads) = (
            runtime.inspector(),
            [(); 2].map(|()| runtime.spawn(interpret)),
        );
        threads
            .iter()
            .for_each(|thread| wait_until_waiting(&inspector, thread.thread()));
        for thread in &threads {
            assert_eq!(
                inspector
                    .stack_with(&MarkedWords, thread.thread())
                    .unwrap()
                    .frames(),
                [2, 3]
            );
        }
    });
}

proptest! {
    #![proptest_config(pirn_test_support::seeded(256))]

    #[test]
    fn a_view_is_its_raw_frames_less_the_hidden(stack: Vec<(u8, bool)>) {
        let visibility = |shown| if shown { Visibility::Visible } else { Visibility::Hidden };
        let raw: Vec<_> = stack.iter().map(|&(frame, shown)| (frame, visibility(shown))).collect();
        let view: StackView<u8> = raw.iter().copied().collect();
        let shown: Vec<_> = stack.iter().filter(|(_, shown)| *shown).map(|(frame, _)| *frame).collect();
        prop_assert_eq!(view.frames(), shown);
        prop_assert_eq!(view.raw().map(|(&frame, shown)| (frame, shown)).collect::<Vec<_>>(), raw);
    }
}
