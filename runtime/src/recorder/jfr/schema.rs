//! The types that each chunk declares. Names and fields are HotSpot's, so that its tools know them.

use super::bytes::Bytes;
use crate::recorder::EventKind;

/// Ids 0 and 1 are those of the metadata and of the constant pools.
const FIRST_EVENT: u64 = 100;
pub(super) const DATA_LOSS: u64 = FIRST_EVENT - 1;

pub(super) fn id_of(kind: EventKind) -> u64 {
    FIRST_EVENT + kind as u64
}

/// A type that is not an event. Its number is its id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Boolean = 2,
    Int,
    Long,
    String,
    Thread,
    Class,
    Method,
    StackTrace,
    StackFrame,
    ClassLoader,
    Label,
    Category,
    Content,
    Unsigned,
    Timestamp,
    Timespan,
    MemoryAddress,
    DataAmount,
}

/// A name, a type, and the annotation that says what a number means.
#[derive(Clone, Copy)]
struct Field(&'static str, Type, Option<(Type, &'static str)>);

const fn plain(name: &'static str, of: Type) -> Field {
    Field(name, of, None)
}

const fn long(name: &'static str, meaning: Type, unit: &'static str) -> Field {
    Field(name, Type::Long, Some((meaning, unit)))
}

const START: Field = long("startTime", Type::Timestamp, "TICKS");
const SAFEPOINT: Field = long("safepointId", Type::Unsigned, "");
const ADDRESS: Field = long("address", Type::MemoryAddress, "");
const VALUE: &[Field] = &[plain("value", Type::String)];

#[rustfmt::skip]
const TYPES: &[(Type, &str, &[Field])] = {
    use Type::*;
    &[
        (Boolean, "boolean", &[]),
        (Int, "int", &[]),
        (Long, "long", &[]),
        (String, "java.lang.String", &[]),
        (Thread, "java.lang.Thread", &[
            plain("osName", String), plain("osThreadId", Long),
            plain("javaName", String), plain("javaThreadId", Long), plain("virtual", Boolean),
        ]),
        (Class, "java.lang.Class", &[plain("classLoader", ClassLoader), plain("name", String)]),
        (Method, "jdk.types.Method", &[
            plain("type", Class), plain("name", String), plain("descriptor", String),
            plain("modifiers", Int), plain("hidden", Boolean),
        ]),
        (StackTrace, "jdk.types.StackTrace", &[plain("truncated", Boolean), plain("frames", StackFrame)]),
        (StackFrame, "jdk.types.StackFrame", &[
            plain("method", Method), plain("lineNumber", Int), plain("bytecodeIndex", Int),
            plain("type", String),
        ]),
        (ClassLoader, "jdk.types.ClassLoader", &[plain("type", Class), plain("name", String)]),
        (Label, "jdk.jfr.Label", VALUE),
        (Category, "jdk.jfr.Category", VALUE),
        (Content, "jdk.jfr.ContentType", &[]),
        (Unsigned, "jdk.jfr.Unsigned", &[]),
        (Timestamp, "jdk.jfr.Timestamp", VALUE),
        (Timespan, "jdk.jfr.Timespan", VALUE),
        (MemoryAddress, "jdk.jfr.MemoryAddress", &[]),
        (DataAmount, "jdk.jfr.DataAmount", VALUE),
    ]
};

/// An event's label, category and own fields, in the order in which `Chunks::add` writes them.
#[rustfmt::skip]
fn describe(kind: EventKind) -> (&'static str, &'static str, Vec<Field>) {
    use EventKind::*;
    use Type::{Boolean, Class, Int, Long, String, Thread, Timespan, Timestamp};
    const PROGRAM: &str = "Java Application";
    const VM: &str = "Java Virtual Machine";
    match kind {
        VirtualThreadStart => ("Virtual Thread Start", PROGRAM, vec![plain("javaThreadId", Long)]),
        VirtualThreadEnd => ("Virtual Thread End", PROGRAM, vec![plain("javaThreadId", Long)]),
        VirtualThreadPinned => ("Virtual Thread Pinned", PROGRAM, vec![
            plain("blockingOperation", String), plain("pinnedReason", String),
            plain("carrierThread", Thread),
        ]),
        ThreadPark => ("Thread Park", PROGRAM, vec![
            plain("parkedClass", Class), long("timeout", Timespan, "NANOSECONDS"),
            long("until", Timestamp, "MILLISECONDS_SINCE_EPOCH"), ADDRESS,
        ]),
        ThreadSleep => ("Thread Sleep", PROGRAM, vec![long("time", Timespan, "NANOSECONDS")]),
        MonitorEnter => ("Monitor Enter", PROGRAM, vec![
            plain("monitorClass", Class), plain("previousOwner", Thread), ADDRESS,
        ]),
        MonitorWait => ("Monitor Wait", PROGRAM, vec![
            plain("monitorClass", Class), plain("notifier", Thread),
            long("timeout", Timespan, "MILLISECONDS"), plain("timedOut", Boolean), ADDRESS,
        ]),
        ExecutionSample => ("Execution Sample", VM, vec![plain("state", String)]),
        GarbageCollection => ("Garbage Collection", VM, vec![
            plain("gcId", Int), plain("name", String), plain("cause", String),
            long("sumOfPauses", Timespan, "TICKS"), long("longestPause", Timespan, "TICKS"),
        ]),
        SafepointBegin => ("Safepoint Begin", VM, vec![SAFEPOINT, plain("totalThreadCount", Int)]),
        ExecuteVmOperation => ("VM Operation", VM, vec![
            plain("operation", String), plain("safepoint", Boolean), plain("blocking", Boolean),
            plain("caller", Thread), SAFEPOINT,
        ]),
        BiasedLockRevocation => ("Biased Lock Revocation", PROGRAM, vec![
            plain("lockClass", Class), SAFEPOINT, plain("previousOwner", Thread),
        ]),
        BiasedLockSelfRevocation => ("Biased Lock Self Revocation", PROGRAM, vec![
            plain("lockClass", Class),
        ]),
        BiasedLockClassRevocation => ("Biased Lock Class Revocation", PROGRAM, vec![
            plain("revokedClass", Class), plain("disableBiasing", Boolean), SAFEPOINT,
        ]),
        Run => ("Run", "pirn", vec![plain("carrierThread", Thread)]),
        Wake => ("Wake", "pirn", vec![plain("wokenThread", Thread)]),
    }
}

/// The metadata is a tree of these.
struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Element>,
}

impl Element {
    fn new(name: &'static str) -> Self {
        Self {
            name,
            attributes: Vec::new(),
            children: Vec::new(),
        }
    }

    fn with(mut self, key: &'static str, value: impl ToString) -> Self {
        self.attributes.push((key, value.to_string()));
        self
    }

    fn with_if(self, condition: bool, key: &'static str, value: impl ToString) -> Self {
        if condition {
            self.with(key, value)
        } else {
            self
        }
    }

    fn holding(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    /// Its strings are written as places in `strings`.
    fn write<'a>(&'a self, strings: &mut Vec<&'a str>, out: &mut Bytes) {
        let mut place = |text: &'a str| {
            let known = strings.iter().position(|&known| known == text);
            known.unwrap_or_else(|| {
                strings.push(text);
                strings.len() - 1
            }) as u64
        };
        out.numbers([place(self.name), self.attributes.len() as u64]);
        for (key, value) in &self.attributes {
            out.numbers([place(key), place(value)]);
        }
        out.number(self.children.len() as u64);
        for child in &self.children {
            child.write(strings, out);
        }
    }
}

fn annotation(of: Type, value: &str) -> Element {
    let key = if of == Type::Category {
        "value-0"
    } else {
        "value"
    };
    let element = Element::new("annotation").with("class", of as u64);
    element.with_if(!value.is_empty(), key, value)
}

fn field(&Field(name, of, meaning): &Field) -> Element {
    use Type::{Class, ClassLoader, Method, StackTrace, Thread};
    let is_pooled = matches!(of, Thread | Class | ClassLoader | Method | StackTrace);
    Element::new("field")
        .with("name", name)
        .with("class", of as u64)
        .with_if(is_pooled, "constantPool", true)
        .with_if(of == Type::StackFrame, "dimension", 1)
        .holding(meaning.map(|(meaning, unit)| annotation(meaning, unit)))
}

fn class(id: u64, name: &str) -> Element {
    Element::new("class").with("id", id).with("name", name)
}

fn value_type(&(of, name, fields): &(Type, &str, &[Field])) -> Element {
    let is_at_least = |first: Type| of as u64 >= first as u64;
    let fields = fields.iter().map(field);
    let parent = "java.lang.annotation.Annotation";
    class(of as u64, name)
        .with_if(is_at_least(Type::Label), "superType", parent)
        .holding(fields.map(|field| field.with_if(of == Type::Category, "dimension", 1)))
        .holding(is_at_least(Type::Timestamp).then(|| annotation(Type::Content, "")))
}

fn event(id: u64, name: &str, label: &str, category: &str, fields: &[Field]) -> Element {
    class(id, name)
        .with("superType", "jdk.jfr.Event")
        .holding(fields.iter().map(field))
        .holding([annotation(Type::Label, label)])
        .holding([annotation(Type::Category, category)])
}

fn event_type(&kind: &EventKind) -> Element {
    let (label, category, own) = describe(kind);
    let thread = match kind {
        EventKind::ExecutionSample => "sampledThread",
        _ => "eventThread",
    };
    let common = [
        Some(START),
        (kind.has_duration()).then_some(long("duration", Type::Timespan, "TICKS")),
        Some(plain(thread, Type::Thread)),
        (kind.has_stack()).then_some(plain("stackTrace", Type::StackTrace)),
    ];
    let fields: Vec<_> = common.into_iter().flatten().chain(own).collect();
    event(id_of(kind), kind.name(), label, category, &fields)
}

/// The body of the record that declares every type.
pub(super) fn metadata() -> Bytes {
    let loss = [
        START,
        long("amount", Type::DataAmount, "BYTES"),
        long("total", Type::DataAmount, "BYTES"),
        plain("events", Type::Long),
        plain("totalEvents", Type::Long),
    ];
    let category = "Flight Recorder";
    let loss = event(DATA_LOSS, "jdk.DataLoss", "Data Loss", category, &loss);
    let types = Element::new("metadata")
        .holding(TYPES.iter().map(value_type))
        .holding(EventKind::ALL.iter().map(event_type))
        .holding([loss]);
    declare(types, 1)
}

/// The body of one that declares none, and so fits in a page.
pub(super) fn no_metadata() -> Bytes {
    declare(Element::new("metadata"), 0)
}

/// A reader keeps the types of the chunk before if `version` is the same.
fn declare(types: Element, version: u64) -> Bytes {
    let region = Element::new("region").with("gmtOffset", 0);
    let root = Element::new("root").holding([types, region]);

    let (mut strings, mut tree) = (Vec::new(), Bytes::default());
    root.write(&mut strings, &mut tree);
    let mut body = Bytes::default();
    // The record's type, start, duration and version.
    body.numbers([0, 0, 0, version, strings.len() as u64]);
    strings
        .into_iter()
        .fold(&mut body, Bytes::text)
        .raw(&tree.0);
    body
}
