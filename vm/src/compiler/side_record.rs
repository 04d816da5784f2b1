//! The interpreted frames that a compiled one has been turned into, and the questions that a thread's
//! frames answer alike whether they are interpreted, compiled or in between.

use super::graph::Taken;
use super::site::Place;
use crate::prelude::*;
use crate::thread::{Activation, CompiledFrame, Frame, Held, Slot, Stack, State};

/// They wait here while the compiled frame has callees, since they need more room than it has.
pub(crate) struct SideRecord {
    /// Of the youngest frame.
    pub(super) depth: u32,
    pub(super) stack: Stack,
    /// Oldest first, each with whether the monitor has yet to count it. Only the thread can do that,
    /// since it may have given the monitor up to wait.
    pub(super) monitors: Vec<(Held, bool)>,
    /// The youngest frame has been set back to make its call again.
    pub(super) repeats_call: bool,
}

/// How a method in progress is being run.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Tier {
    Interpreted,
    Compiled,
    /// It was compiled, and goes on in the interpreter when control comes back to it.
    Deoptimized,
}

impl Activation {
    pub(crate) fn tier(&self, state: &State) -> Tier {
        match self.compiled {
            None => Tier::Interpreted,
            Some(frame) if state.stack.frame(frame.depth).code & Frame::DOOMED != 0 => {
                Tier::Deoptimized
            }
            Some(_) => Tier::Compiled,
        }
    }
}

impl CompiledFrame {
    /// The index in the site of the frame at `depth`, if that is one of them.
    pub(crate) fn level_of(&self, depth: u32) -> Option<usize> {
        let level = depth.checked_sub(self.outermost_depth())?;
        (depth <= self.depth).then_some(level as usize)
    }

    /// The bits of a value. `removed` are those of the objects that have been rebuilt.
    pub(super) fn read(&self, stack: &Stack, place: Place, removed: &[Obj]) -> u64 {
        let address = |slot: u16| stack.slot(self.base + u32::from(slot));
        match place {
            // SAFETY: the site says that the code has put the value there.
            Place::Word(slot) => unsafe { address(slot).read() }.into(),
            // SAFETY: as above.
            Place::Wide(slot) => unsafe { address(slot).cast::<u64>().read_unaligned() },
            Place::KnownWord(bits) => bits.into(),
            Place::KnownWide(bits) => bits,
            Place::KnownObject(object) => object.get().obj().bits().into(),
            Place::Removed(index) => removed
                .get(usize::from(index))
                .map_or(0, |object| object.bits().into()),
        }
    }
}

impl State {
    fn with_side_record<T>(
        &self,
        frame: &CompiledFrame,
        action: impl FnOnce(&mut SideRecord) -> T,
    ) -> Option<T> {
        let is_rebuilt = self.stack.frame(frame.depth).code & Frame::REBUILT != 0;
        is_rebuilt.then(|| {
            self.with_rare(|rare| {
                let record = rare
                    .side_records
                    .iter_mut()
                    .rfind(|record| record.depth == frame.depth);
                action(record.expect("a rebuilt frame has one"))
            })
        })
    }

    /// Calls `action` with the stack in which `frame` is an interpreted one, and its depth there.
    /// `None` if it is compiled, and has not been [rebuilt](super::rebuild).
    pub(crate) fn with_interpreted<T>(
        &self,
        frame: &Activation,
        action: impl FnOnce(&Stack, u32) -> T,
    ) -> Option<T> {
        let Some(compiled) = &frame.compiled else {
            return Some(action(&self.stack, frame.depth));
        };
        let depth = frame.depth + 1 - compiled.outermost_depth();
        self.with_side_record(compiled, |record| action(&record.stack, depth))
    }

    /// Says that `frame`, if it is in a side record, has been set back to make its call again.
    pub(crate) fn expect_repeated_call(&self, frame: &Activation) {
        frame.compiled.and_then(|compiled| {
            self.with_side_record(&compiled, |record| record.repeats_call = true)
        });
    }

    /// The bits in one or two slots of a frame. They are zero for a value that compiled code has
    /// no use for or has removed, and beyond the arguments of a method that the VM implements.
    pub(crate) fn read_slots(&self, frame: &Activation, slot: u16, count: usize) -> u64 {
        if usize::from(slot) + count > frame.code.slots.into() {
            return 0;
        }
        let interpreted = self.with_interpreted(frame, |stack, depth| {
            let place = stack.slot(stack.frame(depth).base + u32::from(slot));
            // SAFETY: the slots are the frame's.
            unsafe {
                if count == 2 {
                    place.cast::<u64>().read_unaligned()
                } else {
                    place.read().into()
                }
            }
        });
        interpreted.unwrap_or_else(|| {
            let compiled = frame.compiled.expect("it is not interpreted");
            let level = compiled.level_of(frame.depth).expect("it is one of them");
            let place = compiled.site.frames[level].place_of(slot);
            place.map_or(0, |place| compiled.read(&self.stack, place, &[]))
        })
    }

    /// Each entry into a monitor, oldest first, with whether the monitor has not counted it. Those
    /// into objects that compiled code [hides](super::Site::hides_locks) are left out.
    fn entries(&self) -> Vec<(Held, bool)> {
        let mut entries: Vec<_> = self
            .held
            .borrow()
            .iter()
            .map(|&held| (held, false))
            .collect();
        for frame in self.stack.compiled_frames() {
            let own = self
                .with_side_record(&frame, |record| record.monitors.clone())
                .unwrap_or_else(|| {
                    let mut own = frame.entries(&self.stack, &[]);
                    let hidden: Vec<u32> = own
                        .iter()
                        .filter(|(_, taken)| *taken == Taken::Never)
                        .map(|(held, _)| held.object)
                        .collect();
                    own.retain(|(held, _)| !hidden.contains(&held.object));
                    own.into_iter()
                        .map(|(held, taken)| (held, taken == Taken::Nested))
                        .collect()
                });
            for entry in own {
                let place = place_among(entries.iter().map(|(held, _)| held), &entry.0);
                entries.insert(place, entry);
            }
        }
        entries
    }

    /// Each entry into a monitor, oldest first.
    pub(crate) fn monitors(&self) -> Vec<Held> {
        self.entries().into_iter().map(|(held, _)| held).collect()
    }

    /// How often compiled code has left out an entry into a monitor that the thread had already.
    pub(crate) fn uncounted_entries(&self, object: Obj) -> usize {
        let entries = self.entries().into_iter();
        entries
            .filter(|&(held, is_uncounted)| is_uncounted && held.object == object.bits())
            .count()
    }

    /// Visits each reference in a frame, with the depth of that and the number of its slot. A
    /// monitor has no slot.
    pub(crate) fn for_each_frame_root(&self, mut visit: impl FnMut(*mut Slot, u32, Option<u32>)) {
        self.stack
            .for_each_root(|place, depth, slot| visit(place, depth, Some(slot)));
        self.with_any_rare(|rare| {
            for record in &mut rare.side_records {
                let below = record.depth - record.stack.depth();
                record
                    .stack
                    .for_each_root(|place, depth, slot| visit(place, below + depth, Some(slot)));
                for (held, _) in &mut record.monitors {
                    visit(&raw mut held.object, held.depth, None);
                }
            }
        });
    }
}

impl CompiledFrame {
    pub(super) fn entries(&self, stack: &Stack, removed: &[Obj]) -> Vec<(Held, Taken)> {
        let entries = self.site.monitors.iter().map(|monitor| {
            let object = self.read(stack, monitor.object, removed) as u32;
            let depth = self.outermost_depth() + u32::from(monitor.level);
            (Held { object, depth }, monitor.taken)
        });
        entries.collect()
    }
}

/// Where `entry` belongs in a list whose frames are in order.
pub(super) fn place_among<'a>(
    mut entries: impl ExactSizeIterator<Item = &'a Held>,
    entry: &Held,
) -> usize {
    let count = entries.len();
    entries
        .position(|other| other.depth > entry.depth)
        .unwrap_or(count)
}
