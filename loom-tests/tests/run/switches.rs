//! Puts each guard in a copy of the source behind a switch, so that one build serves them all.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::guards::{GUARDS, Guard};

/// It holds the purpose of the guard that is left out.
pub(crate) const VARIABLE: &str = "PIRN_GUARD_LEFT_OUT";

/// The files as they were, which it puts back when it is dropped.
pub(crate) struct Switches(BTreeMap<PathBuf, String>);

impl Switches {
    /// `source` is the copy of `runtime/src`.
    pub(crate) fn install(source: &Path) -> Self {
        let root = source.join("lib.rs");
        let paths = GUARDS.iter().map(|guard| source.join(guard.file));
        let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
        let originals = Self(paths.chain([root.clone()]).map(read).collect());
        for (path, original) in &originals.0 {
            let guards = GUARDS.iter().filter(|it| source.join(it.file) == *path);
            let mut text = with_switches(original, guards);
            if *path == root {
                // Loom cannot see std's types, so asking adds no ordering to a model.
                text += &format!(
                    "fn is_left_out(purpose: &str) -> bool {{
                        static PURPOSE: std::sync::OnceLock<String> = std::sync::OnceLock::new();
                        PURPOSE.get_or_init(|| std::env::var({VARIABLE:?}).unwrap()) == purpose
                    }}"
                );
            }
            fs::write(path, text).unwrap();
        }
        originals
    }
}

impl Drop for Switches {
    fn drop(&mut self) {
        for (path, original) in &self.0 {
            fs::write(path, original).unwrap();
        }
    }
}

fn with_switches<'a>(original: &str, guards: impl Iterator<Item = &'a Guard>) -> String {
    let mut places: Vec<_> = guards.map(|it| (place_of(it, original), it)).collect();
    places.sort_by_key(|(place, _)| place.start);
    let (mut text, mut copied) = (String::new(), 0);
    for (place, guard) in places {
        let (purpose, without, step) = (guard.purpose, guard.without, &original[place.clone()]);
        assert!(copied <= place.start, "\"{purpose}\" overlaps another");
        text += &original[copied..place.start];
        text += &format!("(if crate::is_left_out({purpose:?}) {{ {without} }} else {{ {step} }})");
        copied = place.end;
    }
    text + &original[copied..]
}

fn place_of(guard: &Guard, text: &str) -> Range<usize> {
    let purpose = guard.purpose;
    let [before, step, after] = guard.step.split(['«', '»']).collect::<Vec<_>>()[..] else {
        panic!("\"{purpose}\" must mark one expression");
    };
    let whole = [before, step, after].concat();
    let [(start, _)] = text.match_indices(&whole).collect::<Vec<_>>()[..] else {
        panic!("\"{purpose}\" has moved");
    };
    start + before.len()..start + before.len() + step.len()
}
