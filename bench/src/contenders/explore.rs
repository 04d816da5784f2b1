//! Exploring schedules, with pirn and with shuttle. Each program is written once for both.

use std::time::Instant;

use anyhow::Result;
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, Runner};

use super::{Contender, Rounds, Setup};
use crate::round::Round;
use crate::workload::Workload;

/// What each thread does: additions, or messages.
const EACH: u64 = 10;

/// As deep as pirn's default.
const PCT_DEPTH: usize = 3;

/// Takes the number of threads, and panics if its result is wrong.
type Program = fn(u64);

/// Defines `program` over the names that its module has imported.
macro_rules! programs {
    ($($unpoison:ident)?) => {
        use std::sync::Arc;
        use std::sync::atomic::Ordering::SeqCst;

        use super::{EACH, Program, Workload};

        pub(super) fn program(workload: Workload) -> Option<Program> {
            match workload {
                Workload::ExploreAtomic => Some(atomic),
                Workload::ExploreMutex => Some(mutex),
                Workload::ExploreChannel => Some(channel),
                _ => None,
            }
        }

        /// Runs `own` beside threads that repeat `action`, and joins them.
        fn repeat(threads: u64, action: impl Fn() + Clone + Send + 'static, own: impl FnOnce()) {
            let work = move || (0..EACH).for_each(|_| action());
            let threads: Vec<_> = (0..threads).map(|_| spawn(work.clone())).collect();
            own();
            for thread in threads {
                thread.join().expect("it does not panic");
            }
        }

        fn atomic(threads: u64) {
            let count = Arc::new(AtomicU64::new(0));
            let shared = Arc::clone(&count);
            repeat(threads, move || _ = shared.fetch_add(1, SeqCst), || ());
            assert_eq!(count.load(SeqCst), threads * EACH);
        }

        fn mutex(threads: u64) {
            let count = Arc::new(Mutex::new(0));
            let shared = Arc::clone(&count);
            repeat(threads, move || *shared.lock()$(.$unpoison())? += 1, || ());
            assert_eq!(*count.lock()$(.$unpoison())?, threads * EACH);
        }

        fn channel(threads: u64) {
            let (sender, receiver) = bounded::<u64>(2);
            let send = move || sender.send(1).expect("it has a receiver");
            repeat(threads, send, || {
                let messages = (0..threads * EACH).map(|_| receiver.recv());
                assert_eq!(messages.sum::<Result<u64, _>>(), Ok(threads * EACH));
            });
        }
    };
}

mod ours {
    use pirn::channel::bounded;
    use pirn::spawn;
    use pirn::sync::Mutex;
    use pirn::sync::atomic::AtomicU64;

    programs!();
}

mod theirs {
    use shuttle::sync::Mutex;
    use shuttle::sync::atomic::AtomicU64;
    use shuttle::sync::mpsc::sync_channel as bounded;
    use shuttle::thread::spawn;

    programs!(unwrap);
}

/// Rounds whose result is the schedules that have passed.
pub(super) fn start(setup: Setup) -> Result<Rounds> {
    let program = match setup.contender {
        Contender::Pirn => ours::program(setup.workload),
        Contender::ShuttleRandom | Contender::ShuttlePct => theirs::program(setup.workload),
        _ => None,
    };
    let program = program.ok_or_else(|| setup.unsupported())?;
    Ok(Box::new(move |job| {
        let (start, count) = (Instant::now(), job.repeats as usize);
        let body = move || program(job.size);
        let schedules = match setup.contender {
            Contender::ShuttleRandom => {
                Runner::new(RandomScheduler::new(count), Config::new()).run(body) as u64
            }
            Contender::ShuttlePct => {
                Runner::new(PctScheduler::new(PCT_DEPTH, count), Config::new()).run(body) as u64
            }
            _ => {
                let explorer = pirn::explore::Explorer::new().schedules(job.repeats);
                explorer.try_run(body)?.schedules
            }
        };
        Ok(Round::since(start, schedules))
    }))
}
