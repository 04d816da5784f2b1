//! Takes the stacks of the threads that are running, for one recording.

use super::writer::Queue;
use super::{Event, feed, host};
use crate::Thread;
use crate::inspect::{State, dump};
use crate::os::monotonic_nanos;

pub(super) fn run(queue: &Queue) {
    let mut report = |thread, stack: Vec<u64>| {
        if !stack.is_empty() {
            let (event, now) = (Event::ExecutionSample, monotonic_nanos());
            queue.offer(feed::entry(event, thread, now, 0, stack));
        }
    };
    loop {
        std::thread::sleep(queue.options.sample_period);
        match host::host() {
            _ if !queue.is_open() => return,
            Some(host) => host.sample(&mut report),
            None => sample_carriers(&mut report),
        }
    }
}

fn sample_carriers(mut report: impl FnMut(Thread, Vec<u64>)) {
    for runtime in dump::all_runtimes() {
        for carrier in runtime.carriers() {
            if let Some(thread) = runtime.mounted_on(&carrier)
                && runtime.status(&thread).state == State::Running
                && let Ok(view) = runtime.stack(&thread)
            {
                report(thread, host::addresses(&view));
            }
        }
    }
}
