//! A tour of pirn: a million threads, the frames that a debugger must not see, and JDWP error 113.
//!
//! Run it with `cargo xtask demo`. It fails if an outcome is not as it describes.

use std::error::Error;
use std::hint::{black_box, spin_loop};
use std::process::ExitCode;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};
use std::{fs, thread};

use jvmti_bindings::env::Jvmti;
use pirn::inspect::{Inspector, State, Visibility};
use pirn::{JoinHandle, Runtime, Thread};
use pirn_jvmti::error113::{Walk, jdwp_frames};
use pirn_jvmti::{Capabilities, RuntimeAgents};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const THREADS: usize = 1_000_000;
const COLUMN: usize = 46;

fn main() -> ExitCode {
    match a_million_threads().and_then(|()| inspection()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("\nThe demo failed: {error}");
            ExitCode::FAILURE
        }
    }
}

fn a_million_threads() -> Outcome {
    static PARKING: AtomicUsize = AtomicUsize::new(0);
    static RELEASED: AtomicBool = AtomicBool::new(false);

    fn wait_for_release(number: usize) -> usize {
        PARKING.fetch_add(1, Relaxed);
        while !RELEASED.load(Acquire) {
            pirn::park();
        }
        number
    }

    heading("1. A million threads, with compact_stacks");
    // SAFETY: no thread shares a pointer into its stack.
    let runtime = unsafe { Runtime::builder().compact_stacks(true) }.build()?;
    let (memory_before, began) = (memory_in_use()?, Instant::now());
    let threads: Vec<JoinHandle<usize>> = runtime.run(|| {
        let spawn = |number| pirn::spawn(move || wait_for_release(number));
        let threads = (0..THREADS).map(spawn).collect();
        while PARKING.load(Relaxed) < THREADS {
            pirn::yield_now();
        }
        threads
    });
    let (to_park, memory) = (began.elapsed(), memory_in_use()? - memory_before);

    let began = Instant::now();
    RELEASED.store(true, Release);
    let sum: usize = runtime.run(|| {
        threads.iter().for_each(|thread| thread.thread().unpark());
        threads
            .into_iter()
            .filter_map(|thread| thread.join().ok())
            .sum()
    });
    let to_join = began.elapsed();

    for (what, time) in [
        ("Started and parked", to_park),
        ("Woken and joined", to_join),
    ] {
        let each = time.as_nanos() / THREADS as u128;
        println!(
            "  {what:<20}{:>6} ms   {each:>6} ns a thread",
            time.as_millis()
        );
    }
    let (mebibytes, each) = (memory >> 20, memory / THREADS);
    println!(
        "  {:<20}{mebibytes:>6} MiB  {each:>6} bytes a thread",
        "Memory while parked"
    );
    println!("\n  Memory is the growth of resident pages and page tables, join handles included.");
    ensure(
        sum == (0..THREADS).sum::<usize>(),
        "not every thread returned its number",
    )
}

/// Resident memory and page tables, in bytes.
fn memory_in_use() -> Outcome<usize> {
    let status = fs::read_to_string("/proc/self/status")?;
    let lines = status
        .lines()
        .filter(|it| it.starts_with("VmRSS:") || it.starts_with("VmPTE:"));
    let kibibytes = lines
        .filter_map(|line| line.split_whitespace().nth(1))
        .map(str::parse::<usize>);
    Ok(kibibytes.sum::<Result<usize, _>>()? * 1024)
}

static DONE: AtomicBool = AtomicBool::new(false);

#[inline(never)]
fn serve_request() {
    query_database();
    black_box("served");
}

#[inline(never)]
fn query_database() {
    while !DONE.load(Acquire) {
        pirn::park();
    }
}

#[inline(never)]
fn keep_carrier_busy() {
    while !DONE.load(Acquire) {
        spin_loop();
    }
}

/// Sets the scene for parts 2 and 3: one parked thread, and a carrier with another one mounted.
fn inspection() -> Outcome {
    let runtime = Runtime::builder().carriers(1).build()?;
    let inspector = runtime.inspector();
    let spawn = |name: &str| pirn::Builder::new().name(name.to_owned());
    let request = spawn("request-1").spawn_on(&runtime.handle(), serve_request)?;
    wait_until(|| {
        matches!(
            inspector.status(request.thread()).state,
            State::Waiting { .. }
        )
    })?;
    let busy = spawn("busy").spawn_on(&runtime.handle(), keep_carrier_busy)?;
    wait_until(|| inspector.carrier_of(busy.thread()).is_some())?;
    let subjects = [request.thread().clone(), inspector.carriers().remove(0)];

    heading("2. Raw frames, and the frames that a debugger sees");
    println!("  Switching and mounting are real calls. One filter hides them from every answer.");
    for thread in &subjects {
        show_frames(&inspector, thread)?;
    }
    error_113(&runtime, &subjects)?;

    DONE.store(true, Release);
    request.thread().unpark();
    ensure(
        request.join().is_ok() && busy.join().is_ok(),
        "an inspected thread panicked",
    )
}

fn show_frames(inspector: &Inspector, thread: &Thread) -> Outcome {
    let stack = inspector.stack(thread)?;
    let name = thread.name().unwrap_or_default();
    println!("\n  {:<COLUMN$}   {name}: visible", format!("{name}: raw"));
    println!("  {0}   {0}", "-".repeat(COLUMN));
    let mut depth = 0;
    for (frame, visibility) in stack.raw() {
        let function = frame
            .symbol()
            .name
            .unwrap_or_else(|| format!("{:#x}", frame.address()));
        print!("  {:<COLUMN$}   ", shorten(&function, COLUMN));
        if visibility == Visibility::Visible {
            println!("{depth:>2} {}", shorten(&function, COLUMN - 3));
            depth += 1;
        } else {
            println!("   (hidden)");
        }
    }
    let hidden = stack.raw().count() - depth;
    ensure(
        depth > 0 && hidden > 0,
        "a stack did not have both kinds of frame",
    )
}

fn error_113(runtime: &Runtime, subjects: &[Thread]) -> Outcome {
    heading("3. JDWP error 113");
    println!(
        "  For a thread's frames, a JDWP server calls GetFrameCount and asks GetStackTrace for
  exactly that many. A walk that counts hidden frames against that limit comes up short, and the
  server replies with error 113. These calls go through the JVMTI C function table."
    );
    let agents = RuntimeAgents::new(runtime);
    agents.start();
    // SAFETY: the `JavaVM` is valid until `agents` is dropped, which is after `jvmti`.
    let jvmti = unsafe { Jvmti::from_java_vm_raw(agents.java_vm().cast()) }
        .map_err(|code| format!("GetEnv returned {code}"))?;
    jvmti
        .add_capabilities(&Capabilities::SUSPEND.into())
        .map_err(|code| code.to_string())?;

    for thread in subjects {
        println!("\n  {}", thread.name().unwrap_or_default());
        let handle = agents.global_ref(thread);
        // SAFETY: the handle is a global reference that is never deleted.
        unsafe { jvmti.suspend_thread(handle.cast()) }.map_err(|code| code.to_string())?;
        let visible = runtime.inspector().stack(thread)?;
        for (label, walk) in [
            ("faulty walk", Some(Walk::Faulty)),
            ("with OpenJ9's fix", Some(Walk::Fixed)),
            ("pirn's default", None),
        ] {
            agents.use_two_pass_walk(walk);
            // SAFETY: the environment and the handle are live.
            match unsafe { jdwp_frames(jvmti.raw(), handle) } {
                Err(error) => {
                    println!("    {label:<19}{error}");
                    ensure(
                        walk == Some(Walk::Faulty) && error.code() == 113,
                        "the wrong error",
                    )?;
                }
                Ok(frames) => {
                    let methods = frames.iter().map(|frame| frame.method.addr());
                    let right = methods.eq(visible.frames().iter().map(|frame| frame.function()));
                    ensure(right && walk != Some(Walk::Faulty), "the wrong frames")?;
                    // SAFETY: the method id has just come from this environment.
                    let top = unsafe { jvmti.get_method_name(frames[0].method) };
                    let top = shorten(&top.map_err(|code| code.to_string())?.0, COLUMN);
                    println!("    {label:<19}all {} frames, from {top}", frames.len());
                }
            }
        }
        // SAFETY: as for the suspension.
        unsafe { jvmti.resume_thread(handle.cast()) }.map_err(|code| code.to_string())?;
    }
    Ok(())
}

fn heading(title: &str) {
    println!("\n{title}\n{}\n", "=".repeat(title.len()));
}

/// Cuts a long path at the front, since its end says more.
fn shorten(name: &str, width: usize) -> String {
    match name.chars().count().checked_sub(width) {
        None | Some(0) => name.to_owned(),
        Some(excess) => "..".chars().chain(name.chars().skip(excess + 2)).collect(),
    }
}

fn wait_until(happened: impl Fn() -> bool) -> Outcome {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !happened() {
        ensure(Instant::now() < deadline, "a thread did not start")?;
        thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

fn ensure(as_described: bool, otherwise: &str) -> Outcome {
    if as_described {
        Ok(())
    } else {
        Err(otherwise.into())
    }
}
