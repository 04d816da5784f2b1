//! The commands that `jcmd` may ask for.

use super::arguments::{Arguments, Parameter};
use super::{Reply, VM_IS_UP, recordings, threads};
use crate::boot;

struct Command {
    name: &'static str,
    purpose: &'static str,
    parameters: &'static [Parameter],
    run: fn(&Arguments) -> Reply,
}

const fn takes(form: &'static str, meaning: &'static str) -> Parameter {
    Parameter { form, meaning }
}

const RECORDING: Parameter = takes("name=NAME", "the recording's name or number");

#[rustfmt::skip]
const COMMANDS: &[Command] = &[
    Command {
        name: "JFR.check",
        purpose: "Lists the recordings, or one of them.",
        parameters: &[RECORDING],
        run: recordings::check,
    },
    Command {
        name: "JFR.dump",
        purpose: "Copies a recording to a file, and lets it go on. If there is one, it needs no name.",
        parameters: &[RECORDING, takes("filename=PATH", "by default its own file, or a new one")],
        run: recordings::dump,
    },
    Command {
        name: "JFR.start",
        purpose: "Starts a recording.",
        parameters: &[
            takes("name=NAME", "what other commands may call it"),
            takes("filename=PATH", "where it is written as it goes"),
            takes("timeline=PATH", "where to write a timeline for Perfetto too"),
            takes("settings=NAME", "default, profile or all"),
            takes("duration=TIME", "when it stops by itself, such as 30s"),
            takes("maxsize=SIZE", "the most that it keeps, or 0 for all; 250m with no maxage or duration"),
            takes("maxage=TIME", "how long it keeps events, such as 1h"),
            takes("flush-interval=TIME", "how often a chunk is finished"),
            takes("memorysize=SIZE", "the most that may wait to be written, such as 16m"),
            takes("disk=true", "always so"),
            takes("dumponexit=true", "gives it a file even with no filename"),
            takes("EVENT#SETTING=VALUE", "enabled, threshold or period, as in jdk.ThreadPark#threshold=1ms"),
        ],
        run: recordings::start,
    },
    Command {
        name: "JFR.stop",
        purpose: "Stops the recording that is named. Unless it has a file, or gets one here, it is discarded.",
        parameters: &[RECORDING, takes("filename=PATH", "where to copy it")],
        run: recordings::stop,
    },
    Command {
        name: "Thread.dump_to_file",
        purpose: "Writes every thread's stack to a file, virtual threads included.",
        parameters: &[
            takes("-format=FORMAT", "plain, which is the default, or json"),
            takes("-overwrite", "replaces a file that is there"),
            takes("FILEPATH", "the file; %p stands for the process's id"),
        ],
        run: threads::dump_to_file,
    },
    Command {
        name: "Thread.print",
        purpose: "Prints every thread's stack and monitors, virtual threads included, and any deadlock.",
        parameters: &[takes("-l", "adds the java.util.concurrent locks that each owns")],
        run: threads::print,
    },
    Command {
        name: "VM.version",
        purpose: "Prints the versions of the VM and of its JDK.",
        parameters: &[],
        run: version,
    },
    Command {
        name: "help",
        purpose: "Lists the commands, or describes one.",
        parameters: &[takes("-all", "describes them all"), takes("COMMAND", "the one to describe")],
        run: help,
    },
];

/// Runs one line, which may come from a file of commands.
pub(super) fn run(line: &str) -> Reply {
    let line = line.trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(String::new());
    }
    let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
    let command = find(name)?;
    if matches!(rest.trim(), "-h" | "-help" | "--help") {
        return Ok(command.describe());
    }
    let arguments = Arguments::parse(rest, command.parameters)
        .map_err(|fault| format!("{name}: {fault}. See \"help {name}\"."))?;
    VM_IS_UP.wait();
    (command.run)(&arguments).map_err(|fault| format!("{name}: {fault}"))
}

fn find(name: &str) -> Result<&'static Command, String> {
    let command = COMMANDS.iter().find(|command| command.name == name);
    let known = || names().join(", ");
    command.ok_or_else(|| format!("pirn-java has no command {name:?}. It has {}.", known()))
}

fn names() -> Vec<&'static str> {
    COMMANDS.iter().map(|command| command.name).collect()
}

impl Command {
    fn describe(&self) -> String {
        let row = |Parameter { form, meaning }: &Parameter| format!("  {form:<21}{meaning}\n");
        let rows: String = self.parameters.iter().map(row).collect();
        format!("{}\n{}\n{rows}", self.name, self.purpose)
    }
}

fn help(arguments: &Arguments) -> Reply {
    if arguments.switch("-all")? {
        let all: Vec<_> = COMMANDS.iter().map(Command::describe).collect();
        return Ok(all.join("\n"));
    }
    match arguments.text("COMMAND") {
        Some(name) => find(name).map(Command::describe),
        None => Ok(format!(
            "The following commands are available:\n{}\n\n\"help COMMAND\" describes one.\n",
            names().join("\n")
        )),
    }
}

fn version(_: &Arguments) -> Reply {
    let (ours, jdk) = (env!("CARGO_PKG_VERSION"), &boot::jdk().version);
    Ok(format!("pirn version {ours}\nJDK {jdk}\n"))
}
