//! A dump as text: the runtimes, the groups of threads, and last, where a terminal leaves them in
//! sight, the deadlocks.

use std::fmt::{self, Display, Formatter, from_fn};

use super::deadlock::links;
use super::{Deadlock, Dump, DumpedRuntime, DumpedStack, DumpedThread, ThreadGroup, state_name};
use crate::ThreadId;
use crate::inspect::symbol::HOW_TO_GET_LINES;
use crate::inspect::{Blocker, State, Status, Symbol};

// How much of each list is written, unless the format is `{:#}`.
const GROUPS: usize = 200;
const GROUP_MEMBERS: usize = 5;
const FRAMES: usize = 64;
const AWAITED_THREADS: usize = 3;
const DEADLOCKS: usize = 10;
const DEADLOCK_MEMBERS: usize = 20;

impl Display for Dump {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        Report {
            dump: self,
            in_full: formatter.alternate(),
        }
        .write(formatter)
    }
}

struct Report<'a> {
    dump: &'a Dump,
    in_full: bool,
}

impl Report<'_> {
    fn write(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let dump = self.dump;
        writeln!(
            out,
            "pirn dump: {} in {}, {}",
            count(dump.threads.len(), "thread"),
            count(dump.groups.len(), "group"),
            count(dump.deadlocks.len(), "deadlock"),
        )?;
        for (place, runtime) in dump.runtimes.iter().enumerate() {
            write_runtime(out, place, runtime)?;
        }
        let (groups, rest) = self.split(&dump.groups, GROUPS);
        for group in groups {
            self.write_group(out, group)?;
        }
        if !rest.is_empty() {
            let threads = count(rest.iter().map(|group| group.members.len()).sum(), "thread");
            writeln!(out, "\n... and {threads} in {} more groups", rest.len())?;
        }
        let (deadlocks, rest) = self.split(&dump.deadlocks, DEADLOCKS);
        for deadlock in deadlocks {
            self.write_deadlock(out, deadlock)?;
        }
        write_omitted(out, "\n", rest.len())?;
        if lacks_lines(&dump.stacks) {
            writeln!(out, "\n{HOW_TO_GET_LINES}")?;
        }
        Ok(())
    }

    /// The items to write, and those to leave out.
    fn split<'i, T>(&self, items: &'i [T], limit: usize) -> (&'i [T], &'i [T]) {
        items.split_at(self.shown(items.len(), limit))
    }

    fn shown(&self, total: usize, limit: usize) -> usize {
        if self.in_full {
            total
        } else {
            total.min(limit)
        }
    }

    fn write_group(&self, out: &mut Formatter<'_>, group: &ThreadGroup) -> fmt::Result {
        let first = &self.dump.threads[group.members[0]];
        let size = count(group.members.len(), "thread");
        writeln!(out, "\n{size} {}:", status(first.status))?;
        let (members, rest) = self.split(&group.members, GROUP_MEMBERS);
        for &place in members {
            self.write_member(out, &self.dump.threads[place])?;
        }
        write_omitted(out, "  ", rest.len())?;
        match self.dump.stack(first) {
            Ok(stack) => self.write_stack(out, stack),
            Err(error) => writeln!(out, "        ({error})"),
        }
    }

    fn write_member(&self, out: &mut Formatter<'_>, entry: &DumpedThread) -> fmt::Result {
        write!(out, "  {}", entry.thread)?;
        if self.dump.runtimes.len() > 1 {
            write!(out, " of runtime {}", entry.runtime)?;
        }
        if let Some(carrier) = entry.carrier {
            write!(out, " on carrier {carrier}")?;
        }
        if let Some(blocker) = &entry.blocker {
            write!(out, " waits for {}", self.blocker(blocker))?;
        }
        writeln!(out)
    }

    fn blocker(&self, blocker: &Blocker) -> impl Display {
        from_fn(move |out| match blocker {
            Blocker::Lock { address, owner } => {
                write!(out, "lock {address:#x}")?;
                owner.map_or(Ok(()), |owner| {
                    write!(out, ", held by {}", self.name(owner))
                })
            }
            Blocker::Threads(threads) => {
                let (threads, rest) = self.split(threads, AWAITED_THREADS);
                for (place, &id) in threads.iter().enumerate() {
                    let separator = if place == 0 { "" } else { ", " };
                    write!(out, "{separator}{}", self.name(id))?;
                }
                match rest.len() {
                    0 => Ok(()),
                    more => write!(out, " and {more} more"),
                }
            }
            Blocker::Descriptor(descriptor) => write!(out, "descriptor {descriptor}"),
            Blocker::Object { address } => write!(out, "{address:#x}"),
        })
    }

    fn name(&self, id: ThreadId) -> impl Display {
        from_fn(move |out| match self.dump.thread(id) {
            Some(entry) => entry.thread.fmt(out),
            None => write!(out, "#{id} (not in this dump)"),
        })
    }

    /// A deep stack loses its middle: its ends say where the thread is, and what it is for.
    fn write_stack(&self, out: &mut Formatter<'_>, stack: &DumpedStack) -> fmt::Result {
        let total = stack.frames.len();
        let shown = self.shown(total, FRAMES);
        let gap = shown / 2..shown / 2 + (total - shown);
        for depth in (0..gap.start).chain(gap.end..total) {
            if depth == gap.end {
                write_omitted(out, "        ", gap.len())?;
            }
            let frame = &stack.frames[depth];
            let is_shown = |call: &&Symbol| self.in_full || !call.is_plumbing();
            for inlined in frame.symbol.inlined.iter().filter(is_shown) {
                writeln!(out, "        {inlined} (inlined)")?;
            }
            match frame.symbol.name {
                Some(_) => writeln!(out, "{depth:6}: {}", frame.symbol)?,
                None => writeln!(out, "{depth:6}: {:#x}", frame.address)?,
            }
        }
        if stack.truncated {
            writeln!(out, "        (older frames could not be found)")?;
        }
        Ok(())
    }

    fn write_deadlock(&self, out: &mut Formatter<'_>, deadlock: &Deadlock) -> fmt::Result {
        let (threads, total) = (&self.dump.threads, deadlock.members.len());
        writeln!(out, "\ndeadlock of {}:", count(total, "thread"))?;
        let shown = self.shown(total, DEADLOCK_MEMBERS);
        for (place, next) in links(&deadlock.members).take(shown) {
            let (entry, next) = (&threads[place], &threads[next].thread);
            write!(out, "  {} waits for ", entry.thread)?;
            match &entry.blocker {
                Some(lock @ Blocker::Lock { .. }) => writeln!(out, "{}", self.blocker(lock))?,
                _ => writeln!(out, "{next} to finish")?,
            }
            if let Some(site) = self.dump.stack(entry).ok().and_then(DumpedStack::site) {
                writeln!(out, "      in {site}")?;
            }
        }
        write_omitted(out, "  ", total - shown)
    }
}

fn write_runtime(out: &mut Formatter<'_>, place: usize, runtime: &DumpedRuntime) -> fmt::Result {
    let stats = &runtime.stats;
    writeln!(
        out,
        "\nruntime {place}: {}, {} KiB of saved frames; the process has {} in use, {} MiB mapped",
        count(stats.threads as usize, "thread"),
        stats.saved_frame_bytes.div_ceil(1 << 10),
        count(stats.stacks_in_use, "stack"),
        stats.stack_bytes_mapped.div_ceil(1 << 20),
    )?;
    for carrier in &runtime.carriers {
        let (index, counters) = (carrier.index, &stats.carriers[carrier.index]);
        write!(out, "  carrier {index}: {}", status(carrier.status))?;
        if let (State::Carrying, Some(mounted)) = (carrier.status.state, &carrier.mounted) {
            write!(out, " {mounted}")?;
        }
        writeln!(
            out,
            "; mounts {}, parks {}, steals {}, spawned {}, finished {}",
            counters.mounts, counters.parks, counters.steals, counters.spawned, counters.finished,
        )?;
    }
    Ok(())
}

fn write_omitted(out: &mut Formatter<'_>, indent: &str, omitted: usize) -> fmt::Result {
    match omitted {
        0 => Ok(()),
        more => writeln!(out, "{indent}... and {more} more"),
    }
}

fn status(status: Status) -> impl Display {
    from_fn(move |out| {
        if status.suspended {
            out.write_str("suspended, ")?;
        }
        out.write_str(state_name(status.state))?;
        match status.state {
            State::Waiting { reason, timed } => {
                let timed = if timed { ", timed" } else { "" };
                write!(out, " ({reason:?}{timed})")
            }
            _ => Ok(()),
        }
    })
}

fn count(number: usize, noun: &str) -> impl Display {
    let plural = if number == 1 { "" } else { "s" };
    from_fn(move |out| write!(out, "{number} {noun}{plural}"))
}

/// The standard library comes with lines of its own, so they prove nothing about the build.
fn lacks_lines(stacks: &[DumpedStack]) -> bool {
    let mut calls = stacks.iter().flat_map(DumpedStack::calls).peekable();
    let has_line = |call: &Symbol| call.line.is_some() && !call.is_in_std();
    calls.peek().is_some() && !calls.any(has_line)
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::inspect::DumpedFrame;

    /// How often a dump whose stacks each have one frame, in these files, says how to get lines.
    fn notes(files: &[Option<&str>]) -> usize {
        let stack = |file: &Option<&str>| {
            let symbol = Symbol {
                file: file.map(str::to_owned),
                line: file.and(Some(1)),
                ..Symbol::default()
            };
            let (address, symbol) = (1, symbol.into());
            DumpedStack {
                frames: vec![DumpedFrame { address, symbol }],
                truncated: false,
            }
        };
        let mut dump = Dump::of(Vec::new());
        dump.stacks = files.iter().map(stack).collect();
        dump.to_string().matches(HOW_TO_GET_LINES).count()
    }

    #[test]
    fn a_build_without_lines_is_told_once_how_to_get_them() {
        assert_eq!(notes(&[None, None]), 1);
        assert_eq!(notes(&[None, Some("/rustc/0/library/std/src/rt.rs")]), 1);
        assert_eq!(notes(&[None, Some("src/main.rs")]), 0);
        assert_eq!(notes(&[]), 0);
    }
}
