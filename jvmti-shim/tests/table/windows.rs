//! Windows of a stack, against a plain slice.

use jni_sys::jint;
use pirn_jvmti::error113::Walk;
use pirn_jvmti::{Error, Result};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::agent::{Agent, Frame, Ref};
use crate::fake_host::{FakeHost, FakeThread, frame_at};

/// What the specification says that `GetStackTrace` reports.
fn slice(frames: &[Frame], start: jint, max: jint) -> Result<Vec<Frame>> {
    let (depth, start) = (frames.len() as i64, i64::from(start));
    if max < 0 || (start > 0 && start >= depth) || start < -depth {
        return Err(Error::ILLEGAL_ARGUMENT);
    }
    let first = if start < 0 { depth + start } else { start };
    Ok(frames
        .iter()
        .skip(first as usize)
        .take(max as usize)
        .copied()
        .collect())
}

fn check_window(agent: Agent, thread: Ref, frames: &[Frame], start: jint, max: jint) {
    let expected = slice(frames, start, max);
    assert_eq!(
        agent.trace(thread, start, max),
        expected,
        "window ({start}, {max})"
    );
    let expected = match usize::try_from(start) {
        Ok(depth) => frames.get(depth).copied().ok_or(Error::NO_MORE_FRAMES),
        Err(_) => Err(Error::ILLEGAL_ARGUMENT),
    };
    assert_eq!(agent.location(thread, start), expected, "depth {start}");
}

/// Checks the count, every window and every location against the full trace, and returns that.
pub(crate) fn check_every_window(agent: Agent, thread: Ref) -> Vec<Frame> {
    let frames = agent.trace(thread, 0, 500).unwrap();
    let depth = frames.len() as jint;
    assert_eq!(get!(agent, GetFrameCount(thread.c())), Ok(depth));
    for start in -depth - 2..=depth + 2 {
        for max in -1..=depth + 1 {
            check_window(agent, thread, &frames, start, max);
        }
    }
    frames
}

fn bound() -> impl Strategy<Value = jint> {
    prop_oneof![20 => -45..45, 1 => Just(0), 1 => Just(jint::MIN), 1 => Just(jint::MAX)]
}

fn visible(stack: &[bool]) -> Vec<Frame> {
    (0..stack.len())
        .filter(|&index| stack[index])
        .map(frame_at)
        .collect()
}

proptest! {
    #![proptest_config(pirn_test_support::seeded(512))]

    #[test]
    fn a_window_is_a_slice_of_the_visible_frames(
        stack in vec(prop::bool::weighted(0.7), 0..40),
        windows in vec((bound(), bound()), 1..20),
        walk in prop_oneof![Just(None), Just(Some(Walk::Fixed))],
    ) {
        let (jvmti, agent) = FakeHost::live(false);
        jvmti.use_two_pass_walk(walk);
        let frames = visible(&stack);
        let thread = jvmti.host().handle(&FakeThread::Stack(stack));
        prop_assert_eq!(get!(agent, GetFrameCount(thread.c())), Ok(frames.len() as jint));
        for (start, max) in windows {
            check_window(agent, thread, &frames, start, max);
        }
    }

    #[test]
    fn the_faulty_walk_spends_its_limit_on_hidden_frames(
        stack in vec(prop::bool::weighted(0.7), 0..40),
        max in 0..45_usize,
    ) {
        let (jvmti, agent) = FakeHost::live(false);
        jvmti.use_two_pass_walk(Some(Walk::Faulty));
        let expected = visible(&stack[..max.min(stack.len())]);
        let thread = jvmti.host().handle(&FakeThread::Stack(stack));
        prop_assert_eq!(agent.trace(thread, 0, max as jint), Ok(expected));
    }
}
