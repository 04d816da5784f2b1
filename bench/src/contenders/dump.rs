//! A dump of every thread of pirn, and how long it holds one up.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use pirn::Runtime;

use super::parked::Parked;
use crate::round::Round;
use crate::workload::Job;

const TICK: Duration = Duration::from_micros(100);

/// Dumps from outside the runtime, as a signal would.
pub(super) fn round(runtime: &Runtime, job: Job) -> Round {
    let parked = Parked::start(runtime, job.size, job.repeats - 1);
    let (gap, (text, time)) = longest_gap(runtime, || {
        let start = Instant::now();
        // The alternate form leaves no thread out.
        let text = format!("{:#}", runtime.dump());
        (text, start.elapsed())
    });
    let (quiet_gap, ()) = longest_gap(runtime, || thread::sleep(time));
    parked.release();
    Round {
        nanos: time.as_nanos() as u64,
        result: count_parked(&text, job.repeats),
        gap,
        quiet_gap,
        ..Round::default()
    }
}

/// The threads that the text lists above a stack with `depth` frames of `park_below`.
fn count_parked(text: &str, depth: u64) -> u64 {
    let is_parked = |group: &&str| group.matches("park_below").count() as u64 == depth;
    let is_thread = |line: &&str| line.starts_with("  ") && !line.starts_with("   ");
    let lines = text.split("\n\n").filter(is_parked).flat_map(str::lines);
    lines.filter(is_thread).count() as u64
}

/// The most nanoseconds between the ticks of a thread while `work` runs.
fn longest_gap<T>(runtime: &Runtime, work: impl FnOnce() -> T) -> (u64, T) {
    let ticking = Arc::new(AtomicBool::new(false));
    let still_ticking = Arc::clone(&ticking);
    let ticker = runtime.spawn(move || {
        let (mut longest, mut last) = (Duration::ZERO, Instant::now());
        still_ticking.store(true, Relaxed);
        loop {
            pirn::sleep(TICK);
            let is_last = !still_ticking.load(Relaxed);
            let now = Instant::now();
            (longest, last) = (longest.max(now - last), now);
            if is_last {
                return longest.as_nanos() as u64;
            }
        }
    });
    while !ticking.load(Relaxed) {
        thread::sleep(TICK);
    }
    let outcome = work();
    ticking.store(false, Relaxed);
    (ticker.join().expect("the ticker failed"), outcome)
}
