//! Starting, growing, and running out.

use std::sync::atomic::Ordering::Relaxed;
use std::{fs, thread};

use pirn_heap::{MAX_HEAP_BYTES, MAX_SHAPES, Settings, Shape, define_shape, start, usage};
use pirn_test_support::in_child_process;

use crate::vm::*;

/// A figure from `/proc/self/status`.
fn process_bytes(name: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    let kibibytes: usize = line.split_whitespace().nth(1).unwrap().parse().unwrap();
    kibibytes * KIB
}

/// Adds a node that holds `size` bytes to a list, if there is room.
fn push(list: Handle, size: usize) -> Option<()> {
    let node = try_node(0)?;
    store(node, 0, list.get());
    list.set(Some(node));
    let payload = try_bytes(size, 0)?;
    store(list.object(), 1, Some(payload));
    Some(())
}

#[test]
fn a_mutator_counts_its_bytes_exactly_across_buffers_spaces_and_collections() {
    with_heap(at_most(16 * MIB), || {
        let mut expected = mutator().allocated_bytes();
        for round in 0..20 {
            (0..50_000).for_each(|id| _ = node(id));
            expected += 50_000 * NODE_BYTES;
            for length in [100, 20 * KIB, 3 * MIB] {
                // SAFETY: the object has just been made.
                expected += unsafe { pirn_heap::size_of(bytes(length, 0)) };
            }
            assert_eq!(try_bytes(32 * MIB, 0), None);
            assert_eq!(mutator().allocated_bytes(), expected, "round {round}");
        }
    });
}

#[test]
fn a_short_program_starts_neither_mmtk_nor_a_thread() {
    with_heap(Settings::default(), || {
        assert_eq!(mutator().try_allocate(*NODE, NODE_BYTES), None);
        (0..20_000).for_each(|id| assert_eq!(id_of(node(id)), id));
        bytes(100 * KIB, 0);
        assert!(process_bytes("VmSize") < 1 << 40);
        assert_eq!(VM.spawned.load(Relaxed), 0);
        assert!((700 * KIB..MIB).contains(&usage().used), "{:?}", usage());

        collect_fully();
        assert!((1 << 40..16 << 40).contains(&process_bytes("VmSize")));
        assert!(VM.spawned.load(Relaxed) > 0);
        assert_eq!(usage().used, 0);
    });
}

#[test]
fn bad_settings_are_refused_by_name() {
    in_child_process(&[], || {
        let refusal = |settings| start(settings, &VM).unwrap_err().to_string();
        assert!(refusal(at_most(MAX_HEAP_BYTES + 1)).contains("larger than the limit of 20 GiB"));
        assert!(refusal(at_most(KIB)).contains("smaller than the limit of 2 MiB"));
        let contradictory = Settings {
            initial_bytes: Some(9 * MIB),
            ..at_most(8 * MIB)
        };
        assert!(refusal(contradictory).contains("larger than the maximum of 8388608"));
        start(at_most(8 * MIB), &VM).unwrap();
        assert!(refusal(at_most(8 * MIB)).contains("started already"));
    })
    .assert_success();
}

#[test]
fn a_limit_on_addresses_is_met_at_the_start() {
    in_child_process(&[], || {
        let limit = libc::rlimit {
            rlim_cur: 64 << 30,
            rlim_max: 64 << 30,
        };
        // SAFETY: the pointer is to a whole value.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        let refusal = start(Settings::default(), &VM).unwrap_err();
        assert!(refusal.to_string().contains("ulimit -v"));
    })
    .assert_success();
}

#[test]
fn shape_ids_are_dense_and_run_out() {
    in_child_process(&[], || {
        for id in 1..MAX_SHAPES as u32 {
            assert_eq!(define_shape(Shape::ReferenceArray), Some(id));
        }
        assert_eq!(define_shape(Shape::ReferenceArray), None);
    })
    .assert_success();
}

#[test]
#[should_panic(expected = "an instance of 16 bytes cannot have a reference at offset 16")]
fn a_reference_beyond_the_size_is_refused() {
    define_shape(Shape::Instance {
        size: 16,
        references: [16].into(),
        reference: None,
    });
}

#[test]
fn memory_runs_out_near_the_maximum_and_comes_back() {
    with_heap(at_most(32 * MIB), || {
        let list = Handle::of(None, None);
        for size in [2000, 40_000, 2 * MIB, 2000] {
            let held = (0..).take_while(|_| push(list, size).is_some()).count() * size;
            assert!((24 * MIB..32 * MIB).contains(&held), "{held} in {size}s");
            let usage = usage();
            assert!(held <= usage.used && usage.used <= usage.committed);
            assert!(usage.committed <= usage.max);
            assert!(try_node(0).is_some(), "no room to report the failure");
            list.set(None);
        }
    });
}

#[test]
fn the_smallest_heap_works() {
    with_heap(at_most(pirn_heap::MIN_HEAP_BYTES), || {
        let list = Handle::of(None, None);
        for _ in 0..200 {
            push(list, 1000).unwrap();
            (0..50).for_each(|id| _ = bytes(1000, id));
        }
    });
}

#[test]
fn an_impossible_size_fails_and_does_no_harm() {
    with_heap(at_most(8 * MIB), || {
        let kept = Handle::new(node(1));
        for size in [9 * MIB, 1 << 34, usize::MAX - 7] {
            assert_eq!(mutator().try_allocate(*BYTES, size), None);
            assert_eq!(mutator().allocate(*BYTES, size), None);
            assert_eq!(mutator().allocate_permanent(*BYTES, size), None);
        }
        bytes(6 * MIB, 2);
        assert_eq!(id_of(kept.object()), 1);
    });
}

#[test]
fn a_large_allocation_does_not_fail_for_the_garbage_of_other_threads() {
    with_heap(at_most(16 * MIB), || {
        let churn = |size: usize| inside(|| (0..100 * MIB / size).for_each(|_| _ = bytes(size, 0)));
        outside(|| {
            thread::scope(|scope| {
                for size in [8 * KIB, 100 * KIB, 7 * MIB, 10 * MIB] {
                    scope.spawn(move || churn(size));
                }
            })
        });
    });
}

#[test]
fn scattered_survivors_are_compacted_rather_than_run_out() {
    with_heap(at_most(8 * MIB), || {
        // An array's elements are promoted in order, so each line keeps one of every eight.
        const COUNT: usize = 130_000;
        let all = Handle::new(array(COUNT, 0));
        for index in 0..COUNT {
            let node = node(index as u32);
            store_element(all.object(), index, Some(node));
        }
        collect_fully();
        for index in (0..COUNT).filter(|index| index % 8 != 0) {
            store_element(all.object(), index, None);
        }
        bytes(5 * MIB, 0);
        for index in (0..COUNT).step_by(8) {
            assert_eq!(load(all.object(), index).map(id_of), Some(index as u32));
        }
    });
}

#[test]
fn garbage_reuses_the_nursery() {
    with_heap(at_most(1024 * MIB), || {
        for size in [4 * KIB, 100 * KIB] {
            (0..400 * MIB / size).for_each(|_| _ = bytes(size, 0));
        }
        assert_eq!(usage().full_collections, 1);
        assert!(process_bytes("VmHWM") < 150 * MIB);
    });
}

#[test]
fn full_collections_get_rarer_as_the_heap_grows() {
    with_heap(at_most(1024 * MIB), || {
        let list = Handle::of(None, None);
        (0..400 * MIB / 8000).for_each(|_| push(list, 8000).unwrap());
        assert!((2..=4).contains(&usage().full_collections), "{:?}", usage());
        assert!(process_bytes("VmHWM") < 600 * MIB);
    });
}

#[test]
fn an_array_that_grows_in_steps_gives_back_its_addresses_and_pages() {
    with_heap(at_most(1024 * MIB), || {
        let latest = Handle::of(None, None);
        // Together they are longer than all the heap's addresses.
        for size in (4..300).map(|mebibytes| mebibytes * MIB) {
            latest.set(Some(bytes(size, 1)));
            assert_eq!(contents(latest.object())[size - 1], 0);
            contents(latest.object())[size - 1] = 1;
        }
        contents(bytes(100 * MIB, 2)).fill(1);
        collect_fully();
        assert!(process_bytes("VmRSS") < 50 * MIB);
    });
}

#[test]
fn pages_that_one_space_has_freed_make_way_for_the_others() {
    const MAX: usize = 96 * MIB;
    with_heap(at_most(MAX), || {
        collect_fully();
        let (list, before) = (Handle::of(None, None), process_bytes("VmRSS"));
        let mut survivors = Vec::new();
        for size in [2000, 40_000, 3 * MIB, 16_000, MIB, 70 * MIB] {
            let count = 70 * MIB / size;
            for index in 0..count {
                push(list, size).unwrap();
                let payload = load(list.object(), 1).unwrap();
                contents(payload).fill(0xAB);
                if size <= MIB && [count / 3, count / 2].contains(&index) {
                    survivors.push(Handle::new(payload));
                }
            }
            let grown = process_bytes("VmRSS") - before;
            assert!(grown < MAX + MAX / 8, "{grown} with arrays of {size}");
            list.set(None);
        }
        for survivor in survivors {
            assert!(contents(survivor.object()).iter().all(|&byte| byte == 0xAB));
        }
    });
}

/// Checks that no collection has taken the process much further than the maximum and its margins.
#[track_caller]
fn assert_peak_is_near(max: usize, before: usize) {
    let grown = process_bytes("VmHWM") - before;
    assert!(grown < max + max / 4, "{} MiB", grown / MIB);
}

#[test]
fn a_full_heap_is_compacted_within_its_margin() {
    const MAX: usize = 96 * MIB;
    const SIZE: usize = 240;
    with_heap(at_most(MAX), || {
        collect_fully();
        let (count, before) = (MAX * 7 / 8 / SIZE, process_bytes("VmRSS"));
        let all = Handle::new(array(count, 0));
        for index in 0..count {
            let element = bytes(SIZE - pirn_heap::ELEMENTS_OFFSET, index as u32);
            store_element(all.object(), index, Some(element));
        }
        collect_fully();
        // This frees hardly a line.
        (0..count)
            .step_by(4)
            .for_each(|index| store_element(all.object(), index, None));
        let list = Handle::of(None, None);
        let added = (0..).take_while(|_| push(list, MIB).is_some()).count() * MIB;
        let held = added + count * SIZE * 3 / 4;
        assert!(held > MAX * 7 / 8, "{} MiB", held / MIB);
        assert_peak_is_near(MAX, before);
        for index in (0..count).filter(|index| index % 4 != 0) {
            assert_eq!(load(all.object(), index).map(id_of), Some(index as u32));
        }
    });
}

#[test]
fn survivors_are_not_copied_past_the_margin_while_another_space_keeps_free_pages() {
    const MAX: usize = 64 * MIB;
    with_heap(at_most(MAX), || {
        collect_fully();
        let (list, before) = (Handle::of(None, None), process_bytes("VmRSS"));
        (0..24).for_each(|_| contents(bytes(MIB, 0)).fill(1));
        collect_fully();
        let count = 40 * MIB / 2000;
        (0..count).for_each(|_| push(list, 2000).unwrap());
        assert_peak_is_near(MAX, before);
        let nodes = std::iter::successors(list.get(), |&node| load(node, 0));
        let is_whole = |node: &_| load(*node, 1).map(id_of) == Some(0);
        assert_eq!(nodes.filter(is_whole).count(), count);
    });
}

#[test]
fn pages_that_were_given_back_are_closed_to_huge_pages() {
    const MAX: usize = 64 * MIB;
    with_heap(at_most(MAX), || {
        let list = Handle::of(None, None);
        let mut survivors = Vec::new();
        for index in 0..50 {
            push(list, MIB).unwrap();
            if index % 4 == 0 {
                survivors.push(Handle::of(None, load(list.object(), 1)));
            }
        }
        list.set(None);
        bytes(40 * MIB, 0);
        // In time the kernel fills each range that has the flag `hg` and a single page.
        let maps = fs::read_to_string("/proc/self/smaps").unwrap();
        let (mut range, address) = (0..0, survivors[6].object().address().addr());
        let flags = maps.lines().find(|line| {
            let mut bounds = line
                .split(['-', ' '])
                .map(|word| usize::from_str_radix(word, 16));
            if let (Some(Ok(start)), Some(Ok(end))) = (bounds.next(), bounds.next()) {
                range = start..end;
            }
            line.starts_with("VmFlags:") && range.contains(&address)
        });
        assert!(!flags.unwrap().contains(" hg"), "{flags:?}");
    });
}
