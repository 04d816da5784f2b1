//! A launcher's process, which cannot hang a test or outlive it.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

const TIME_LIMIT: Duration = Duration::from_secs(120);

pub(crate) struct Running {
    child: Child,
    /// Holds its output, and its working folder unless the command names one.
    folder: TempDir,
    /// How many bytes of its output [`Self::read_through`] has returned.
    consumed: usize,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        if command.get_current_dir().is_none() {
            let work = folder.path().join("work");
            fs::create_dir(&work).unwrap();
            command.current_dir(work);
        }
        let file = |name: &str| File::create(folder.path().join(name)).unwrap();
        command
            .stdin(Stdio::piped())
            .stdout(file("stdout"))
            .stderr(file("stderr"));
        let child = command.spawn().expect("the launcher starts");
        Self {
            child,
            folder,
            consumed: 0,
        }
    }

    /// Waits until the output, in lower case, has `text` in it.
    #[track_caller]
    pub(crate) fn await_output(&mut self, text: &str) {
        let has_text = |this: &Self| this.read("stdout").to_lowercase().contains(text);
        self.wait_until(|this| has_text(this) || this.has_ended());
        assert!(has_text(self), "it never said {text:?}\n{}", self.output());
    }

    /// Waits for `text`, and returns the output from the last call's text to the end of this one's.
    #[track_caller]
    pub(crate) fn read_through(&mut self, text: &str) -> String {
        let fresh = |this: &Self| this.read("stdout").split_off(this.consumed);
        self.wait_until(|this| fresh(this).contains(text) || this.has_ended());
        let Some(before) = fresh(self).split_once(text).map(|parts| parts.0.to_owned()) else {
            panic!("it never said {text:?}\n{}", self.output());
        };
        self.consumed += before.len() + text.len();
        before + text
    }

    pub(crate) fn send(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Sends a line, and returns the answer as far as `end`.
    #[track_caller]
    pub(crate) fn ask(&mut self, line: &str, end: &str) -> String {
        self.send(line);
        self.read_through(end)
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn signal(&self, signal: i32) {
        // SAFETY: `kill` takes no pointers. The child has not been reaped, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, signal) }, 0);
    }

    /// Ends its input, and waits for it to exit.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Ending {
        drop(self.child.stdin.take());
        self.wait_until(Self::has_ended);
        Ending {
            status: self.child.wait().unwrap(),
            stdout: self.read("stdout"),
            stderr: self.read("stderr"),
        }
    }

    #[track_caller]
    pub(crate) fn wait_until(&mut self, condition: impl Fn(&mut Self) -> bool) {
        let start = Instant::now();
        while !condition(self) {
            if start.elapsed() > TIME_LIMIT {
                // Its thread dump shows where it is stuck.
                self.signal(libc::SIGQUIT);
                thread::sleep(Duration::from_secs(2));
                panic!("still running after {TIME_LIMIT:?}\n{}", self.output());
            }
            thread::sleep(Duration::from_millis(5));
        }
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join(name)).unwrap()).into_owned()
    }

    pub(crate) fn output(&self) -> String {
        excerpts(&self.read("stdout"), &self.read("stderr"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Either fails only if the child is gone already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub(crate) struct Ending {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ending {
    #[track_caller]
    pub(crate) fn assert_code(&self, code: i32) -> &Self {
        let (status, output) = (self.status, excerpts(&self.stdout, &self.stderr));
        assert!(
            status.code() == Some(code),
            "{status}, not {code}\n{output}"
        );
        self
    }

    /// Checks the exit code and standard output against the oracle's.
    #[track_caller]
    pub(crate) fn assert_matches(&self, oracle: &Self) -> &Self {
        let lines = oracle.stdout.lines().zip(self.stdout.lines());
        let differences: Vec<String> = lines
            .filter(|(theirs, ours)| theirs != ours)
            .take(10)
            .map(|(theirs, ours)| format!("HotSpot:   {theirs}\npirn-java: {ours}\n"))
            .collect();
        assert!(
            self.stdout == oracle.stdout && self.status == oracle.status,
            "HotSpot: {}, {} lines\npirn-java: {}, {} lines\n{}{}",
            oracle.status,
            oracle.stdout.lines().count(),
            self.status,
            self.stdout.lines().count(),
            differences.concat(),
            excerpts(&self.stdout, &self.stderr),
        );
        self
    }

    #[track_caller]
    pub(crate) fn assert_complains(&self, text: &str) -> &Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in:\n{}",
            self.stderr
        );
        self
    }
}

fn excerpts(stdout: &str, stderr: &str) -> String {
    let end = |text: &str| {
        let lines: Vec<&str> = text.lines().collect();
        lines[lines.len().saturating_sub(100)..].join("\n")
    };
    format!(
        "--- stdout ends:\n{}\n--- stderr ends:\n{}",
        end(stdout),
        end(stderr)
    )
}
