//! The virtual clock.

use std::time::{Duration, Instant};

use pirn::explore::Explorer;
use pirn::sync::atomic::AtomicBool;
use pirn::sync::atomic::Ordering::SeqCst;

use crate::{beside, exhaustive, results};

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn an_hour_of_sleeps_takes_no_real_time() {
    let real_start = Instant::now();
    let slept = results(exhaustive(None), || {
        let start = pirn::now();
        (0..3600).for_each(|_| pirn::sleep(SECOND));
        (pirn::now() - start).as_millis()
    });
    assert_eq!(slept, [3_600_000]);
    eprintln!("it took {:?}", real_start.elapsed());
}

#[test]
fn a_timeout_comes_early_only_within_the_stall() {
    let answers = |explorer: Explorer, timeout: Duration| {
        results(explorer, move || {
            let (sender, receiver) = pirn::channel::bounded(1);
            let deadline = pirn::now() + timeout;
            let receive = || receiver.recv_deadline(deadline).is_ok();
            beside(|| sender.send(()).unwrap(), receive)
        })
    };
    assert_eq!(answers(exhaustive(None), 5 * SECOND), [false, true]);
    assert_eq!(answers(exhaustive(None), 6 * SECOND), [true]);
    assert_eq!(answers(exhaustive(Some(0)), SECOND), [true]);
    let stalling = |time: Duration| exhaustive(None).max_stall(time);
    assert_eq!(answers(stalling(Duration::ZERO), SECOND), [true]);
    assert_eq!(answers(stalling(Duration::MAX), 99 * SECOND), [false, true]);
}

#[test]
fn time_passes_for_threads_that_spin() {
    Explorer::new().schedules(2).max_steps(30_000).run(|| {
        let (flag, start) = (AtomicBool::new(false), pirn::now());
        while pirn::now() < start + Duration::from_millis(1) {}
        let set_late = || {
            (0..3).for_each(|_| pirn::sleep(3600 * SECOND));
            flag.store(true, SeqCst);
        };
        beside(set_late, || while !flag.load(SeqCst) {});
    });
}
