//! A bare resume and suspend, on pirn's continuations and on corosensei's.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use pirn_continuation::{Continuation, Stack, Step, Suspender};

use super::{Contender, Rounds, Setup};
use crate::round::Round;
use crate::workload::{Job, Workload};

/// The size of corosensei's default stack.
const STACK_BYTES: usize = 1 << 20;

pub(super) fn start(setup: Setup) -> Result<Rounds> {
    ensure!(setup.workload == Workload::Switch, setup.unsupported());
    Ok(match setup.contender {
        Contender::Corosensei => Box::new(|job| Ok(corosensei(job))),
        _ => Box::new(pirn),
    })
}

fn pirn(job: Job) -> Result<Round> {
    let stack = Stack::new(STACK_BYTES)?;
    let body = move |suspender: &Suspender<u64, u64>, first: u64| {
        echo(job.size, first, |value| suspender.suspend(value))
    };
    // SAFETY: the body borrows nothing and uses no thread-local, and it is dropped on this thread.
    let mut continuation = unsafe { Continuation::<u64, u64, ()>::new(stack, body) };
    Ok(drive(job, |value| match continuation.resume(value) {
        Step::Suspended(value) => value,
        Step::Returned(()) => unreachable!("the body never returns"),
    }))
}

fn corosensei(job: Job) -> Round {
    let mut coroutine = Coroutine::new(move |yielder: &Yielder<u64, u64>, first: u64| {
        echo(job.size, first, |value| yielder.suspend(value))
    });
    drive(job, |value| match coroutine.resume(value) {
        CoroutineResult::Yield(value) => value,
        CoroutineResult::Return(()) => unreachable!("the body never returns"),
    })
}

/// Hands each value that comes out back in.
#[inline(never)]
fn drive(job: Job, mut resume: impl FnMut(u64) -> u64) -> Round {
    let start = Instant::now();
    Round::since(start, (0..job.repeats).fold(0, |value, _| resume(value)))
}

/// For ever adds `depth + 1` to a value, and suspends with it from `depth` calls down.
fn echo(depth: u64, mut value: u64, suspend: impl Fn(u64) -> u64 + Copy) {
    if depth == 0 {
        loop {
            value = suspend(value + 1);
        }
    }
    loop {
        value = descend(depth, value + 1, suspend);
    }
}

/// Returning from these calls after a switch is what tests the processor's return predictor.
#[inline(never)]
fn descend(calls: u64, value: u64, suspend: impl Fn(u64) -> u64 + Copy) -> u64 {
    // `black_box` keeps the recursion from becoming a loop.
    black_box(match calls {
        1 => bottom(value + 1, suspend),
        _ => descend(calls - 1, value + 1, suspend),
    })
}

/// Apart from `descend`, or every level would save the registers that a switch clobbers.
#[inline(never)]
fn bottom(value: u64, suspend: impl Fn(u64) -> u64) -> u64 {
    suspend(value)
}
