//! Tests of the runtime through the public API. Most run once in each mode.

mod bridges;
mod compact;
mod events;
mod fairness;
mod inspection;
mod locals;
mod migration;
mod scopes;
mod shutdown;
mod stacks;
mod suspension;
mod threads;
mod waiting;
mod watchdog;

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pirn::inspect::{Inspector, NativeFrame, StackView, State};
use pirn::{Runtime, RuntimeBuilder, Thread};

/// Long enough for anything that is going to happen, on a loaded machine under an emulator.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
struct Mode {
    migrate: bool,
    /// How many run stacks each carrier has, if stacks are compact.
    run_stacks: Option<usize>,
}

const DEFAULT: Mode = Mode {
    migrate: false,
    run_stacks: None,
};
const MIGRATE: Mode = Mode {
    migrate: true,
    run_stacks: None,
};
const MODES: [Mode; 6] = [
    DEFAULT,
    MIGRATE,
    Mode {
        migrate: false,
        run_stacks: Some(128),
    },
    Mode {
        migrate: true,
        run_stacks: Some(128),
    },
    Mode {
        migrate: false,
        run_stacks: Some(1),
    },
    Mode {
        migrate: true,
        run_stacks: Some(1),
    },
];

impl Mode {
    fn builder(self) -> RuntimeBuilder {
        // SAFETY: where a test holds a thread-local or lends its stack, it picks the mode itself.
        let builder = unsafe {
            Runtime::builder()
                .migrate(self.migrate)
                .compact_stacks(self.run_stacks.is_some())
        };
        builder.run_stacks(self.run_stacks.unwrap_or(1))
    }

    fn runtime(self, carriers: usize) -> Runtime {
        println!("{self:?} on {carriers} carriers");
        self.builder().carriers(carriers).build().unwrap()
    }
}

/// Runs `test` in each mode, and checks that it leaves no thread behind.
fn in_each_mode(carriers: usize, test: impl Fn(&Runtime, Mode)) {
    for mode in MODES {
        let runtime = mode.runtime(carriers);
        test(&runtime, mode);
        runtime.shutdown(PATIENCE).unwrap();
    }
}

#[derive(Clone, Default)]
struct Flag(Arc<AtomicBool>);

impl Flag {
    fn raise(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    #[inline(always)]
    fn is_raised(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Waits without any call into the runtime.
    fn spin_until_raised(&self) {
        let start = Instant::now();
        while !self.is_raised() {
            assert!(start.elapsed() < PATIENCE, "the flag was never raised");
            std::thread::yield_now();
        }
    }
}

#[track_caller]
fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        pirn::sleep(Duration::from_micros(100));
    }
}

#[track_caller]
fn wait_until_waiting(inspector: &Inspector, thread: &Thread) {
    eventually(|| matches!(inspector.status(thread).state, State::Waiting { .. }));
}

fn park_until_cancelled() {
    while !pirn::is_cancelled() {
        pirn::park();
    }
}

fn name_of(frame: &NativeFrame) -> String {
    frame.symbol().name.unwrap_or_default()
}

/// The visible frames down to the thread's closure, by the last part of their names.
fn calls(view: &StackView<NativeFrame>) -> Vec<String> {
    let names: Vec<_> = view.frames().iter().map(name_of).collect();
    assert!(
        names
            .last()
            .is_some_and(|oldest| oldest.contains("thread_main")),
        "{names:?}"
    );
    let short = names
        .iter()
        .map(|name| name.rsplit("::").next().unwrap().to_owned());
    let plumbing = |name: &String| {
        ["{", "thread_main", "call_once"]
            .iter()
            .any(|part| name.contains(part))
    };
    short.take_while(|name| !plumbing(name)).collect()
}

/// Defines functions that call each other in the order given, and then `$leaf`.
macro_rules! chain {
    ($outer:ident $(, $inner:ident)* => $leaf:expr) => {
        #[inline(never)]
        fn $outer(flag: &crate::Flag) {
            chain!(@call flag $($inner)* => $leaf);
            // Rules out a tail call, and merging with another function.
            std::hint::black_box(stringify!($outer));
        }
    };
    (@call $flag:ident => $leaf:expr) => {
        while !$flag.is_raised() { $leaf }
    };
    (@call $flag:ident $next:ident $($rest:ident)* => $leaf:expr) => {
        chain!($next $(, $rest)* => $leaf);
        $next($flag)
    };
}
use chain;

/// Checks its own locals after `pause`, at each of `depth` levels.
#[inline(never)]
fn with_checked_frames(seed: u64, depth: u32, pause: &dyn Fn()) {
    let locals = [seed ^ u64::from(depth); 8];
    let locals = black_box(&locals);
    if depth > 0 {
        with_checked_frames(seed, depth - 1, pause);
    }
    pause();
    assert_eq!(*black_box(locals), [seed ^ u64::from(depth); 8]);
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
