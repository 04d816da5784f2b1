//! Running a test in each of the runtime's modes, and waiting for its threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pirn::inspect::{Inspector, State};
use pirn::{Runtime, RuntimeBuilder, Thread};

/// Long enough for anything that is going to happen, on a loaded machine under an emulator.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A setting of the two unsafe switches. A test that uses one keeps to their contracts.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    /// Whether started threads move between carriers.
    pub migrate: bool,
    /// How many run stacks each carrier has, if stacks are compact.
    pub run_stacks: Option<usize>,
}

/// Neither switch.
pub const DEFAULT: Mode = Mode {
    migrate: false,
    run_stacks: None,
};
/// `migrate` alone.
pub const MIGRATE: Mode = Mode {
    migrate: true,
    run_stacks: None,
};
/// Every combination, and the compact ones again with a single run stack.
pub const MODES: [Mode; 6] = [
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
    /// The settings of a runtime in this mode.
    pub fn builder(self) -> RuntimeBuilder {
        // SAFETY: where a test holds a thread-local or lends its stack, it picks the mode itself.
        let builder = unsafe {
            Runtime::builder()
                .migrate(self.migrate)
                .compact_stacks(self.run_stacks.is_some())
        };
        builder.run_stacks(self.run_stacks.unwrap_or(1))
    }

    /// Starts a runtime in this mode, and says so in the test's output.
    pub fn runtime(self, carriers: usize) -> Runtime {
        println!("{self:?} on {carriers} carriers");
        self.builder().carriers(carriers).build().unwrap()
    }
}

/// Runs `test` in each mode, and checks that it leaves no thread behind.
pub fn in_each_mode(carriers: usize, test: impl Fn(&Runtime, Mode)) {
    for mode in MODES {
        let runtime = mode.runtime(carriers);
        test(&runtime, mode);
        runtime.shutdown(PATIENCE).unwrap();
    }
}

/// A signal that the runtime knows nothing of.
#[derive(Clone, Debug, Default)]
pub struct Flag(Arc<AtomicBool>);

impl Flag {
    /// Raises it for good.
    pub fn raise(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Whether it or a clone has been raised.
    #[inline(always)]
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Waits without any call into the runtime.
    pub fn spin_until_raised(&self) {
        let start = Instant::now();
        while !self.is_raised() {
            assert!(start.elapsed() < PATIENCE, "the flag was never raised");
            std::thread::yield_now();
        }
    }
}

/// Waits until `condition` holds, and panics if that takes longer than [`PATIENCE`].
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        pirn::sleep(Duration::from_micros(100));
    }
}

/// Waits until `thread` waits.
#[track_caller]
pub fn wait_until_waiting(inspector: &Inspector, thread: &Thread) {
    eventually(|| matches!(inspector.status(thread).state, State::Waiting { .. }));
}
