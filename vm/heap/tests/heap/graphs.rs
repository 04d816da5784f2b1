//! Random object graphs, changed by several threads at once and compared with a model.

use std::collections::HashMap;
use std::thread;

use fastrand::Rng;
use pirn_heap::{Obj, Settings, Strength, usage};

use crate::vm::*;

const THREADS: usize = 3;
const ROOTS: usize = 48;
const WATCHED: usize = 16;
/// How far apart the roots are in the array that the threads share. Neighbours share a card.
const STRIDE: usize = 50;

/// Where a thread keeps a reference.
#[derive(Clone, Copy)]
enum Root {
    Handle(Handle),
    Element(Handle, usize),
    Permanent(Obj, usize),
}

impl Root {
    fn get(self) -> Option<Obj> {
        match self {
            Root::Handle(handle) => handle.get(),
            Root::Element(array, index) => load(array.object(), index),
            Root::Permanent(object, slot) => load(object, slot),
        }
    }

    fn set(self, target: Option<Obj>) {
        match self {
            Root::Handle(handle) => handle.set(target),
            Root::Element(array, index) => store_element(array.object(), index, target),
            Root::Permanent(object, slot) => store(object, slot, target),
        }
    }
}

/// What an object should hold. References are ids, and 0 is null.
enum Model {
    Node(Vec<(usize, u32)>),
    /// Only the listed elements are used.
    Array(Vec<(usize, u32)>),
    Bytes(usize),
}

impl Model {
    fn slots(&mut self) -> &mut [(usize, u32)] {
        match self {
            Model::Node(slots) | Model::Array(slots) => slots,
            Model::Bytes(_) => &mut [],
        }
    }
}

struct Graph {
    rng: Rng,
    roots: Vec<(Root, u32)>,
    watched: Vec<(Handle, u32)>,
    models: HashMap<u32, Model>,
    last_id: u32,
}

impl Graph {
    fn new(thread: usize, shared: Handle) -> Graph {
        let root = |number: usize| match number % 3 {
            0 => Root::Handle(Handle::of(None, None)),
            1 => Root::Element(shared, (number * THREADS + thread) * STRIDE),
            _ => {
                let permanent = mutator().allocate_permanent(*NODE, NODE_BYTES).unwrap();
                Root::Permanent(permanent, number % NODE_SLOTS)
            }
        };
        let watch = |_| (Handle::of(Some(Strength::Weak), None), 0);
        Graph {
            rng: Rng::with_seed(113 + thread as u64),
            roots: (0..ROOTS).map(|number| (root(number), 0)).collect(),
            watched: (0..WATCHED).map(watch).collect(),
            models: HashMap::new(),
            last_id: (thread as u32) << 24,
        }
    }

    fn allocate(&mut self) -> (Obj, u32) {
        self.last_id += 1;
        let id = self.last_id;
        let size = match self.rng.u32(..2000) {
            0 => 2 * MIB + self.rng.usize(..64 * KIB),
            1..40 => self.rng.usize(15 * KIB..40 * KIB),
            40..400 => self.rng.usize(200..4 * KIB),
            _ => self.rng.usize(8..200),
        };
        let (object, model) = match self.rng.u32(..4) {
            0 => {
                let object = bytes(size, id);
                assert!(contents(object) == vec![0; size], "not zeroed");
                contents(object).fill(id as u8);
                (object, Model::Bytes(size))
            }
            1 => {
                let length = size / 4;
                let mut used = vec![0, self.rng.usize(..length), length - 1];
                used.dedup();
                let slots = used.into_iter().map(|index| (index, 0)).collect();
                (array(length, id), Model::Array(slots))
            }
            _ => {
                let slots = (0..NODE_SLOTS).map(|slot| (slot, 0)).collect();
                (node(id), Model::Node(slots))
            }
        };
        self.models.insert(id, model);
        (object, id)
    }

    fn set_root(&mut self, number: usize, object: Option<Obj>, id: u32) {
        self.roots[number].0.set(object);
        self.roots[number].1 = id;
    }

    fn step(&mut self) {
        let (first, second) = (self.rng.usize(..ROOTS), self.rng.usize(..ROOTS));
        let action = self.rng.u32(..16);
        let (target, target_id) = if action < 8 {
            let (object, id) = self.allocate();
            (Some(object), id)
        } else {
            (self.roots[second].0.get(), self.roots[second].1)
        };
        if action == 0 {
            let watched = &mut self.watched[second % WATCHED];
            watched.0.set(target);
            watched.1 = target_id;
        }
        let (root, id) = self.roots[first];
        let model = self.models.get_mut(&id);
        let is_array = matches!(model, Some(Model::Array(_)));
        let slot = model.and_then(|model| self.rng.choice(model.slots()));
        match (action, slot) {
            (1 | 2, _) | (_, None) => self.set_root(first, target, target_id),
            (12.., Some(&mut (index, id))) => {
                self.set_root(second, load(root.get().unwrap(), index), id);
            }
            (_, Some((index, id))) => {
                *id = target_id;
                let by_element = is_array && action != 3;
                let store = if by_element { store_element } else { store };
                store(root.get().unwrap(), *index, target);
            }
        }
    }

    /// Checks all that is reachable, and returns where it is.
    fn check(&mut self) -> HashMap<u32, Obj> {
        let mut found = HashMap::new();
        let mut edges: Vec<_> = self.roots.iter().map(|r| (r.0.get(), r.1)).collect();
        while let Some((object, id)) = edges.pop() {
            assert_eq!(object.map_or(0, id_of), id);
            let Some(object) = object else { continue };
            if let Some(earlier) = found.insert(id, object) {
                assert_eq!(earlier, object, "there are two of {id}");
                continue;
            }
            let model = self.models.get_mut(&id).unwrap();
            if let Model::Bytes(size) = *model {
                assert!(contents(object) == vec![id as u8; size], "{id} has changed");
            }
            edges.extend(model.slots().iter().map(|s| (load(object, s.0), s.1)));
        }
        for &(handle, id) in &self.watched {
            match found.get(&id) {
                Some(&object) => assert_eq!(handle.get(), Some(object)),
                None => assert!(handle.get().is_none_or(|object| id_of(object) == id)),
            }
        }
        self.models.retain(|id, _| found.contains_key(id));
        found
    }

    fn collect_and_check(&mut self) {
        collect_fully();
        let found = self.check();
        for (handle, id) in &self.watched {
            assert_eq!(handle.get(), found.get(id).copied());
        }
    }

    fn run(&mut self, steps: usize) {
        for step in 0..steps {
            self.step();
            if step % 64 == 0 {
                outside(|| ());
            }
        }
        if self.rng.u32(..12) == 0 {
            self.collect_and_check();
        } else {
            self.check();
        }
    }
}

/// Each round has a new OS thread, which exits while the others go on.
fn churn(rounds: usize, steps: usize) {
    let shared = Handle::new(array(ROOTS * THREADS * STRIDE, 0));
    let mut graphs: Vec<_> = (0..THREADS).map(|n| Graph::new(n, shared)).collect();
    let live = |graph: &mut Graph| {
        for _ in 0..rounds {
            thread::scope(|scope| drop(scope.spawn(|| inside(|| graph.run(steps)))));
        }
    };
    outside(|| {
        thread::scope(|scope| {
            for graph in &mut graphs {
                scope.spawn(move || live(graph));
            }
        })
    });
    graphs.iter_mut().for_each(Graph::collect_and_check);
}

fn stressed(max_bytes: usize, stress_bytes: usize) -> Settings {
    Settings {
        stress_bytes: Some(stress_bytes),
        ..at_most(max_bytes)
    }
}

#[test]
fn graphs_survive_in_a_small_heap() {
    with_heap(at_most(40 * MIB), || {
        churn(40, 5000);
        assert!(usage().young_collections > 2, "{:?}", usage());
    });
}

#[test]
fn graphs_survive_stress() {
    with_heap(stressed(256 * MIB, 128 * KIB), || {
        churn(20, 1000);
        assert!(usage().young_collections > 30, "{:?}", usage());
    });
}

#[test]
fn graphs_survive_a_collection_at_each_allocation() {
    with_heap(stressed(256 * MIB, 0), || {
        churn(3, 100);
        assert!(usage().young_collections > 50, "{:?}", usage());
    });
}

#[test]
fn graphs_survive_in_the_largest_heap() {
    with_heap(stressed(pirn_heap::MAX_HEAP_BYTES, 256 * KIB), || {
        churn(10, 1000);
        assert!(usage().young_collections > 5, "{:?}", usage());
    });
}
