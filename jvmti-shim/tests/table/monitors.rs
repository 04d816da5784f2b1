//! Raw monitors.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use pirn_jvmti::{Error, Result};

use crate::agent::{Agent, Ref};
use crate::live::{Live, eventually};

#[derive(Clone, Copy)]
struct Monitor(Agent, Ref);

impl Monitor {
    fn new(agent: Agent) -> Self {
        Self(
            agent,
            Ref::new(get!(agent, CreateRawMonitor(c"test".as_ptr())).unwrap()),
        )
    }

    fn enter(self) -> Result {
        call!(self.0, RawMonitorEnter(self.1.c()))
    }

    fn exit(self) -> Result {
        call!(self.0, RawMonitorExit(self.1.c()))
    }

    fn wait(self, millis: i64) -> Result {
        call!(self.0, RawMonitorWait(self.1.c(), millis))
    }

    fn notify(self) -> Result {
        call!(self.0, RawMonitorNotify(self.1.c()))
    }

    fn notify_all(self) -> Result {
        call!(self.0, RawMonitorNotifyAll(self.1.c()))
    }

    fn destroy(self) -> Result {
        call!(self.0, DestroyRawMonitor(self.1.c()))
    }

    fn locked<R>(self, body: impl FnOnce() -> R) -> R {
        self.enter().unwrap();
        let result = body();
        self.exit().unwrap();
        result
    }
}

#[test]
fn a_wait_gives_back_every_entry_after_its_timeout() {
    let live = Live::new(1);
    let monitor = Monitor::new(live.agent);
    monitor.locked(|| {
        monitor.locked(|| {
            let began = Instant::now();
            monitor.wait(5).unwrap();
            assert!(began.elapsed() >= Duration::from_millis(5));
        });
    });
    assert_eq!(monitor.exit(), Err(Error::NOT_MONITOR_OWNER));
}

#[test]
fn only_the_owner_may_use_a_monitor() {
    let live = Live::new(1);
    let monitor = Monitor::new(live.agent);
    monitor.enter().unwrap();
    let results = live.runtime.run(|| {
        [
            monitor.exit(),
            monitor.wait(1),
            monitor.notify(),
            monitor.notify_all(),
            monitor.destroy(),
        ]
    });
    assert_eq!(results, [Err(Error::NOT_MONITOR_OWNER); 5]);

    monitor.destroy().unwrap();
    let successor = Monitor::new(live.agent);
    assert_eq!(
        [monitor.enter(), monitor.destroy()],
        [Err(Error::INVALID_MONITOR); 2]
    );
    assert_eq!(successor.enter(), Ok(()));
    assert_eq!(
        Monitor(live.agent, Ref::CURRENT).enter(),
        Err(Error::INVALID_MONITOR)
    );
    assert_eq!(
        get!(live.agent, CreateRawMonitor(ptr::null())),
        Err(Error::NULL_POINTER)
    );
}

#[test]
fn a_monitor_excludes_virtual_and_os_threads_alike() {
    let live = Live::new(2);
    let monitor = Monitor::new(live.agent);
    let total = AtomicUsize::new(0);
    let count = || {
        for _ in 0..500 {
            monitor.locked(|| {
                let before = total.load(SeqCst);
                thread::yield_now();
                total.store(before + 1, SeqCst);
            });
        }
    };
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(count);
            scope.spawn(|| live.runtime.run(count));
        }
    });
    assert_eq!(total.into_inner(), 2000);
}

#[test]
fn notify_wakes_one_waiter_notify_all_the_rest_and_destroy_any_left() {
    let live = Live::new(1);
    let monitor = Monitor::new(live.agent);
    let (waiting, woken) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let wait = || {
        monitor.enter().unwrap();
        waiting.fetch_add(1, SeqCst);
        monitor.wait(0)?;
        woken.fetch_add(1, SeqCst);
        monitor.exit()
    };
    let reaches =
        |counter: &AtomicUsize, n| eventually(|| monitor.locked(|| counter.load(SeqCst) == n));
    thread::scope(|scope| {
        // A wait that timed out must not swallow a later notification.
        monitor.locked(|| monitor.wait(1)).unwrap();
        for _ in 0..3 {
            scope.spawn(wait);
        }
        reaches(&waiting, 3);
        monitor.locked(|| monitor.notify()).unwrap();
        reaches(&woken, 1);
        monitor.locked(|| monitor.notify_all()).unwrap();
        reaches(&woken, 3);

        let last = scope.spawn(wait);
        reaches(&waiting, 4);
        monitor.destroy().unwrap();
        assert_eq!(last.join().unwrap(), Err(Error::INVALID_MONITOR));
    });
}
