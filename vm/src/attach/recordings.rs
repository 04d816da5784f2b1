//! `JFR.start`, `JFR.check`, `JFR.dump` and `JFR.stop`. They run outside the world.

use std::path::{self, Path, PathBuf};
use std::process;

use pirn::recorder::{Options, Recording};

use super::Reply;
use super::arguments::Arguments;
use crate::os;
use crate::recorder::{self, RECORDINGS};

const NO_RECORDINGS: &str = "No available recordings. Use JFR.start to start one.";

pub(super) fn start(arguments: &Arguments) -> Reply {
    let name = arguments.text("name");
    if name.is_some_and(|name| name.parse::<u64>().is_ok()) {
        return Err("a name cannot be a number, since each recording has one".into());
    }
    let mut options = arguments
        .all()
        .try_fold(Options::new(), |options, (key, value)| {
            options.set(key, value)
        })
        .map_err(|error| error.to_string())?;
    // One that ends by itself needs somewhere to be found.
    let ends_unasked = arguments.text("duration").is_some() || arguments.switch("dumponexit")?;
    let unnamed = ends_unasked.then_some(Path::new("."));
    let file = options.path().or(unnamed).map(destination).transpose()?;
    if let Some(file) = &file {
        options = options.file(file);
    }
    let number = recorder::start(options).map_err(|error| error.to_string())?;
    let advice = match file {
        Some(file) => format!("It is being written to:\n\n{}", file.display()),
        None => format!(
            "Use jcmd {} JFR.dump name={number} filename=FILEPATH to copy it to a file.",
            process::id()
        ),
    };
    Ok(format!("Started recording {number}. {advice}\n"))
}

pub(super) fn check(arguments: &Arguments) -> Reply {
    let recordings = RECORDINGS.lock();
    let chosen = match arguments.text("name") {
        Some(name) => &recordings[find(&recordings, name)?..][..1],
        None if recordings.is_empty() => return Ok(format!("{NO_RECORDINGS}\n")),
        None => &recordings[..],
    };
    let describe = |entry: &(u64, Recording)| {
        let (number, recording) = entry;
        let file = recording.path().map(Path::display);
        let file = file.map(|file| format!(" filename={file}"));
        let (name, file) = (name_of(entry), file.unwrap_or_default());
        let (size, age) = (
            recording.options().size_limit(),
            recording.options().age_limit(),
        );
        let size = size.map(|bytes| format!(" maxsize={bytes}"));
        let age = age.map(|age| format!(" maxage={age:?}"));
        let limits = size.unwrap_or_default() + &age.unwrap_or_default();
        let state = if recording.is_running() {
            "running"
        } else {
            "stopped"
        };
        format!("Recording {number}: name={name}{file}{limits} ({state})\n")
    };
    Ok(chosen.iter().map(describe).collect())
}

pub(super) fn dump(arguments: &Arguments) -> Reply {
    let recordings = RECORDINGS.lock();
    let entry = match (arguments.text("name"), &recordings[..]) {
        (Some(name), _) => &recordings[find(&recordings, name)?],
        (None, [only]) => only,
        (None, []) => return Err(NO_RECORDINGS.into()),
        (None, all) => return Err(format!("name must say which of {} recordings", all.len())),
    };
    let asked = arguments.path("filename");
    let file = asked.as_deref().map(Path::new).or(entry.1.path());
    let written = copy(&entry.1, file.unwrap_or(Path::new(".")))?;
    Ok(report("Dumped", &name_of(entry), Some(written)))
}

pub(super) fn stop(arguments: &Arguments) -> Reply {
    let name = arguments.text("name").ok_or("name is missing")?;
    // It is held to the end, so that an exit waits for the files.
    let mut recordings = RECORDINGS.lock();
    let index = find(&recordings, name)?;
    // The copy comes first, so that a wrong path loses nothing.
    let asked = arguments.path("filename");
    let copied = asked.map(|file| copy(&recordings[index].1, Path::new(&file)));
    let (copied, entry) = (copied.transpose()?, recordings.remove(index));
    let (name, own) = (name_of(&entry), entry.1.path().map(destination));
    let summary = entry.1.stop().map_err(|error| error.to_string())?;
    let own = own.transpose()?.map(|file| (file, summary.bytes));
    let copied = copied.filter(|(file, _)| own.as_ref().is_none_or(|(own, _)| own != file));
    let mut reply = report("Stopped", &name, copied.or(own));
    if summary.dropped > 0 {
        reply += &format!("\n{} events were dropped.\n", summary.dropped);
    }
    Ok(reply)
}

fn name_of((number, recording): &(u64, Recording)) -> String {
    recording.name().map_or(number.to_string(), str::to_owned)
}

/// A recording answers to its number, and the newest one with a name to that.
fn find(recordings: &[(u64, Recording)], name: &str) -> Result<usize, String> {
    let is_it =
        |(number, it): &(u64, Recording)| name.parse() == Ok(*number) || it.name() == Some(name);
    let missing = || format!("there is no recording {name:?}. JFR.check lists them.");
    recordings.iter().rposition(is_it).ok_or_else(missing)
}

/// Makes `path` absolute, since the tool has another working folder, and for a folder picks a name.
fn destination(path: &Path) -> Result<PathBuf, String> {
    let mut file = path::absolute(path).map_err(|error| format!("filename {path:?}: {error}"))?;
    if file.is_dir() {
        let now = os::since_epoch().as_micros();
        file.push(format!("pirn-pid-{}-{now}.jfr", process::id()));
    }
    Ok(file)
}

fn copy(recording: &Recording, path: &Path) -> Result<(PathBuf, u64), String> {
    let file = destination(path)?;
    let bytes = recording.dump(&file).map_err(|error| error.to_string())?;
    Ok((file, bytes))
}

fn report(verb: &str, name: &str, written: Option<(PathBuf, u64)>) -> String {
    let end = written.map_or(".".into(), |(file, bytes)| {
        format!(", {bytes} bytes written to:\n\n{}", file.display())
    });
    format!("{verb} recording \"{name}\"{end}\n")
}
