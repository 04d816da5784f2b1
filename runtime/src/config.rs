//! The settings of a runtime.

use std::num::NonZero;
use std::sync::Arc;
use std::{fmt, io, panic, thread};

use pirn_continuation::{Stack, StackError};

use crate::Runtime;
use crate::thread::state::MAX_CARRIERS;

const DEFAULT_STACK_SIZE: usize = 256 * 1024;
const DEFAULT_RUN_STACKS: usize = 128;
const DEFAULT_SPARE_CARRIERS: usize = 256;
pub(crate) const MAX_RUN_STACKS: usize = 1 << 16;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Config {
    pub(crate) carriers: usize,
    pub(crate) spare_carriers: usize,
    pub(crate) stack_size: usize,
    pub(crate) migrate: bool,
    pub(crate) compact_stacks: bool,
    /// For each carrier.
    pub(crate) run_stacks: usize,
}

type Wrap = dyn Fn(usize, &mut dyn FnMut()) + Send + Sync;

/// See [`RuntimeBuilder::around_carrier`].
#[derive(Clone)]
pub(crate) struct CarrierWrapper(pub(crate) Arc<Wrap>);

// Its panic ends the process.
impl panic::UnwindSafe for CarrierWrapper {}
impl panic::RefUnwindSafe for CarrierWrapper {}

impl fmt::Debug for CarrierWrapper {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
}

/// Sets a [`Runtime`] up. [`Runtime::builder`] makes one.
#[derive(Clone, Debug)]
#[must_use]
pub struct RuntimeBuilder {
    carriers: Option<usize>,
    config: Config,
    wrapper: CarrierWrapper,
}

impl RuntimeBuilder {
    pub(crate) fn new() -> Self {
        let config = Config {
            carriers: 0,
            spare_carriers: DEFAULT_SPARE_CARRIERS,
            stack_size: DEFAULT_STACK_SIZE,
            migrate: false,
            compact_stacks: false,
            run_stacks: DEFAULT_RUN_STACKS,
        };
        Self {
            carriers: None,
            config,
            wrapper: CarrierWrapper(Arc::new(|_, serve| serve())),
        }
    }

    /// The number of OS threads that run virtual threads, from 1 to 4,096. The default is one for
    /// each core that the process may use.
    pub fn carriers(mut self, carriers: usize) -> Self {
        self.carriers = Some(carriers);
        self
    }

    /// The most spare carriers. The default is 256, and with the carriers they are at most 4,096.
    ///
    /// A spare stands in for a carrier whose thread has blocked outside pirn for 10 ms, or computed
    /// for 100 ms without a [`poll`](crate::poll), while threads that could move are waiting. It does
    /// so at once for a thread that waits while it is [pinned](crate::vm::pin).
    pub fn spare_carriers(mut self, most: usize) -> Self {
        self.config.spare_carriers = most;
        self
    }

    /// The least size of each thread's stack. The default is 256 KiB. A stack takes memory only
    /// where it is touched.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.config.stack_size = bytes;
        self
    }

    /// Lets threads move between carriers after they have started, so that no carrier is idle while
    /// any thread could run. A thread that is unwinding never moves.
    ///
    /// # Safety
    ///
    /// Any call into this crate may return on another OS thread. Across each such call, no thread of
    /// this runtime, nor a library that it uses, may hold:
    ///
    /// - a value that is not `Send` and that is shared with its carrier or another thread, such as
    ///   an `Rc` cloned from a thread-local, or the guard of a `std` or C lock;
    /// - the address of a thread-local, or of `errno`. The compiler keeps such an address for the
    ///   length of a function, so one that uses a thread-local on both sides of the call must do so
    ///   through an `#[inline(never)]` function, such as [`last_os_error`](crate::last_os_error).
    pub unsafe fn migrate(mut self, migrate: bool) -> Self {
        self.config.migrate = migrate;
        self
    }

    /// Makes threads share a few [run stacks](Self::run_stacks). The used part of a waiting thread's
    /// stack is copied to the heap when another thread needs the room, and put back at the same
    /// address before it runs. A waiting thread then takes a few hundred bytes, not a page.
    ///
    /// # Safety
    ///
    /// While a thread is in a call into this crate, nothing else may use a pointer into its stack:
    /// not another thread, a thread-local, a signal handler or the kernel. A thread that needs to
    /// lend its locals can have a [private stack](crate::Builder::private_stack), as the thread of
    /// [`Runtime::run`] does.
    pub unsafe fn compact_stacks(mut self, compact: bool) -> Self {
        self.config.compact_stacks = compact;
        self
    }

    /// How many run stacks each carrier has under [`compact_stacks`](Self::compact_stacks), from 1
    /// to 65,536. The default is 128. Threads on the same run stack never run at once.
    pub fn run_stacks(mut self, count: usize) -> Self {
        self.config.run_stacks = count;
        self
    }

    /// Makes each carrier's OS thread, spares too, call `wrapper` with its index and `serve`, which
    /// runs threads until the runtime stops. A VM makes the carrier one of its own threads there.
    ///
    /// Throughout, [`current`](crate::current) is the carrier's own thread, and blocking calls block
    /// it. Neither [`build`](Self::build) nor the other carriers wait for a wrapper, and no spare
    /// stands in for one. `serve` never returns on a carrier that a shutdown leaves behind.
    ///
    /// The process aborts if `wrapper` panics, or does not call `serve` exactly once.
    pub fn around_carrier(
        mut self,
        wrapper: impl Fn(usize, &mut dyn FnMut()) + Send + Sync + 'static,
    ) -> Self {
        self.wrapper = CarrierWrapper(Arc::new(wrapper));
        self
    }

    /// Starts the carriers.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, an OS thread cannot be started, or hardware shadow stacks are
    /// on.
    pub fn build(self) -> io::Result<Runtime> {
        let (config, wrapper) = self.checked()?;
        Runtime::start(config, wrapper)
    }

    pub(crate) fn checked(self) -> io::Result<(Config, CarrierWrapper)> {
        let cores = || {
            thread::available_parallelism()
                .map_or(1, NonZero::get)
                .min(MAX_CARRIERS)
        };
        let carriers = self.carriers.unwrap_or_else(cores);
        check_count("carriers", carriers, MAX_CARRIERS)?;
        check_count("run_stacks", self.config.run_stacks, MAX_RUN_STACKS)?;
        check_stack_size(self.config.stack_size)?;
        let stack_size = Stack::rounded_size(self.config.stack_size);
        let config = Config {
            carriers,
            spare_carriers: self.config.spare_carriers.min(MAX_CARRIERS - carriers),
            stack_size,
            ..self.config
        };
        Ok((config, self.wrapper))
    }
}

fn check_count(setting: &str, count: usize, most: usize) -> io::Result<()> {
    if (1..=most).contains(&count) {
        return Ok(());
    }
    let message = format!("{setting} must be from 1 to {most}, not {count}");
    Err(io::Error::new(io::ErrorKind::InvalidInput, message))
}

pub(crate) fn check_stack_size(bytes: usize) -> io::Result<()> {
    if bytes <= Stack::MAX_SIZE {
        return Ok(());
    }
    Err(io::Error::new(
        io::ErrorKind::InvalidInput,
        StackError::TooLarge(bytes),
    ))
}
