//! A dump as JSON. `docs/dumps.md` lists the fields.
//!
//! Threads and stacks are converted as they are written, so a large dump is never in memory twice.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use super::{Deadlock, Dump, DumpedCarrier, DumpedRuntime, DumpedStack, DumpedThread, state_name};
use crate::inspect::{Blocker, State, Symbol};

impl Dump {
    /// The whole dump as one JSON object: `runtimes`, `threads`, `stacks` and `deadlocks`.
    ///
    /// To write it straight to a file, pass the dump itself to `serde_json::to_writer`.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

impl Serialize for Dump {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let deadlock = |deadlock: &Deadlock| -> Vec<u64> {
            let id = |&place: &usize| self.threads[place].thread.id().as_u64();
            deadlock.members.iter().map(id).collect()
        };
        let mut object = serializer.serialize_map(Some(4))?;
        object.serialize_entry("runtimes", &Each(self.runtimes.iter().map(runtime)))?;
        object.serialize_entry("threads", &Each(self.threads.iter().map(Thread::of)))?;
        object.serialize_entry("stacks", &Each(self.stacks.iter().map(stack)))?;
        object.serialize_entry("deadlocks", &Each(self.deadlocks.iter().map(deadlock)))?;
        object.end()
    }
}

/// An array of an iterator's items.
struct Each<Items>(Items);

impl<Items: Iterator<Item: Serialize> + Clone> Serialize for Each<Items> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

#[derive(serde::Serialize)]
struct Thread<'a> {
    id: u64,
    name: Option<&'a str>,
    runtime: usize,
    carrier: Option<usize>,
    state: &'static str,
    suspended: bool,
    wait: Option<Wait>,
    stack: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(serde::Serialize)]
struct Wait {
    reason: String,
    timed: bool,
    #[serde(flatten)]
    target: Option<Target>,
}

#[derive(serde::Serialize)]
#[serde(untagged)]
enum Target {
    Lock { lock: Address, owner: Option<u64> },
    Threads { threads: Vec<u64> },
    Descriptor { descriptor: i32 },
    Object { object: Address },
}

/// A string, since many readers of JSON round large numbers.
struct Address(usize);

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

impl<'a> Thread<'a> {
    fn of(entry: &'a DumpedThread) -> Self {
        let wait = match entry.status.state {
            State::Waiting { reason, timed } => Some(Wait {
                reason: format!("{reason:?}"),
                timed,
                target: entry.blocker.as_ref().map(Target::of),
            }),
            _ => None,
        };
        Self {
            id: entry.thread.id().as_u64(),
            name: entry.thread.name(),
            runtime: entry.runtime,
            carrier: entry.carrier,
            state: state_name(entry.status.state),
            suspended: entry.status.suspended,
            wait,
            stack: entry.stack.ok(),
            error: entry.stack.err().map(|error| error.to_string()),
        }
    }
}

impl Target {
    fn of(blocker: &Blocker) -> Self {
        match *blocker {
            Blocker::Lock { address, owner } => Self::Lock {
                lock: Address(address),
                owner: owner.map(|id| id.as_u64()),
            },
            Blocker::Threads(ref threads) => Self::Threads {
                threads: threads.iter().map(|id| id.as_u64()).collect(),
            },
            Blocker::Descriptor(descriptor) => Self::Descriptor { descriptor },
            Blocker::Object { address } => Self::Object {
                object: Address(address),
            },
        }
    }
}

fn runtime(DumpedRuntime { carriers, stats }: &DumpedRuntime) -> Value {
    let carrier = |carrier: &DumpedCarrier| {
        let counters = &stats.carriers[carrier.index];
        json!({
            "index": carrier.index,
            "id": carrier.thread.id().as_u64(),
            "name": carrier.thread.name(),
            "state": state_name(carrier.status.state),
            "suspended": carrier.status.suspended,
            "mounted": carrier.mounted.as_ref().map(|thread| thread.id().as_u64()),
            "mounts": counters.mounts,
            "parks": counters.parks,
            "steals": counters.steals,
            "spawned": counters.spawned,
            "finished": counters.finished,
        })
    };
    json!({
        "carriers": Each(carriers.iter().map(carrier)),
        "threads": stats.threads,
        "stacks_in_use": stats.stacks_in_use,
        "stack_bytes_mapped": stats.stack_bytes_mapped,
        "saved_frame_bytes": stats.saved_frame_bytes,
        "suspensions": stats.suspensions,
        "suspensions_in_transition": stats.suspensions_in_transition,
    })
}

fn stack(stack: &DumpedStack) -> Value {
    let frames = stack.frames.iter().map(|frame| {
        let mut object = call(&frame.symbol);
        object["address"] = json!(Address(frame.address));
        object["inlined"] = frame.symbol.inlined.iter().map(call).collect();
        object
    });
    json!({
        "frames": Each(frames),
        "site": stack.site().map(call),
        "truncated": stack.truncated,
    })
}

fn call(symbol: &Symbol) -> Value {
    json!({ "function": symbol.name, "file": symbol.file, "line": symbol.line })
}
