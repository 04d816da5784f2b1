//! Explores a Rust closure.
//!
//! The whole search runs on the carrier, so a schedule costs no system call. The caller only
//! watches for a thread that never comes to a step.
//!
//! Threads that a failed run leaves behind are leaked. Unwinding them would not be sound: a scope
//! would end before its threads, and a wait would leave its entry in a queue.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};
use std::time::Duration;
use std::{env, panic};

use super::explorer::cannot_start;
use super::host::{Host, Place};
use super::script::Fault;
use super::stage::{Stage, Steps};
use super::{Cause, Explorer, Failure, Report, is_directed};
use crate::channel::{self, Receiver, RecvTimeoutError};
use crate::inspect::{Blocker, Inspector, NativeFrame, Symbol};
use crate::scheduler::Shared;
use crate::{Handle, Runtime, StackError, Thread};

const REPLAY: &str = "PIRN_REPLAY";
const SEEDS: &str = "PIRN_EXPLORE_SEEDS";

/// Patience is counted in so many looks, so the time for which a debugger stops the process is not.
const LOOKS: u32 = 20;

thread_local! {
    /// The message and the place of the last panic on this carrier.
    static LAST_PANIC: RefCell<Option<(Option<String>, String)>> = const { RefCell::new(None) };
}

impl Explorer {
    /// Explores `body`, and prints the report.
    ///
    /// # Panics
    ///
    /// With the [`Failure`], if there is one.
    #[track_caller]
    pub fn run(&self, body: impl Fn() + Send + Sync + 'static) -> Report {
        match self.try_run(body) {
            Ok(report) => {
                eprintln!("{report}");
                report
            }
            Err(failure) => panic!("{failure:?}"),
        }
    }

    /// Runs `body` as a virtual thread, once for each schedule. A run lasts until all its threads
    /// have ended. `body` should make all that they share, and not keep it in a static.
    ///
    /// # Errors
    ///
    /// If a thread ends with a panic, even one that is joined, and for each other [`Cause`]. The
    /// threads that a failed run leaves are leaked.
    pub fn try_run(&self, body: impl Fn() + Send + Sync + 'static) -> Result<Report, Failure> {
        if is_directed() {
            return Err(cannot_start("one exploration cannot run within another"));
        }
        let (explorer, body) = (self.with_environment()?, Arc::new(body));
        let (sender, receiver) = channel::bounded(1);
        silence_panics();
        let opened = Stage::open(
            Runtime::builder(),
            Steps::Own,
            Native,
            move |stage, carrier| {
                _ = sender.send(explorer.drive(|script| {
                    stage.director.borrow_mut().begin_afresh(carrier, script);
                    stage.set_clock(script);
                    let body = Arc::clone(&body);
                    drop(crate::spawn(move || body()));
                    stage.play(carrier);
                    stage.take_outcome()
                }));
            },
        );
        let shared = opened.map_err(|error| cannot_start(format!("no carrier starts: {error}")))?;
        crate::uncancellable(|| watch(shared, &receiver, self.patience))
    }

    fn with_environment(&self) -> Result<Self, Failure> {
        let variable = |name: &str| env::var_os(name).map(|text| text.display().to_string());
        let mut explorer = self.clone();
        explorer.token = explorer.token.or_else(|| variable(REPLAY));
        let Some(text) = variable(SEEDS).filter(|_| !self.is_exhaustive()) else {
            return Ok(explorer);
        };
        let malformed = || cannot_start(format!("{SEEDS} must be FIRST..END, not {text:?}"));
        Ok(explorer.seeds(range(&text).ok_or_else(malformed)?))
    }
}

fn range(text: &str) -> Option<Range<u64>> {
    let (first, end) = text.split_once("..")?;
    Some(first.parse().ok()?..end.parse().ok()?)
}

/// Waits for the result of the search, unless one thread keeps the carrier for too long.
fn watch(
    shared: Arc<Shared>,
    result: &Receiver<Result<Report, Failure>>,
    patience: Duration,
) -> Result<Report, Failure> {
    let (post, mut mounts, mut looks) = (&shared.posts[0], 0, 0);
    loop {
        match result.recv_timeout(patience / LOOKS) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => {}
            Err(_) => unreachable!("the carrier answers, or ends the process"),
        }
        let before = std::mem::replace(&mut mounts, post.activity.mounts.load(Relaxed));
        let held = post.mounted(0).filter(|_| mounts == before);
        looks = if held.is_some() { looks + 1 } else { 0 };
        if let Some(thread) = held.filter(|_| looks >= LOOKS) {
            let message = format!(
                "a thread has not come to a step for {patience:?}. It blocks outside pirn, as on \
                 a std lock or in real I/O, or it loops on something that is not pirn's, such as \
                 a std atomic."
            );
            let stack = Inspector::new(Arc::clone(&shared)).stack(&thread);
            let story = stack.map_or_else(|_| String::new(), |stack| stack.to_string());
            return Err(Failure::new(Fault::new(Cause::Uncontrolled, message)).told(story));
        }
    }
}

/// Keeps the panics of explored threads from being printed, hundreds of times over as a failure is
/// shrunk. Any other panic goes to the hook that was there.
fn silence_panics() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let is_explored = Stage::with(|stage, carrier| {
                Some(stage.steps == Steps::Own && carrier.is_carrying())
            });
            if is_explored != Some(true) || cfg!(panic = "abort") {
                return previous(info);
            }
            let message = info.payload_as_str().map(str::to_owned);
            LAST_PANIC.set(info.location().map(|place| (message, place.to_string())));
        }));
    });
}

/// Fails the run, if the calling thread is being explored. It is ending with `payload`.
#[cold]
pub(crate) fn note_panic(payload: &(dyn Any + Send)) {
    Stage::ask(|director| {
        let text = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        let hooked = LAST_PANIC.take();
        let hooked = hooked.filter(|(message, _)| message.as_deref() == text);
        let place = hooked.map_or_else(String::new, |(_, place)| format!(" at {place}"));
        let name = director.name_of_mounted(crate::current().name());
        let fault = match payload.downcast_ref::<StackError>() {
            Some(error) => Fault::new(Cause::Setup, format!("{name} could not start: {error}")),
            None => {
                let text = text.unwrap_or("(the payload is not text)");
                let message = format!("thread '{name}' panicked{place}:\n{text}");
                Fault::new(Cause::Panic, message).at(place)
            }
        };
        director.conclude(Some(fault));
    });
}

struct Native;

impl Host for Native {
    fn place(&self, thread: &Thread, is_waiting: bool) -> Place {
        let inspector = Handle::current().inspector();
        let stack = inspector.stack(thread).unwrap_or_default();
        let symbols = stack.frames().iter().map(NativeFrame::symbol);
        let mut calls = symbols.flat_map(|outer| outer.inlined.clone().into_iter().chain([outer]));
        Place {
            name: thread.name().map(str::to_owned),
            action: None,
            site: calls.find(|call| !call.is_plumbing()).and_then(site),
            holder: match inspector.blocker(thread).filter(|_| is_waiting) {
                Some(Blocker::Lock { owner, .. }) => owner,
                _ => None,
            },
        }
    }
}

/// The file and line, or without debug information the function.
fn site(call: Symbol) -> Option<String> {
    let Some((file, line)) = call.file.zip(call.line) else {
        return call.name;
    };
    let (file, here) = (Path::new(&file), env::current_dir().unwrap_or_default());
    let file = file.strip_prefix(here).unwrap_or(file);
    Some(format!("{}:{line}", file.display()))
}
