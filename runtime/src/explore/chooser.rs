//! Makes the choices of one run as its plan says, and notes them.

use std::collections::VecDeque;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::script::{Detour, Fork, Moment, Outcome, Plan};

/// Stands among the ready threads for letting time pass until the next deadline.
pub(super) const CLOCK: u32 = u32::MAX;

/// A random run takes the usual choice but for one time in so many. A thread that is preempted at
/// every other step would seldom get far ahead of the rest, which some bugs need.
const RARITIES: [u32; 4] = [1, 4, 16, 64];

/// PCT's drawn priorities are above this, and those that have dropped are below.
const MIDDLE: u64 = 1 << 63;

/// PCT draws no more changes of priority.
const MAX_CHANGES: u32 = 1 << 16;

/// Room for the threads, and for the detours, of a small program.
const USUAL_SIZE: usize = 32;

pub(super) struct Chooser {
    policy: Policy,
    random: Rng,
    choices: u64,
    detours: Vec<Detour>,
}

enum Policy {
    Random { rarity: u32 },
    Pct(Priorities),
    Ranks { ranks: Vec<u32>, forks: Vec<Fork> },
    Detours(FxHashMap<Moment, u32>),
}

struct Priorities {
    /// By thread, after the clock's.
    all: Vec<u64>,
    lowest: u64,
    /// The choices at which a priority drops, last first.
    changes: Vec<u64>,
}

impl Priorities {
    #[inline]
    fn of(&mut self, option: u32, random: &mut Rng) -> &mut u64 {
        let index = option.wrapping_add(1) as usize;
        while self.all.len() <= index {
            self.all.push(random.u64(MIDDLE..));
        }
        &mut self.all[index]
    }

    fn lower(&mut self, option: u32, random: &mut Rng) {
        self.lowest -= 1;
        *self.of(option, random) = self.lowest;
    }

    fn highest(&mut self, options: &VecDeque<u32>, random: &mut Rng) -> usize {
        let mut highest = (0, 0);
        for (rank, &option) in options.iter().enumerate() {
            let priority = *self.of(option, random);
            if priority > highest.1 {
                highest = (rank, priority);
            }
        }
        highest.0
    }

    fn choose(&mut self, choice: u64, options: &VecDeque<u32>, random: &mut Rng) -> usize {
        let mut rank = self.highest(options, random);
        while self.changes.pop_if(|change| *change <= choice).is_some() {
            self.lower(options[rank], random);
            rank = self.highest(options, random);
        }
        // Each deadline takes its own chance, or all would come early, or none.
        if options[rank] == CLOCK {
            *self.of(CLOCK, random) = random.u64(MIDDLE..);
        }
        rank
    }
}

impl Chooser {
    pub(super) fn new(plan: &Plan, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let policy = match plan {
            Plan::Random => Policy::Random {
                rarity: RARITIES[random.u32(..) as usize % RARITIES.len()],
            },
            Plan::Pct { depth, length } => {
                // Other schedules may be longer than the one that was measured.
                let end = length.saturating_add(length / 2 + 2);
                let changes = (1..MAX_CHANGES.min(*depth)).map(|_| random.u64(..end));
                let mut changes: Vec<_> = changes.collect();
                changes.sort_unstable_by(|one, other| other.cmp(one));
                Policy::Pct(Priorities {
                    all: Vec::with_capacity(USUAL_SIZE),
                    lowest: MIDDLE,
                    changes,
                })
            }
            Plan::Ranks(ranks) => Policy::Ranks {
                ranks: ranks.clone(),
                forks: Vec::with_capacity(2 * ranks.len()),
            },
            Plan::Detours(detours) => {
                Policy::Detours(detours.iter().map(|it| (it.moment, it.pick)).collect())
            }
        };
        Self {
            policy,
            random,
            choices: 0,
            detours: Vec::with_capacity(USUAL_SIZE),
        }
    }

    /// Chooses who goes next, and returns its place among two or more `options`. The first is the usual
    /// one, and those from `free` on are preemptions.
    pub(super) fn next(&mut self, moment: Moment, options: &VecDeque<u32>, free: usize) -> usize {
        let random = &mut self.random;
        let rank = match &mut self.policy {
            Policy::Random { rarity } if free == 1 && random.u32(..*rarity) > 0 => 0,
            Policy::Random { .. } => random.u32(..options.len() as u32) as usize,
            Policy::Pct(priorities) => priorities.choose(self.choices, options, random),
            Policy::Ranks { ranks, forks } => follow(ranks, forks, options.len(), free),
            Policy::Detours(picks) => (picks.get(&moment))
                .and_then(|pick| options.iter().position(|option| option == pick))
                .unwrap_or(0),
        };
        self.choices += 1;
        self.note(moment, rank, options[rank]);
        rank
    }

    /// Chooses one of `count` waiters, arms or answers.
    pub(super) fn one_of(&mut self, moment: Moment, count: usize) -> usize {
        let rank = match &mut self.policy {
            Policy::Random { .. } | Policy::Pct(_) => self.random.u32(..count as u32) as usize,
            Policy::Ranks { ranks, forks } => follow(ranks, forks, count, count),
            Policy::Detours(picks) => (picks.get(&moment))
                .map(|&pick| pick as usize)
                .filter(|&pick| pick < count)
                .unwrap_or(0),
        };
        self.note(moment, rank, rank as u32);
        rank
    }

    /// Keeps a thread that has yielded, or has run for too long, from starving the rest.
    pub(super) fn hold_back(&mut self, thread: u32) {
        if let Policy::Pct(priorities) = &mut self.policy {
            priorities.lower(thread, &mut self.random);
        }
    }

    fn note(&mut self, moment: Moment, rank: usize, pick: u32) {
        if rank > 0 {
            self.detours.push(Detour { moment, pick });
        }
    }

    /// What the outcome of a run says of its choices.
    pub(super) fn into_outcome(self, has_failed: bool) -> Outcome {
        Outcome {
            choices: self.choices,
            detours: if has_failed { self.detours } else { Vec::new() },
            forks: match self.policy {
                Policy::Ranks { forks, .. } => forks,
                _ => Vec::new(),
            },
            ..Outcome::default()
        }
    }
}

fn follow(ranks: &[u32], forks: &mut Vec<Fork>, count: usize, free: usize) -> usize {
    let (count, free) = (count as u32, free as u32);
    let rank = ranks
        .get(forks.len())
        .map_or(0, |&rank| rank.min(count - 1));
    forks.push(Fork { rank, count, free });
    rank as usize
}
