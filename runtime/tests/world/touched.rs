use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::*;

fn drain(world: &'static World<usize>) -> Vec<usize> {
    let mut visited = Vec::new();
    world.stop("drain").drain_touched(|it| visited.push(**it));
    visited.sort();
    visited
}

#[derive(Clone, Debug)]
enum Step {
    Admit,
    Enter,
    Touch,
    Handshake,
    Retire,
    Drain,
}

fn steps() -> impl Strategy<Value = Vec<(Step, prop::sample::Index)>> {
    use Step::*;
    let step = prop::sample::select(vec![Admit, Admit, Enter, Touch, Handshake, Retire, Drain]);
    prop::collection::vec((step, any::<prop::sample::Index>()), 0..300)
}

proptest! {
    #![proptest_config(pirn_test_support::seeded(48))]

    #[test]
    fn the_lists_agree_with_two_sets(steps in steps()) {
        let world = new_world();
        let (mut listed, mut touched) = (BTreeSet::from([0]), BTreeSet::from([0]));
        let mut guests = vec![world.admit(0)];
        for (step, choice) in steps {
            let guest = choice.get(&guests).clone();
            let number = **guest;
            match step {
                Step::Admit => {
                    listed.insert(guests.len());
                    touched.insert(guests.len());
                    guests.push(world.admit(guests.len()));
                }
                Step::Enter if listed.contains(&number) => {
                    guest.bind();
                    guest.enter();
                    guest.leave();
                    touched.insert(number);
                }
                Step::Enter | Step::Touch => {
                    guest.touch();
                    touched.insert(number);
                }
                Step::Handshake => assert_eq!(world.handshake(&guest, "read", |it| *it), number),
                Step::Retire => {
                    guest.retire();
                    listed.remove(&number);
                }
                Step::Drain => {
                    assert_eq!(drain(world), Vec::from_iter(&touched & &listed));
                    touched.clear();
                }
            }
        }
        let mut all: Vec<_> = world.guests().iter().map(|guest| ***guest).collect();
        all.sort();
        assert_eq!(all, Vec::from_iter(listed));
    }
}

#[test]
fn a_guest_that_was_stopped_inside_is_touched_again() {
    let (world, done) = (new_world::<Ledger>(), Flag::default());
    let guest = world.admit(Ledger::default());
    let worker = std::thread::spawn(work(guest.clone(), done.clone(), None));
    let mut last = 0;
    for _ in 0..10 {
        eventually(|| guest.peek() > last);
        let mut visits = 0;
        world.stop("drain").drain_touched(|guest| {
            visits += 1;
            last = guest.balance();
        });
        assert_eq!(visits, 1);
    }
    done.raise();
    worker.join().unwrap();
}

#[test]
fn what_a_visitor_does_shows_in_the_next_drain() {
    let world = new_world();
    let guests = [0, 1, 2].map(|number| world.admit(number));
    let mut visited = Vec::new();
    world.stop("drain").drain_touched(|guest| {
        visited.push(**guest);
        let others = guests.iter().filter(|other| ****other != **guest);
        others.for_each(|other| other.retire());
        guest.touch();
        world.admit(3);
    });
    assert_eq!(visited.len(), 1);
    assert_eq!(drain(world), [visited[0], 3]);
}

#[test]
fn retired_guests_are_freed_though_nobody_drains() {
    in_each_mode(2, |runtime, _| {
        let (world, token) = (new_world(), Arc::new(()));
        let start = |_| {
            let guest = world.admit(token.clone());
            pirn::spawn(move || visit(&guest, || ()))
        };
        let threads: Vec<_> = runtime.run(|| (0..2000).map(start).collect());
        threads.into_iter().for_each(|it| it.join().unwrap());
        assert_eq!(Arc::strong_count(&token), 1);
    });
}

#[test]
fn a_guest_takes_few_bytes() {
    assert!(size_of::<Guest<()>>() <= 40);
}
