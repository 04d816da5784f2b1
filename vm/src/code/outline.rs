//! The blocks, loops and live slots of a method's code, from one way into it.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::kinds::Kinds;
use super::{Code, Effect, Flow, Handler, Op};

pub(crate) struct Block {
    pub(crate) instructions: Range<usize>,
    /// The loop that starts here.
    pub(crate) begins: Option<Body>,
}

/// Of a loop.
pub(crate) struct Body {
    /// Places in the outline.
    pub(crate) blocks: FixedBitSet,
    /// Slots.
    pub(crate) written: FixedBitSet,
    /// It can also be entered elsewhere, so nothing that is known at its start need hold on return.
    pub(crate) has_side_entry: bool,
}

pub(crate) struct Outline {
    /// Those that control reaches with no exception, or by way of a warm handler. Each comes after all
    /// that lead to it, but for the ends of a loop.
    pub(crate) blocks: Vec<Block>,
    /// The place in `blocks` of the one that starts at each instruction.
    pub(crate) block_at: Vec<usize>,
    pub(crate) kinds: Kinds,
    /// The slots that may be read, before each instruction.
    pub(crate) live: Vec<FixedBitSet>,
    /// Which of the code's handlers were warm when it was made. The profile goes on changing.
    warm: FixedBitSet,
}

const NONE: usize = usize::MAX;

impl Outline {
    /// With `keeps_locals`, a local is live for as long as it holds anything.
    pub(crate) fn of(code: &Code, entry: usize, keeps_locals: bool) -> Self {
        let warm = (0..code.handlers.len())
            .filter(|&number| code.handlers[number].is_warm())
            .collect();
        let ranges = ordered_blocks(code, entry, &warm);
        let mut block_at = vec![NONE; code.len()];
        for (place, range) in ranges.iter().enumerate() {
            block_at[range.start] = place;
        }
        let mut sources = vec![SmallVec::<[usize; 2]>::new(); ranges.len()];
        for (place, range) in ranges.iter().enumerate() {
            for next in code.exits(range.clone(), &warm) {
                sources[block_at[next]].push(place);
            }
        }
        let blocks = (0..ranges.len()).map(|place| {
            let body = loop_body(place, ranges.len(), |block| &sources[block]);
            let mut written = FixedBitSet::with_capacity(code.slots.into());
            for index in body.ones().flat_map(|block| ranges[block].clone()) {
                written.insert_range(code.written_by(index));
                // That is where a handler finds the exception.
                written.extend(code.warm_targets(index, &warm).map(|_| code.locals.into()));
            }
            Block {
                instructions: ranges[place].clone(),
                begins: body.minimum().map(|first| Body {
                    blocks: body,
                    written,
                    has_side_entry: first < place,
                }),
            }
        });
        Self {
            blocks: blocks.collect(),
            block_at,
            kinds: Kinds::of(code),
            live: liveness(code, keeps_locals),
            warm,
        }
    }

    /// The handlers that cover a call or a throw, in the order to try them. Those that are among the
    /// blocks come with the index of their first instruction.
    pub(crate) fn handlers_at<'a>(
        &'a self,
        code: &'a Code,
        index: usize,
    ) -> impl Iterator<Item = (&'a Handler, Option<usize>)> {
        code.handlers_with_targets(index, &self.warm)
    }
}

/// The blocks from which control comes back to `header`, where `sources` are those that lead to each,
/// and only a loop leads to an earlier one. It is empty if no loop starts there.
pub(crate) fn loop_body<'a>(
    header: usize,
    count: usize,
    sources: impl Fn(usize) -> &'a [usize],
) -> FixedBitSet {
    let mut pending: Vec<usize> = sources(header)
        .iter()
        .copied()
        .filter(|&source| source >= header)
        .collect();
    if pending.is_empty() {
        return FixedBitSet::new();
    }
    let mut body = FixedBitSet::with_capacity(count);
    body.insert(header);
    while let Some(block) = pending.pop() {
        if !body.put(block) {
            pending.extend(sources(block));
        }
    }
    body
}

/// In reverse postorder.
fn ordered_blocks(code: &Code, entry: usize, warm: &FixedBitSet) -> Vec<Range<usize>> {
    let mut starts = FixedBitSet::with_capacity(code.len() + 1);
    starts.insert(entry);
    starts.extend(
        warm.ones()
            .map(|number| code.handlers[number].target as usize),
    );
    for index in (1..code.len()).filter(|&index| code.sites[index].flow != Flow::Next) {
        starts.extend(code.successors(index).chain([index + 1]));
    }
    let block = |start: usize| {
        let end = (start + 1..)
            .find(|&index| starts[index])
            .expect("the last instruction ends a block");
        (start..end, code.exits(start..end, warm))
    };
    let (mut order, mut path) = (Vec::new(), vec![block(entry)]);
    let mut seen = FixedBitSet::with_capacity(code.len());
    seen.insert(entry);
    while let Some((_, successors)) = path.last_mut() {
        match successors.pop() {
            Some(next) if !seen.put(next) => path.push(block(next)),
            Some(_) => {}
            None => order.extend(path.pop().map(|(range, _)| range)),
        }
    }
    order.reverse();
    order
}

fn liveness(code: &Code, keeps_locals: bool) -> Vec<FixedBitSet> {
    let locals = usize::from(code.locals);
    let mut live = vec![FixedBitSet::with_capacity(code.slots.into()); code.len()];
    let mut now = live[0].clone();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for index in (1..code.len()).rev() {
            now.clear();
            code.successors(index)
                .for_each(|next| now.union_with(&live[next]));
            now.remove_range(code.written_by(index));
            now.extend(code.read_by(index));
            for (handler, _) in code.handlers_at(&code.instructions[index]) {
                now.extend(
                    live[handler.target as usize]
                        .ones()
                        .take_while(|&slot| slot < locals),
                );
            }
            if keeps_locals {
                now.insert_range(..locals);
            }
            if now != live[index] {
                live[index].clone_from(&now);
                has_changed = true;
            }
        }
    }
    live
}

impl Code {
    fn handlers_with_targets<'a>(
        &'a self,
        index: usize,
        warm: &'a FixedBitSet,
    ) -> impl Iterator<Item = (&'a Handler, Option<usize>)> {
        let numbered = self.handlers.iter().enumerate();
        numbered
            .filter(move |(_, handler)| handler.range.contains(&(index as u32)))
            .map(|(number, handler)| {
                (
                    handler,
                    warm.contains(number).then_some(handler.target as usize),
                )
            })
    }

    /// Where compiled code may go if an instruction throws. Only a call or a throw does so there.
    fn warm_targets<'a>(
        &'a self,
        index: usize,
        warm: &'a FixedBitSet,
    ) -> impl Iterator<Item = usize> {
        let throws = matches!(self.sites[index].effect, Effect::Call(_))
            || self.instructions[index].fetch().0 == Op::Throw;
        let handlers =
            (throws && !warm.is_empty()).then(|| self.handlers_with_targets(index, warm));
        handlers
            .into_iter()
            .flatten()
            .filter_map(|(_, target)| target)
    }

    /// Where control may go from a block.
    fn exits(&self, block: Range<usize>, warm: &FixedBitSet) -> SmallVec<[usize; 2]> {
        let next = self.successors(block.end - 1);
        next.chain(block.flat_map(|index| self.warm_targets(index, warm)))
            .collect()
    }

    fn written_by(&self, index: usize) -> Range<usize> {
        let first = usize::from(self.instructions[index].a);
        match self.sites[index].effect {
            Effect::Nothing => 0..0,
            Effect::Value(kind) => first..first + kind.slots(),
            Effect::Copy => first..first + 1,
            Effect::CopyPair => first..first + 2,
            Effect::Call(_) => first..self.slots.into(),
        }
    }

    /// The first slot of each value that an instruction may read.
    fn read_by(&self, index: usize) -> impl Iterator<Item = usize> {
        use Op::*;
        let instruction = &self.instructions[index];
        let [a, b, c] = [instruction.a, instruction.b, instruction.c].map(usize::from);
        let (named, arguments): (&[usize], _) = match instruction.fetch().0 {
            // A receiver that is still in `b` has not been copied to `a`.
            _ if matches!(self.sites[index].effect, Effect::Call(_)) => {
                (&[b], a + usize::from(a != b)..a + c)
            }
            Nop | Count | Word | Wide | Root | Goto | GetStaticByte | GetStaticWord
            | GetStaticWide | GetStatic | New | ReturnVoid | LockClass | UnlockAll => (&[], 0..0),
            PutStaticWord | PutStaticWide | PutStatic => (&[c], 0..0),
            StoreByte | StoreShort | StoreWord | StoreWide | StoreReference => (&[a, b, c], 0..0),
            Move | IntNegate | LongNegate | FloatNegate | DoubleNegate | Switch | Length => {
                (&[b], 0..0)
            }
            op if op.is_among(AddConstant, XorConstant)
                || op.is_among(IntToLong, DoubleToFloat)
                || op.is_among(IfEqConstant, IfLeConstant)
                || op.is_among(GetByte, GetWide) =>
            {
                (&[b], 0..0)
            }
            GetField | NewArray | CheckCast | InstanceOf | LinkCheckCast | LinkInstanceOf
            | ReturnWord | ReturnWide | Throw | MonitorEnter | MonitorExit => (&[b], 0..0),
            // What is not linked yet may read either.
            _ => (&[b, c], 0..0),
        };
        SmallVec::<[usize; 3]>::from_slice(named)
            .into_iter()
            .chain(arguments)
    }
}
