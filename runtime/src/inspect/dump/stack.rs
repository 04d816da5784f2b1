//! The distinct stacks of a dump, and their symbols.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::inspect::{NativeFrame, StackView, Symbol};

/// The visible frames that one or more threads of a dump have.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DumpedStack {
    /// Youngest first.
    pub frames: Vec<DumpedFrame>,
    /// Whether there are older frames, which could not be found.
    pub truncated: bool,
}

/// One call in a [`DumpedStack`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpedFrame {
    /// See [`NativeFrame::address`].
    pub address: usize,
    /// The function, file and line.
    pub symbol: Arc<Symbol>,
}

impl DumpedStack {
    /// Where the program's own code is: the youngest call, inlined or not, that is not part of
    /// this crate, of lock_api or of the standard library.
    pub fn site(&self) -> Option<&Symbol> {
        self.calls().find(|call| !call.is_plumbing())
    }

    /// Every call, inlined or not, youngest first.
    pub(super) fn calls(&self) -> impl Iterator<Item = &Symbol> {
        self.frames
            .iter()
            .flat_map(|frame| frame.symbol.inlined.iter().chain([&*frame.symbol]))
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Addresses {
    frames: Vec<usize>,
    truncated: bool,
}

/// Numbers stacks in the order in which they are first seen.
#[derive(Default)]
pub(super) struct StackTable {
    places: FxHashMap<Addresses, usize>,
    /// Reused, so that looking up a known stack allocates nothing.
    key: Addresses,
}

impl StackTable {
    pub(super) fn intern(&mut self, view: &StackView<NativeFrame>) -> usize {
        let Self { places, key } = self;
        key.truncated = view.is_truncated();
        key.frames.clear();
        key.frames
            .extend(view.frames().iter().map(NativeFrame::address));
        places.get(key).copied().unwrap_or_else(|| {
            let place = places.len();
            places.insert(key.clone(), place);
            place
        })
    }

    /// The stacks in order. Each distinct address is looked up once.
    pub(super) fn symbolise(self) -> Vec<DumpedStack> {
        let mut symbols = FxHashMap::default();
        let mut frame = |address| {
            let symbol = symbols
                .entry(address)
                .or_insert_with(|| Arc::new(Symbol::at(address)));
            DumpedFrame {
                address,
                symbol: Arc::clone(symbol),
            }
        };
        let mut stacks = vec![DumpedStack::default(); self.places.len()];
        for (Addresses { frames, truncated }, place) in self.places {
            let frames = frames.into_iter().map(&mut frame).collect();
            stacks[place] = DumpedStack { frames, truncated };
        }
        stacks
    }
}
