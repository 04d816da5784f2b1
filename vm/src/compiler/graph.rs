//! A method with its inlined callees, in static single assignment form.
//!
//! A value's kind is `Int`, `Long`, `Float`, `Double` or `Reference`. An address that is no object's is
//! a `Long`. Nodes run in the order of their block, and constants belong to none.

use std::ops::Index;
use std::rc::Rc;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{AtomicRmwOp, Opcode};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::code::Code;
use crate::invoke::Chooser;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) struct Value(pub(super) u32);

pub(super) type BlockId = usize;
pub(super) type SnapshotId = usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Plain,
    /// A load acquires, and a store releases.
    Paired,
    Volatile,
}

/// What an access is known to be of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Region {
    Field,
    Element,
    Unknown,
}

/// The first two inputs of an access are an object, and a `Long` that is added to its address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Access {
    /// As it is stored.
    pub(super) kind: Kind,
    /// It is added too.
    pub(super) offset: u32,
    pub(super) region: Region,
    pub(super) order: Order,
}

/// A field of the running thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OwnField {
    Object,
    ScopedValueCache,
    /// The pending one.
    Exception,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    /// Null is one too.
    Constant(u64),
    /// It is stale once the graph has been built, and [`Graph::roots`] has it from then on.
    Object(Obj),
    /// An object that is never allocated. Snapshots have its fields.
    Removed {
        class: &'static Class,
        length: u32,
    },
    /// It is in this slot when the code begins.
    Parameter(u16),
    /// A parameter of a block.
    Phi,

    Unary(Opcode),
    Binary(Opcode),
    /// The same bits, as another kind.
    Reinterpret,
    /// Cuts an int down to a byte, a char or a short.
    Narrow(Kind),
    /// Each gives 1 or 0.
    Compare(IntCC),
    CompareFloats(FloatCC),
    /// The second input if the first is not zero, and otherwise the third.
    Select,

    /// Of an object. Null has the shape 0.
    Shape {
        may_be_null: bool,
    },
    Length,
    /// What this class's table of subtypes says of a shape.
    Subtype(&'static Class),
    /// The same for the component of the array whose shape comes first.
    ElementSubtype,
    /// The address of what a shape selects for this method, or zero.
    Target(&'static Method),
    /// The address of the method that these arguments name, or zero.
    Choose(&'static Chooser),
    /// The `Class` of the objects that have a shape.
    Mirror,
    /// Whether two `byte[]`s, which both have the length that comes last, are equal.
    SameBytes,
    Own(OwnField),

    Load(Access),
    Store {
        access: Access,
        has_barrier: bool,
    },
    /// Each gives what was there.
    Update(Access, AtomicRmwOp),
    CompareAndSwap(Access),
    Fence(Order),
    /// Keeps its input reachable until here.
    Keep,
    Unlock,
    /// Makes its input, which may be null, the pending exception.
    SetException,

    // These may leave at their snapshot, which is an earlier state that leads here again.
    /// Unless its input's being other than zero is as this says.
    Guard(bool),
    /// If the leaf that has this address declines.
    Leaf(usize),

    // These stop at their snapshot, which is the present state.
    Poll,
    /// The first input is the address of the method. If it `catches`, the code goes on after an
    /// exception too, and looks whether one is pending.
    Call {
        catches: bool,
    },
    /// An array's length is the input.
    New {
        class: &'static Class,
        is_confined: bool,
    },
    /// The inputs are the address of a class, and the lengths.
    NewNested,
    /// With the object's class, if that is known.
    Lock(Option<&'static Class>),
}

impl Operation {
    /// Whether it is at hand everywhere, and so needs neither a register nor a slot.
    pub(super) fn is_constant(self) -> bool {
        matches!(
            self,
            Self::Constant(_) | Self::Object(_) | Self::Removed { .. }
        )
    }

    pub(super) fn is_call(self) -> bool {
        matches!(self, Self::Call { .. })
    }

    /// Whether it must run even if nothing uses its result.
    pub(super) fn has_effect(self) -> bool {
        use Operation::*;
        match self {
            Load(access) => access.order != Order::Plain,
            Store { .. } | Update(..) | CompareAndSwap(_) | Fence(_) | Keep | Unlock => true,
            SetException | Guard(_) | Leaf(_) | Poll | Call { .. } => true,
            New { .. } | NewNested | Lock(_) => true,
            _ => false,
        }
    }
}

pub(super) struct Node {
    pub(super) operation: Operation,
    pub(super) kind: Kind,
    pub(super) inputs: SmallVec<[Value; 3]>,
    pub(super) snapshot: Option<SnapshotId>,
}

/// How the interpreter goes on from a snapshot, unless an exception is pending.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Resumption {
    /// With its instruction.
    Before,
    /// The same, and the code has been wrong about what is rare.
    Failure,
    /// With the next, once it has stored the result.
    After,
    /// The same, and an exception is no reason to leave the code.
    AfterCatchingCall,
}

pub(super) enum End {
    /// The block is still being built.
    Open,
    /// Only a jump leads to a block that has parameters, or several ways in.
    Jump(BlockId, Vec<Value>),
    /// To the first if the value's being other than zero is as this says. The second is laid out next.
    Branch(Value, bool, [BlockId; 2]),
    /// To the last if the value is no index of another.
    Table(Value, Vec<BlockId>),
    Return(Option<Value>),
    /// Passes the pending exception on to the caller.
    Unwind,
    Leave(SnapshotId, Resumption),
}

impl End {
    pub(super) fn targets(&self) -> &[BlockId] {
        match self {
            Self::Jump(target, _) => std::slice::from_ref(target),
            Self::Branch(_, _, targets) => targets,
            Self::Table(_, targets) => targets,
            Self::Open | Self::Return(_) | Self::Unwind | Self::Leave(..) => &[],
        }
    }

    pub(super) fn inputs(&self) -> &[Value] {
        match self {
            Self::Jump(_, arguments) => arguments,
            Self::Branch(value, ..) | Self::Table(value, _) => std::slice::from_ref(value),
            Self::Return(result) => result.as_slice(),
            Self::Open | Self::Unwind | Self::Leave(..) => &[],
        }
    }

    pub(super) fn snapshot(&self) -> Option<SnapshotId> {
        if let Self::Leave(snapshot, _) = self {
            Some(*snapshot)
        } else {
            None
        }
    }
}

/// Only a jump that closes a loop leads to an earlier block.
pub(super) struct Block {
    pub(super) parameters: Vec<Value>,
    pub(super) nodes: Vec<Value>,
    pub(super) end: End,
}

/// What the interpreter would have for one method in progress.
pub(super) struct FrameState {
    pub(super) code: &'static Code,
    pub(super) index: usize,
    pub(super) values: Vec<(u16, Value)>,
}

/// Whether an entry into a monitor has been made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Taken {
    Really,
    /// No, since an earlier entry is into the same.
    Nested,
    /// No, since no other thread can see the object.
    Never,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Monitor {
    pub(super) object: Value,
    /// The number of callers that the method which entered it has.
    pub(super) level: u8,
    pub(super) taken: Taken,
}

/// What has been stored in a removed object: offsets, each with its kind and its value.
pub(super) type Fields = SmallVec<[(u32, Kind, Value); 4]>;

/// All that the interpreter needs to take over.
pub(super) struct Snapshot {
    /// Oldest first.
    pub(super) frames: Vec<Rc<FrameState>>,
    pub(super) monitors: Vec<Monitor>,
    /// Those that the rest leads to.
    pub(super) removed: Vec<(Value, Fields)>,
}

impl Snapshot {
    pub(super) fn values(&self) -> impl Iterator<Item = Value> {
        let slots = self
            .frames
            .iter()
            .flat_map(|frame| &frame.values)
            .map(|&(_, value)| value);
        let fields = self
            .removed
            .iter()
            .flat_map(|(_, fields)| fields)
            .map(|&(_, _, value)| value);
        slots
            .chain(self.monitors.iter().map(|monitor| monitor.object))
            .chain(fields)
    }
}

/// That a call of `method` on any instance of `class` runs `target`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Assumption {
    pub(super) class: &'static Class,
    pub(super) method: &'static Method,
    pub(super) target: &'static Method,
}

impl Assumption {
    pub(super) fn holds(&self) -> bool {
        self.class.descendants().all(|class| self.holds_for(class))
    }

    pub(super) fn holds_for(&self, class: &'static Class) -> bool {
        !class.is_subtype_of(self.class)
            || class.flags.contains(Flags::ABSTRACT)
            || class.overrider_of(self.method) == Some(self.target)
    }
}

/// Keeps a constant object alive.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pub(super) handle: Kept,
    /// Of the handle's slot.
    pub(super) slot: usize,
    /// Of the object, if that never moves.
    pub(super) address: Option<usize>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) blocks: Vec<Block>,
    pub(super) snapshots: Vec<Snapshot>,
    pub(super) roots: FxHashMap<Value, Root>,
    /// The allocations that have been left out.
    pub(super) removed: Vec<Value>,
    /// The method, and then those that are inlined or replaced.
    pub(super) methods: Vec<&'static Method>,
    pub(super) assumptions: Vec<Assumption>,
    /// What the code is void without, other than its objects and what its methods have resolved.
    pub(super) shapes: Vec<u32>,
}

impl Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.0 as usize]
    }
}

impl Graph {
    /// `inputs`, and the values of the snapshot.
    pub(super) fn uses<'a>(
        &'a self,
        inputs: &'a [Value],
        snapshot: Option<SnapshotId>,
    ) -> impl Iterator<Item = Value> + 'a {
        let state = snapshot
            .into_iter()
            .flat_map(|snapshot| self.snapshots[snapshot].values());
        inputs.iter().copied().chain(state)
    }

    /// The blocks that lead to each.
    pub(super) fn sources(&self) -> Vec<SmallVec<[BlockId; 2]>> {
        let mut sources = vec![SmallVec::new(); self.blocks.len()];
        for (source, block) in self.blocks.iter().enumerate() {
            block
                .end
                .targets()
                .iter()
                .for_each(|&target| sources[target].push(source));
        }
        sources
    }
}
