//! What no schedule controls never passes.

use std::time::Duration;

use pirn::explore::{Cause, Explorer};
use pirn::net::UnixStream;

use crate::assert_says;

#[track_caller]
fn assert_refused(program: impl Fn() + Send + Sync + 'static, text: &str) {
    let failure = Explorer::new().try_run(program).unwrap_err();
    assert_eq!(failure.cause(), Cause::Uncontrolled, "{failure}");
    assert_says(&failure, text);
}

#[test]
fn real_io() {
    assert_refused(|| drop(UnixStream::pair()), "'main' opens a socket");
    assert_refused(|| pirn::blocking(|| ()), "'main' calls pirn::blocking");
    let (stream, _peer) = UnixStream::pair().unwrap();
    let write = move || _ = std::io::Write::write(&mut &stream, b"x");
    assert_refused(write, "'main' uses a socket");
}

#[test]
fn a_wake_from_an_os_thread() {
    let program = || {
        let parked = pirn::spawn(pirn::park);
        pirn::yield_now();
        std::thread::scope(|scope| _ = scope.spawn(|| parked.thread().unpark()));
    };
    assert_refused(program, "from outside the exploration");
}

#[test]
fn a_thread_that_blocks_its_carrier() {
    #[inline(never)]
    fn block_for_ever() {
        loop {
            std::thread::park();
        }
    }
    let explorer = Explorer::new().patience(Duration::from_millis(200));
    let failure = explorer.try_run(block_for_ever).unwrap_err();
    assert_eq!(failure.cause(), Cause::Uncontrolled);
    assert_says(&failure, "has not come to a step for 200ms");
}

#[test]
fn an_exploration_within_another() {
    let nested = || _ = pirn::explore(|| ());
    let failure = Explorer::new().try_run(nested).unwrap_err();
    assert_says(&failure, "cannot run within another");
}
