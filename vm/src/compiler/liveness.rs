//! Which of a graph's values are needed, and where.

use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::graph::{BlockId, End, Graph, Value};

impl Graph {
    /// Takes out the nodes and parameters that nothing needs, and returns the values that are left.
    pub(super) fn prune(&mut self) -> FixedBitSet {
        let mut arguments = vec![SmallVec::<[Value; 2]>::new(); self.nodes.len()];
        let mut pending = Vec::new();
        for block in &self.blocks {
            pending.extend(
                block
                    .nodes
                    .iter()
                    .filter(|&&node| self[node].operation.has_effect()),
            );
            match &block.end {
                End::Jump(target, given) => {
                    for (parameter, &argument) in self.blocks[*target].parameters.iter().zip(given)
                    {
                        arguments[parameter.0 as usize].push(argument);
                    }
                }
                end => pending.extend(self.uses(end.inputs(), end.snapshot())),
            }
        }
        let mut needed = FixedBitSet::with_capacity(self.nodes.len());
        while let Some(value) = pending.pop() {
            if !needed.put(value.0 as usize) {
                pending.extend(self.uses(&self[value].inputs, self[value].snapshot));
                pending.extend(&arguments[value.0 as usize]);
            }
        }
        let is_needed = |value: &Value| needed[value.0 as usize];
        let kept: Vec<Vec<bool>> = self
            .blocks
            .iter()
            .map(|block| block.parameters.iter().map(is_needed).collect())
            .collect();
        for block in &mut self.blocks {
            block.parameters.retain(is_needed);
            block.nodes.retain(|node| is_needed(node));
            if let End::Jump(target, given) = &mut block.end {
                let mut is_kept = kept[*target].iter();
                given.retain(|_| is_kept.next() == Some(&true));
            }
        }
        needed
    }
}

pub(super) struct Liveness {
    /// What each block needs from before it, which is none of its parameters.
    pub(super) needed_by: Vec<FixedBitSet>,
    /// For each node, the values that nothing needs after it.
    pub(super) last_uses: Vec<SmallVec<[Value; 2]>>,
    /// For each value, the steps between which it may be needed, if all blocks are laid end to end.
    pub(super) spans: Vec<RangeInclusive<u32>>,
}

impl Liveness {
    pub(super) fn of(graph: &Graph) -> Self {
        let count = graph.nodes.len();
        let mut this = Self {
            needed_by: vec![FixedBitSet::with_capacity(count); graph.blocks.len()],
            last_uses: vec![SmallVec::new(); count],
            spans: vec![RangeInclusive::new(u32::MAX, 0); count],
        };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for block in (0..graph.blocks.len()).rev() {
                let needed = this.walk_back(graph, block);
                has_changed |= needed != this.needed_by[block];
                this.needed_by[block] = needed;
            }
        }
        this.measure(graph);
        this
    }

    /// What is needed just before a block's end.
    fn at_end(&self, graph: &Graph, block: BlockId) -> FixedBitSet {
        let (end, mut needed) = (
            &graph.blocks[block].end,
            FixedBitSet::with_capacity(graph.nodes.len()),
        );
        end.targets()
            .iter()
            .for_each(|&target| needed.union_with(&self.needed_by[target]));
        needed.extend(
            variables(graph, graph.uses(end.inputs(), end.snapshot()))
                .map(|value| value.0 as usize),
        );
        needed
    }

    fn walk_back(&mut self, graph: &Graph, block: BlockId) -> FixedBitSet {
        let mut needed = self.at_end(graph, block);
        for &node in graph.blocks[block].nodes.iter().rev() {
            let (index, last_uses) = (node.0 as usize, &mut self.last_uses[node.0 as usize]);
            last_uses.clear();
            last_uses.extend((!needed[index]).then_some(node));
            needed.remove(index);
            let uses = variables(graph, graph.uses(&graph[node].inputs, graph[node].snapshot));
            last_uses.extend(uses.filter(|value| !needed.put(value.0 as usize)));
        }
        graph.blocks[block]
            .parameters
            .iter()
            .for_each(|parameter| needed.remove(parameter.0 as usize));
        needed
    }

    fn measure(&mut self, graph: &Graph) {
        let mut spans = std::mem::take(&mut self.spans);
        let mut cover = |value: usize, step: u32| {
            let span = &mut spans[value];
            *span = step.min(*span.start())..=step.max(*span.end());
        };
        let mut step = 0;
        for (id, block) in graph.blocks.iter().enumerate() {
            let parameters = block.parameters.iter().map(|value| value.0 as usize);
            self.needed_by[id]
                .ones()
                .chain(parameters)
                .for_each(|value| cover(value, step));
            for node in &block.nodes {
                step += 1;
                self.last_uses[node.0 as usize]
                    .iter()
                    .chain([node])
                    .for_each(|value| cover(value.0 as usize, step));
            }
            self.at_end(graph, id)
                .ones()
                .for_each(|value| cover(value, step + 1));
            step += 2;
        }
        self.spans = spans;
    }
}

fn variables(graph: &Graph, values: impl Iterator<Item = Value>) -> impl Iterator<Item = Value> {
    values.filter(|&value| !graph[value].operation.is_constant())
}
