//! What a compiled frame holds at each place where it can stop.

use pirn_heap::Roots;

use super::Compilation;
use super::graph::{Resumption, Taken};
use crate::code::{Code, Instruction};
use crate::prelude::*;
use crate::thread::Frame;
use crate::unloading::Numbered;

static SITES: Numbered<Site> = Numbered::new();

/// Where a value is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// In a slot of the compiled frame.
    Word(u16),
    Wide(u16),
    /// It is a constant.
    KnownWord(u32),
    KnownWide(u64),
    KnownObject(Kept),
    /// It is this one of the site's removed objects.
    Removed(u16),
}

/// A method in progress, as the interpreter would have it.
pub(crate) struct InlinedFrame {
    pub(crate) code: &'static Code,
    pub(crate) bci: u16,
    /// Of its instruction.
    pub(super) index: u32,
    /// The slots that are still of use.
    pub(super) values: Box<[(u16, Place)]>,
}

pub(super) struct Monitor {
    pub(super) object: Place,
    /// The index of the frame that entered it.
    pub(super) level: u8,
    pub(super) taken: Taken,
}

/// An object that has not been allocated.
pub(super) struct RemovedObject {
    pub(super) class: &'static Class,
    /// If it is an array.
    pub(super) length: u32,
    /// By offset. The others are zero.
    pub(super) fields: Box<[(u32, Kind, Place)]>,
}

pub(crate) struct Site {
    pub(crate) compilation: &'static Compilation,
    /// Oldest first. All but the last are at a call.
    pub(crate) frames: Box<[InlinedFrame]>,
    /// Where a callee's slots begin.
    pub(crate) slots: u16,
    /// The slots that hold references.
    pub(crate) references: Box<[u16]>,
    pub(super) resumption: Resumption,
    /// Oldest first.
    pub(super) monitors: Box<[Monitor]>,
    pub(super) removed: Box<[RemovedObject]>,
    /// The slots with objects that exist, but which the code takes for its own alone.
    pub(super) confined: Box<[u16]>,
}

impl InlinedFrame {
    #[inline]
    pub(crate) fn at(&self) -> *const Instruction {
        self.code.instruction(self.index as usize)
    }

    pub(super) fn place_of(&self, slot: u16) -> Option<Place> {
        self.values
            .iter()
            .find(|(own, _)| *own == slot)
            .map(|&(_, place)| place)
    }
}

impl Site {
    /// Returns what a [`Frame`] at this site has for its `code`.
    pub(super) fn publish(self) -> u32 {
        let owner = self.compilation.owner;
        let bytes = |frame: &InlinedFrame| size_of_val(frame) + size_of_val(&*frame.values);
        owner.charge(self.frames.iter().map(bytes).sum());
        let id = SITES.add(owner, |_| self);
        assert!(id < Frame::REBUILT - 1, "there is too much compiled code");
        Frame::COMPILED | id
    }

    #[inline]
    pub(crate) fn with_id(id: u32) -> &'static Self {
        SITES.get(id)
    }

    /// Reports what the interpreter would need to go on from here. The rest of the code keeps nothing
    /// alive, since a frame may stay at one site for ever.
    pub(crate) fn report_roots(&self, roots: &mut Roots<'_>) {
        let classes = self.frames.iter().map(|frame| frame.code.method.holder());
        for class in classes.chain(self.removed.iter().map(|object| object.class)) {
            class.owner.report(roots);
        }
        let values = self.frames.iter().flat_map(|frame| &frame.values);
        let fields = self.removed.iter().flat_map(|object| &object.fields);
        let places = values
            .map(|value| value.1)
            .chain(fields.map(|field| field.2));
        for place in places.chain(self.monitors.iter().map(|monitor| monitor.object)) {
            if let Place::KnownObject(object) = place {
                roots.pinned(object.get().obj());
            }
        }
    }

    /// Whether a handler here catches `exception`, or has a class that has yet to be resolved.
    pub(super) fn may_catch(&self, exception: Obj) -> bool {
        let mut handlers = self
            .frames
            .iter()
            .flat_map(|frame| frame.code.handlers_at(frame.at()));
        handlers.any(|(handler, _)| {
            handler
                .class
                .get()
                .is_none_or(|class| exception.is_instance_of(class))
        })
    }

    /// Whether the code relies on nobody else's seeing some of its objects.
    pub(crate) fn hides_objects(&self) -> bool {
        !self.removed.is_empty() || !self.confined.is_empty()
    }

    /// Whether one of those is in this slot of the frame at `level`.
    pub(crate) fn hides_object_in(&self, level: usize, slot: u16) -> bool {
        match self.frames[level].place_of(slot) {
            Some(Place::Removed(_)) => true,
            Some(Place::Word(own)) => self.confined.contains(&own),
            _ => false,
        }
    }

    /// Whether one of those should be locked.
    pub(crate) fn hides_locks(&self) -> bool {
        self.monitors
            .iter()
            .any(|monitor| monitor.taken == Taken::Never)
    }
}
