//! The numbers by which the recorder knows frames. It asks what they mean later, from outside the world.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pirn::recorder::Frame;
use rustc_hash::FxHashMap;

use crate::thread::Activation;
use crate::trace::Position;

/// A frame's number is its position, below an index into these.
const KINDS: [&str; 4] = ["Interpreted", "Native", "JIT compiled", "Inlined"];
const KIND_SHIFT: u32 = 62;

/// If its class can be unloaded, it is this with a count instead.
const IS_COPIED: u64 = 1 << 61;

/// The recorder has written out an event long before this has passed.
const OUTLIVES_ITS_CLASS: Duration = Duration::from_secs(30);

/// The frames of classes that can be unloaded.
#[derive(Default)]
struct Copies {
    count: u64,
    /// By the number that it would have otherwise, while its class lives.
    numbers: FxHashMap<u64, u64>,
    /// Each with the time when its class was unloaded.
    frames: FxHashMap<u64, (Frame, Option<Instant>)>,
}

static COPIES: LazyLock<Mutex<Copies>> = LazyLock::new(Mutex::default);

/// No collection runs meanwhile.
pub(super) fn number_of(frame: &Activation) -> u64 {
    let kind = match frame.compiled {
        None => u64::from(frame.method().is_native()),
        Some(compiled) => 2 + u64::from(compiled.outermost_depth() != frame.depth),
    };
    let number = kind << KIND_SHIFT | Position::of(frame).pack() as u64;
    if frame.method().holder().owner.is_permanent() {
        return number;
    }
    let copies = &mut *COPIES.lock();
    *copies.numbers.entry(number).or_insert_with(|| {
        copies.count += 1;
        let copy = IS_COPIED | copies.count;
        copies.frames.insert(copy, (read(number), None));
        copy
    })
}

pub(super) fn describe(number: u64) -> Frame {
    if number & IS_COPIED == 0 {
        return read(number);
    }
    let copy = COPIES.lock().frames.get(&number).map(|it| it.0.clone());
    copy.unwrap_or_else(|| Frame {
        class: "<unloaded>".into(),
        method: "<unknown>".into(),
        descriptor: "()V".into(),
        kind: KINDS[0],
        ..Frame::default()
    })
}

fn position_of(number: u64) -> Position {
    Position::unpack((number % IS_COPIED) as i64)
}

fn read(number: u64) -> Frame {
    let position = position_of(number);
    let method = position.code.method;
    Frame {
        class: method.holder().to_string().replace('.', "/"),
        method: method.name.to_string(),
        descriptor: method.descriptor.to_string(),
        modifiers: method.flags.bits(),
        hidden: false,
        line: position.line().try_into().ok(),
        bytecode_index: Some(position.bci.into()),
        kind: KINDS[(number >> KIND_SHIFT) as usize],
    }
}

/// Classes are being unloaded.
pub(crate) fn forget_dead() {
    let (copies, now) = (&mut *COPIES.lock(), Instant::now());
    let is_dead = |&number: &u64, _: &mut u64| {
        let class = position_of(number).code.method.holder();
        class.owner.is_dead()
    };
    for (_, copy) in copies.numbers.extract_if(is_dead) {
        copies.frames.entry(copy).and_modify(|it| it.1 = Some(now));
    }
    let is_recent = |death: Instant| now - death < OUTLIVES_ITS_CLASS;
    copies.frames.retain(|_, it| it.1.is_none_or(is_recent));
}
