//! Turns a compiled frame into interpreted ones, in two steps.
//!
//! 1. [`rebuild`] makes the objects that were removed, locks them, and writes a side record. Any
//!    thread may do it while the frame stands still. It either does all or changes nothing.
//! 2. [`unpack`] puts the record's frames in the compiled one's place, once that is the youngest. Only
//!    its own thread does this.

use std::ptr;
use std::time::Duration;

use pirn::vm::{Guest, inline_locks};
use pirn_heap::{LENGTH_OFFSET, Mutator};

use super::graph::{Resumption, Taken};
use super::side_record::place_among;
use super::site::{Place, RemovedObject};
use super::{SideRecord, settings};
use crate::debug;
use crate::object::{array_size, size_shift};
use crate::prelude::*;
use crate::thread::{Attachment, CompiledFrame, Frame, Slot, Stack, State, WORLD};

/// Other threads may take the room that a collection has made, but not this often in a row.
const MAX_COLLECTIONS: usize = 16;

const HARASS_EVERY: Duration = Duration::from_millis(2);

/// The heap has no room for an object of this many bytes.
#[derive(Clone, Copy)]
pub(crate) struct NoRoom(usize);

/// Calls `attempt`, with a collection after each failure, until it succeeds or the heap is full.
pub(crate) fn with_room<T>(
    thread: &JavaThread,
    mut attempt: impl FnMut() -> Result<T, NoRoom>,
) -> Result<T, NoRoom> {
    for _ in 0..MAX_COLLECTIONS {
        let bytes = match attempt() {
            Err(NoRoom(bytes)) => bytes,
            done => return done,
        };
        // An allocation collects just as hard as it must. Nothing refers to the filler.
        let shape = Class::primitive(Kind::Byte).array_class().shape;
        let filler = thread
            .mutator()
            .allocate(shape, bytes)
            .ok_or(NoRoom(bytes))?;
        // SAFETY: it is an array with room for that many elements.
        unsafe { filler.write(LENGTH_OFFSET, (bytes - array_size(0, 0)) as i32) };
    }
    attempt()
}

/// As [`JavaThread::inspect`], once the frames that `is_wanted` have been rebuilt.
pub(crate) fn inspect_rebuilt<T>(
    thread: &JavaThread,
    other: &Guest<State>,
    operation: &'static str,
    is_wanted: impl Fn(&CompiledFrame) -> bool,
    mut read: impl FnMut(&State) -> T,
) -> Result<T, NoRoom> {
    with_room(thread, || {
        thread.inspect(other, operation, |state| {
            rebuild(other, &is_wanted).map(|()| read(state))
        })
    })
}

/// Gives a side record to each compiled frame that `is_wanted`. The thread stands still, and no
/// collection can begin.
pub(crate) fn rebuild(
    guest: &Guest<State>,
    is_wanted: impl Fn(&CompiledFrame) -> bool,
) -> Result<(), NoRoom> {
    let frames = guest
        .stack
        .compiled_frames()
        .filter(|frame| !frame.has(Frame::REBUILT) && is_wanted(frame));
    frames
        .into_iter()
        .try_for_each(|frame| rebuild_one(guest, &frame))
}

fn rebuild_one(guest: &Guest<State>, frame: &CompiledFrame) -> Result<(), NoRoom> {
    let (stack, site) = (&guest.stack, frame.site);
    let objects = site
        .removed
        .iter()
        .map(allocate)
        .collect::<Result<Vec<_>, _>>()?;
    for (object, removed) in objects.iter().zip(&site.removed) {
        for &(offset, kind, place) in &removed.fields {
            let bits = frame.read(stack, place, &objects).to_le_bytes();
            // SAFETY: the object has such a field. It is new, and so needs no barrier.
            unsafe {
                ptr::copy_nonoverlapping(
                    bits.as_ptr(),
                    object.at(offset as usize),
                    1 << size_shift(kind),
                )
            };
        }
    }
    let monitors = frame
        .entries(stack, &objects)
        .into_iter()
        .map(|(held, taken)| {
            if let Some(object) = Obj::from_bits(held.object).filter(|_| taken == Taken::Never) {
                object.with_lock_word(|word| inline_locks::enter_for(word, &guest.locker));
            }
            (held, taken == Taken::Nested)
        });
    let record = SideRecord {
        depth: frame.depth,
        monitors: monitors.collect(),
        stack: interpreted_frames(stack, frame, &objects),
        repeats_call: false,
    };
    guest.with_rare(|rare| rare.side_records.push(record));
    stack.flag(frame.depth, Frame::DOOMED | Frame::REBUILT);
    if !objects.is_empty() {
        guest.touch();
    }
    Ok(())
}

fn allocate(&RemovedObject { class, length, .. }: &RemovedObject) -> Result<Obj, NoRoom> {
    let size = class
        .element_kind
        .map_or(class.instance_size as usize, |kind| {
            array_size(size_shift(kind), length as usize)
        });
    // SAFETY: it is this OS thread's, and nothing here parks.
    let mutator = unsafe { Mutator::current().as_ref() };
    let object = mutator
        .allocate_without_collecting(class.shape, size)
        .ok_or(NoRoom(size))?;
    if class.element_kind.is_some() {
        // SAFETY: it has room for that many elements, and nobody has seen it.
        unsafe { object.write(LENGTH_OFFSET, length as i32) };
    }
    Ok(object)
}

fn interpreted_frames(stack: &Stack, compiled: &CompiledFrame, objects: &[Obj]) -> Stack {
    let (frames, mut base) = (Stack::new(usize::MAX), 0);
    for frame in &compiled.site.frames {
        frames.reserve_regardless(base, frame.code.frame_bytes());
        let slot = |index: u16| frames.slot(base + u32::from(index));
        // SAFETY: there is room for the frame. What its code does not read is null to the collector.
        unsafe {
            slot(0).write_bytes(0, frame.code.slots.into());
            for &(index, place) in &frame.values {
                let bits = compiled.read(stack, place, objects);
                match place {
                    Place::Wide(_) | Place::KnownWide(_) => {
                        slot(index).cast::<u64>().write_unaligned(bits)
                    }
                    _ => slot(index).write(bits as Slot),
                }
            }
            frames.push(Frame {
                at: frame.at(),
                base,
                code: frame.code.id,
            });
            base += u32::from((*frame.at()).a);
        }
    }
    frames
}

/// Pops the youngest frame if an exception is pending that nobody need see there, and says whether it has.
pub(super) fn let_exception_pass(thread: &JavaThread, frame: &CompiledFrame) -> bool {
    let passes = thread.pending_exception().is_some_and(|exception| {
        !frame.has(Frame::REBUILT)
            && !frame.site.may_catch(exception)
            && !debug::follows_exceptions(thread)
    });
    if passes {
        abandon(thread, frame);
    }
    passes
}

/// Replaces the youngest frame, which is compiled. `result` is what its site's call has returned.
///
/// An error is an exception to unwind. The frames are gone if the heap has no room for their objects.
pub(super) fn unpack(thread: &JavaThread, result: u64) -> Result {
    let stack = &thread.stack;
    let youngest = || stack.compiled_frames().next().expect("it is compiled");
    let (site, has_thrown) = (youngest().site, thread.pending_exception().is_some());
    let has_failed = if has_thrown {
        !debug::follows_exceptions(thread)
    } else {
        site.resumption == Resumption::Failure
    };
    let last = site.frames.last().expect("there is a method");
    let has_finished = !has_thrown
        && matches!(
            site.resumption,
            Resumption::After | Resumption::AfterCatchingCall
        );
    let kind = if has_finished {
        last.code.site_at(last.at()).result()
    } else {
        Kind::Void
    };
    let result = Value::from_bits(thread, kind, result);
    let rebuilt = with_room(thread, || match youngest() {
        frame if frame.has(Frame::REBUILT) => Ok(()),
        frame => rebuild_one(thread.guest(), &frame),
    });
    if rebuilt.is_err() {
        // The error is made first, since the caller's arguments are fit for a collection only while
        // they are this frame's. A debugger may find room for the frame meanwhile.
        let Thrown = thread.throw_out_of_memory();
        if !youngest().has(Frame::REBUILT) {
            abandon(thread, &youngest());
            return Err(Thrown);
        }
    }
    let (frame, has_thrown) = (youngest(), has_thrown || rebuilt.is_err());
    let record = thread.with_rare(|rare| {
        let index = rare
            .side_records
            .iter()
            .rposition(|record| record.depth == frame.depth);
        rare.side_records
            .swap_remove(index.expect("it has been rebuilt"))
    });
    pop(stack, &frame);
    move_in(thread, &record, frame.base);
    if has_finished && !has_thrown && !record.repeats_call {
        let Frame { at, base, .. } = stack.youngest();
        // SAFETY: this is how the instruction ends.
        unsafe {
            result.write(stack.slot(base + u32::from((*at).a)));
            stack.move_youngest(at.add(1));
        }
    }
    if has_failed && rebuilt.is_ok() {
        site.compilation.note_failure(thread);
    }
    if has_thrown { Err(Thrown) } else { Ok(()) }
}

/// Pushes the frames of a side record, from slot `first` on, and gives them their monitors.
fn move_in(thread: &JavaThread, record: &SideRecord, first: u32) {
    let stack = &thread.stack;
    for depth in 1..=record.stack.depth() {
        let frame = record.stack.frame(depth);
        let (code, base) = (frame.code().expect("it is interpreted"), first + frame.base);
        stack.reserve_regardless(base, code.frame_bytes());
        // SAFETY: there is room, and the slots are those of the same frame.
        unsafe {
            ptr::copy_nonoverlapping(
                record.stack.slot(frame.base),
                stack.slot(base),
                code.slots.into(),
            );
            stack.push(Frame { base, ..frame });
        }
    }
    for depth in record.depth + 1 - record.stack.depth()..=record.depth {
        if debug::needs_probes_at(thread, depth)
            || stack
                .frame(depth)
                .code()
                .is_some_and(|code| code.needs_probes())
        {
            stack.add_probes(depth);
        }
    }
    for &(held, is_uncounted) in &record.monitors {
        if is_uncounted {
            thread.count_entry(Obj::from_bits(held.object).expect("null is never locked"));
        }
        let mut all = thread.held.borrow_mut();
        let place = place_among(all.iter(), &held);
        all.insert(place, held);
    }
}

fn pop(stack: &Stack, youngest: &CompiledFrame) {
    stack
        .top
        .update(|top| top.wrapping_add(youngest.site.frames.len()));
}

/// Exits the monitors of the youngest frame, which will not go on, and pops it.
fn abandon(thread: &JavaThread, frame: &CompiledFrame) {
    for (held, taken) in frame.entries(&thread.stack, &[]) {
        Obj::from_bits(held.object)
            .filter(|_| taken == Taken::Really)
            .into_iter()
            .for_each(|object| thread.exit_word(object));
    }
    thread.unlock_from(frame.outermost_depth());
    pop(&thread.stack, frame);
}

/// Deoptimises frames again and again, for `-XX:+DeoptimizeALot` and `-XX:+DeoptimizeObjectsALot`.
pub(super) fn harass() {
    let attachment = Attachment::new();
    attachment.thread().leave();
    loop {
        let start = std::time::Instant::now();
        WORLD.stop("Deoptimize").for_each_guest(|guest| {
            if settings().deoptimize_objects_a_lot {
                // A full heap is for the program to find.
                _ = rebuild(guest, |frame| frame.site.hides_objects());
            }
            for frame in guest
                .stack
                .compiled_frames()
                .filter(|_| settings().deoptimize_a_lot)
            {
                guest.stack.flag(frame.depth, Frame::DOOMED);
            }
        });
        std::thread::sleep(HARASS_EVERY.max(10 * start.elapsed()));
    }
}
