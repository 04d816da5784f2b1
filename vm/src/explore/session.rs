//! From the start of the carrier to the verdict.

use std::process;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pirn::Handle;
use pirn::explore::host::{self, Fault, Outcome, Script};
use pirn::explore::{Cause, Explorer, Failure};
use pirn_launcher::{Action, AgentLibrary, Exploration, LaunchMode};

use super::forks::{Forks, Parent};
use super::places::{self, Places};
use super::{IS_ON, IS_PLAYING, is_directed, is_playing, outside, warm_up};
use crate::prelude::*;
use crate::thread::{self, Attachment};
use crate::{boot, throw, trace};

/// For native code, and for calls that go from Java to Rust and back.
const STACK_BYTES: usize = 2 << 20;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

/// The exit codes: a schedule has failed, or there is no telling whether one would.
const FAILED: i32 = 1;
const NO_VERDICT: i32 = 2;

static RUNTIME: OnceLock<Handle> = OnceLock::new();

/// Who is told how the run of this process has ended.
static AUDIENCE: OnceLock<Audience> = OnceLock::new();

enum Audience {
    Parent(Parent),
    User(Script),
}

enum Task {
    Explore(Explorer),
    Replay(Script),
}

static TASK: OnceLock<Task> = OnceLock::new();

fn task(settings: &Exploration) -> Result<Task, String> {
    let options = boot::options();
    if let Action::Run {
        mode: LaunchMode::Source,
        ..
    } = options.action
    {
        return Err("a source file cannot be explored or replayed: compile it first".into());
    }
    if let Some(token) = &settings.token {
        let script = token.parse().map_err(|it: Failure| it.to_string())?;
        return Ok(Task::Replay(script));
    }
    if !(options.agents.is_empty() && options.recordings.is_empty()) {
        let message = "-XX:ExploreSchedules runs each schedule in a process of its own, which no \
                       agent or recording can follow: use them with -XX:ReplaySchedule";
        return Err(message.into());
    }
    let first = settings.first_seed;
    let mut explorer = Explorer::new().seeds(first..first + settings.schedules);
    if let Some(strategy) = &settings.strategy {
        explorer = explorer.strategy(strategy.parse().map_err(|it: Failure| it.to_string())?);
    }
    if let Some(steps) = settings.max_steps {
        explorer = explorer.max_steps(steps);
    }
    if let Some(time) = settings.max_stall {
        explorer = explorer.max_stall(time);
    }
    Ok(Task::Explore(explorer))
}

/// Starts the carrier, and on it the VM's main thread.
pub(crate) fn start(settings: &Exploration, main: fn()) {
    static HAS_STARTED: OnceLock<()> = OnceLock::new();
    let task = task(settings).unwrap_or_else(|message| {
        complain!("pirn-java: {message}");
        process::exit(NO_VERDICT)
    });
    TASK.get_or_init(|| task);
    IS_ON.store(true, Relaxed);
    let main = move || {
        // The OS thread that starts the carrier must hold no lock at a fork.
        HAS_STARTED.wait();
        RUNTIME.get_or_init(Handle::current);
        main();
    };
    host::start(Places, STACK_BYTES, main, stopped).unwrap_or_else(|error| boot::fail(error));
    HAS_STARTED.get_or_init(|| ());
}

/// Where a thread that the caller starts is to run, if the schedule is to control it.
#[inline]
pub(crate) fn runtime() -> Option<&'static Handle> {
    RUNTIME.get().filter(|_| is_directed())
}

/// Runs `program`, which ends its process, under each schedule. `class` is the main class.
pub(crate) fn run(main: Attachment, class: &'static Class, program: impl FnOnce(Attachment)) -> ! {
    warm_up::warm_up(main.thread(), class);
    let play = |main: Attachment, script: &Script, audience: Audience| -> ! {
        AUDIENCE.get_or_init(|| audience);
        host::begin(script);
        outside::follow_seed(main.thread(), script.seed());
        IS_PLAYING.store(true, Relaxed);
        program(main);
        unreachable!("the program ends its process")
    };
    let explorer = match TASK.wait() {
        Task::Replay(script) => play(main, script, Audience::User(script.clone())),
        Task::Explore(explorer) => explorer,
    };
    main.thread().leave();
    let settings = boot::options().exploration.as_ref();
    let patience = settings.and_then(|settings| settings.patience);
    let mut forks = Forks::new(patience.unwrap_or(DEFAULT_PATIENCE));
    let mut unplayed = Some((main, play));
    let verdict = explorer.drive(|script| {
        forks.run(script.is_told(), |parent| {
            let (main, play) = unplayed.take().expect("each child has its own");
            main.thread().enter();
            play(main, script, Audience::Parent(parent))
        })
    });
    drop(forks);
    boot::exit(match verdict {
        Ok(report) => {
            complain!("pirn-java: {report}");
            0
        }
        Err(failure) => announce(&failure),
    })
}

/// Returns the exit code.
fn announce(failure: &Failure) -> i32 {
    complain!("pirn-java: {failure}");
    if let Some(token) = failure.token() {
        complain!("\nTo replay it: -XX:ReplaySchedule={token}");
    }
    match failure.cause() {
        Cause::Panic | Cause::Exit | Cause::Deadlock | Cause::Livelock => FAILED,
        _ => NO_VERDICT,
    }
}

/// Returns the exit code of a replay. A child of an exploration ends here.
fn report(outcome: Outcome) -> i32 {
    IS_PLAYING.store(false, Relaxed);
    match AUDIENCE.get() {
        Some(Audience::Parent(parent)) => parent.report(&outcome),
        Some(Audience::User(script)) => announce(&script.judge(outcome)),
        None => boot::abort("every thread waits, before the program has begun"),
    }
}

/// Ends the run with `fault`, after `last_words`, in which the caller takes no more steps.
pub(super) fn fail(fault: Fault, last_words: impl FnOnce()) -> ! {
    host::fail(fault);
    IS_PLAYING.store(false, Relaxed);
    last_words();
    boot::exit(report(host::end().expect("the caller is directed")))
}

/// The code to exit with, where the program has asked for `code`.
pub(crate) fn exit_code(code: i32) -> i32 {
    if !is_playing() {
        return code;
    }
    if code != 0 {
        let message = format!("the program exited with status {code}");
        host::fail(Fault::new(Cause::Exit, message).at(code.to_string()));
    }
    report(host::end().expect("the caller is directed"))
}

/// Ends the run, if there is one, once `dispatch` has handed the pending exception on.
pub(crate) fn note_uncaught(thread: &JavaThread, dispatch: impl FnOnce()) {
    let Some(exception) = thread.pending_exception().filter(|_| is_playing()) else {
        return dispatch();
    };
    let (class, exception) = (exception.class(), thread.local(exception));
    let text = throw::MESSAGE.get_raw(exception).map(string::to_text);
    let message = format!(
        "uncaught exception in thread \"{}\": {class}{}",
        thread
            .object()
            .map(places::name_of)
            .unwrap_or_default()
            .escape_debug(),
        text.map_or_else(String::new, |text| format!(": {text}"))
    );
    let origin = trace::origin(exception).map(|(method, bci)| format!("{method}@{bci}"));
    let origin = format!("{class} {}", origin.unwrap_or_default());
    fail(Fault::new(Cause::Panic, message).at(origin), dispatch)
}

/// Called on the carrier, when no thread can go on.
fn stopped(outcome: Outcome) {
    let code = report(outcome);
    let jdwp = AgentLibrary::Name("jdwp".into());
    if (boot::options().agents.iter()).any(|agent| agent.library == jdwp) {
        complain!("\nThe threads stay as they are, for the debugger.");
        loop {
            std::thread::park();
        }
    }
    // Agents hear of the VM's end on a thread that it knows.
    let _attachment = thread::attach(Some("DestroyJavaVM"), None, false);
    boot::exit(code)
}
