//! `Thread.print` and `Thread.dump_to_file`.

use super::Reply;
use super::arguments::Arguments;
use crate::object::Array;
use crate::prelude::*;
use crate::thread::{self, Attachment};
use crate::{boot, throw};

const DUMPER: &str = "jdk/internal/vm/ThreadDumper";
const DUMP: &str = "(Ljava/lang/String;Z)[B";
static DUMP_PLAIN: KnownMethod = KnownMethod::new(DUMPER, "dumpThreads", DUMP);
static DUMP_JSON: KnownMethod = KnownMethod::new(DUMPER, "dumpThreadsToJson", DUMP);

/// In place of a path, it asks the JDK for the start of the dump.
const NO_FILE: &str = "-";

pub(super) fn print(arguments: &Arguments) -> Reply {
    let with_locks = arguments.switch("-l")?;
    // With no `Thread` of its own, it works when the heap is full.
    Ok(thread::dump_all(Attachment::new().thread(), with_locks))
}

pub(super) fn dump_to_file(arguments: &Arguments) -> Reply {
    let dumper = match arguments.text("-format") {
        None | Some("plain") => &DUMP_PLAIN,
        Some("json") => &DUMP_JSON,
        Some(other) => return Err(format!("-format must be plain or json, not {other:?}")),
    };
    let overwrite = arguments.switch("-overwrite")?;
    let path = arguments.path("FILEPATH").ok_or("FILEPATH is missing")?;
    let attachment = Attachment::new();
    let thread = attachment.thread();
    let dump = || {
        attachment.introduce("Attach Listener", boot::system_group(), true)?;
        let arguments = [string::new(thread, &path)?.into(), overwrite.into()];
        let report = thread.non_null(dumper.call(thread, &arguments)?.reference())?;
        let bytes = report.values(0..report.length()).map(i8::cast_unsigned);
        Ok(String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned())
    };
    let report = dump().map_err(|Thrown| describe_exception(thread))?;
    // The JDK tells of a failure only in words.
    if report.starts_with("Created ") || (path == NO_FILE && !report.starts_with("Failed: ")) {
        Ok(report)
    } else {
        Err(report.trim_end().into())
    }
}

fn describe_exception(thread: &JavaThread) -> String {
    let exception = thread.take_exception().expect("it has thrown");
    let message = throw::MESSAGE.get_raw(exception).map(string::to_text);
    format!("{}: {}", exception.class(), message.unwrap_or_default())
}
