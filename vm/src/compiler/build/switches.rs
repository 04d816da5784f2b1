//! Switches, as tables and as trees of comparisons.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;

use super::control::Path;
use super::{Builder, Ended};
use crate::code::{Code, Switch};
use crate::compiler::graph::{End, Value};

/// A switch of fewer cases is a few comparisons, as is one whose keys are further apart on average.
const MIN_TABLE_CASES: usize = 4;
const MAX_TABLE_GAP: i64 = 4;

impl Builder<'_> {
    pub(super) fn switch(&mut self, key: Value, switch: &Switch) -> Ended {
        let target = |distance: i32| Code::target(self.scope.index, distance);
        if let Some(key) = self.constant_of(key) {
            return self.go_to(target(switch.distance(key as i32)));
        }
        let cases: Vec<_> = switch
            .keys
            .iter()
            .zip(&switch.distances)
            .map(|(&key, &distance)| (key, target(distance)))
            .collect();
        self.search(key, &cases, target(switch.distances[cases.len()]))
    }

    /// `cases` are keys in ascending order, each with its instruction.
    fn search(&mut self, key: Value, cases: &[(i32, usize)], default: usize) -> Ended {
        let (Some(&(low, first)), Some(&(high, _))) = (cases.first(), cases.last()) else {
            return self.go_to(default);
        };
        if cases.len() >= MIN_TABLE_CASES
            && i64::from(high) - i64::from(low) < MAX_TABLE_GAP * cases.len() as i64
        {
            return self.look_up(key, cases, default);
        }
        let (lower, upper) = cases.split_at(if cases.len() < MIN_TABLE_CASES {
            1
        } else {
            cases.len() / 2
        });
        let (condition, bound) = if lower.len() == 1 {
            (IntCC::Equal, low)
        } else {
            (IntCC::SignedLessThan, upper[0].0)
        };
        let bound = self.int(bound);
        let test = self.compare(condition, key, bound);
        let other = self.split(test);
        if lower.len() == 1 {
            self.go_to(first)
        } else {
            self.search(key, lower, default)
        };
        self.follow(other);
        self.search(key, upper, default)
    }

    fn look_up(&mut self, key: Value, cases: &[(i32, usize)], default: usize) -> Ended {
        let (low, high) = (cases[0].0, cases[cases.len() - 1].0);
        let mut indexes = vec![default; high.abs_diff(low) as usize + 2];
        cases
            .iter()
            .for_each(|&(key, index)| indexes[key.abs_diff(low) as usize] = index);
        let mut distinct = indexes.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let blocks: Vec<_> = distinct.iter().map(|_| self.new_block()).collect();
        let targets = indexes
            .iter()
            .map(|index| blocks[distinct.partition_point(|other| other < index)]);
        let low = self.int(low);
        let entry = self.binary(Opcode::Isub, key, low);
        self.end(End::Table(entry, targets.collect()));
        let (state, here) = (self.state.clone(), self.scope.index);
        for (block, index) in blocks.into_iter().zip(distinct) {
            self.follow(Path {
                block,
                state: state.clone(),
            });
            self.go_to(index);
            self.scope.index = here;
        }
        Ended
    }
}
