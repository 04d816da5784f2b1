//! The demo's last part: the JDK's own jdb, attached to `pirn-java`.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

const JDWP: &str = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=y,address=127.0.0.1:0,\
                    includevirtualthreads=y";

/// What to type, and the end of jdb's answer.
type Exchange = (&'static str, &'static str);

const TO_THE_BREAKPOINT: [Exchange; 2] = [
    ("stop in Greeter.greet", "main[1] "),
    ("cont", "greeter[1] "),
];

const SESSIONS: [(&str, Option<&str>, &[Exchange]); 2] = [
    (
        "jdb stops in a virtual thread, and changes an argument",
        None,
        &[
            ("where all", "greeter[1] "),
            ("set times = 2", "greeter[1] "),
            ("cont", "The application exited\n"),
        ],
    ),
    (
        "The same, with the faulty stack walk",
        Some("-XX:+ReproduceError113"),
        &[("where all", "Unexpected JDWP Error: 113\n")],
    ),
];

pub(crate) fn run(sh: &Shell, jdk: &Path, pirn_java: &Path, classes: &Path) -> Result<()> {
    for (title, flag, exchanges) in SESSIONS {
        eprintln!("\n== {title}");
        let command = cmd!(sh, "{pirn_java} {flag...} {JDWP} -cp {classes} Greeter");
        let mut debuggee = Console::start(command)?;
        debuggee.show_through("address: ")?;
        let address = format!("127.0.0.1:{}", debuggee.show_through("\n")?.trim());
        let mut jdb = Console::start(cmd!(sh, "{jdk}/bin/jdb -attach {address}"))?;
        jdb.show_through("main[1] ")?;
        for (line, end) in TO_THE_BREAKPOINT.iter().chain(exchanges) {
            jdb.type_in(line)?;
            jdb.show_through(end)?;
        }
        // The program goes on without its debugger.
        drop(jdb);
        io::copy(&mut debuggee.output, &mut io::stdout())?;
        let status = debuggee.child.wait()?;
        ensure!(status.success(), "pirn-java ended with {status}");
    }
    Ok(())
}

/// A process whose input and output are shown as a terminal would show them.
struct Console {
    child: Child,
    output: io::PipeReader,
}

impl Console {
    fn start(command: xshell::Cmd<'_>) -> Result<Self> {
        eprintln!("$ {command}");
        let (output, writer) = io::pipe()?;
        let child = Command::from(command)
            .stdin(Stdio::piped())
            .stderr(writer.try_clone()?)
            .stdout(writer)
            .spawn()?;
        Ok(Self { child, output })
    }

    fn type_in(&mut self, line: &str) -> Result<()> {
        println!("{line}");
        let input = self.child.stdin.as_mut().context("the input is closed")?;
        Ok(writeln!(input, "{line}")?)
    }

    /// Shows the output as far as `end`, and returns it.
    fn show_through(&mut self, end: &str) -> Result<String> {
        let (mut seen, mut byte) = (Vec::new(), [0]);
        while !seen.ends_with(end.as_bytes()) {
            let read = self.output.read_exact(&mut byte);
            read.with_context(|| format!("it never said {end:?}"))?;
            io::stdout().write_all(&byte)?;
            seen.extend(byte);
        }
        Ok(String::from_utf8(seen)?)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // Either fails only if the child is gone already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
