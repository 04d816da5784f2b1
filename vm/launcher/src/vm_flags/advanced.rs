//! The flags that start with `-XX:`.

use self::Meaning::*;
use super::{Outcome, Refusal, set_property, size};
use crate::Options;

#[derive(Clone, Copy)]
enum Meaning {
    /// `-XX:+NAME` or `-XX:-NAME`.
    Switch(fn(&mut Options, bool)),
    /// `-XX:NAME=SIZE`, within these bounds.
    Number(usize, usize, fn(&mut Options, usize)),
    /// `-XX:NAME=TEXT`. The error says what is wrong with it.
    Text(fn(&mut Options, &str) -> Result<(), String>),
    IgnoredSwitch,
    IgnoredValue,
}

const ANY: usize = usize::MAX;

#[rustfmt::skip]
const FLAGS: &[(&str, Meaning)] = &[
    ("MaxHeapSize", Number(1, ANY, |options, size| options.max_heap = Some(size))),
    ("InitialHeapSize", Number(0, ANY, |options, size| options.initial_heap = size::unless_zero(size))),
    ("ThreadStackSize", Number(0, size::MAX_STACK >> 10, |options, kib| {
        options.stack_size = size::unless_zero(kib << 10);
    })),
    ("MaxDirectMemorySize", Number(0, i64::MAX as usize, |options, size| {
        set_property(options, "sun.nio.MaxDirectMemorySize", size.to_string());
    })),
    ("ActiveProcessorCount", Number(0, i32::MAX as usize, |options, count| {
        options.active_processors = size::unless_zero(count);
    })),
    ("CollectEvery", Number(1, ANY, |options, size| options.stress_gc_bytes = Some(size))),
    ("UseBiasedLocking", Switch(|options, on| options.biased_locking = on)),
    ("FirstSafepointId", Number(1, 1 << 62, |options, id| options.first_safepoint_id = Some(id as u64))),
    ("ReproduceError113", Switch(|options, on| options.reproduce_error_113 = on)),
    ("DisableExplicitGC", Switch(|options, on| options.explicit_gc = !on)),
    ("ReduceSignalUsage", Switch(|options, on| options.reduce_signals = on)),
    ("DisableAttachMechanism", Switch(|options, on| options.attach_disabled = on)),
    ("PrintGC", Switch(|options, on| options.verbose_gc = on)),
    ("BackgroundCompilation", Switch(|options, on| options.compilation.in_background = on)),
    ("DoEscapeAnalysis", Switch(|options, on| options.compilation.escape_analysis = on)),
    ("EliminateAllocations", Switch(|options, on| options.compilation.eliminate_allocations = on)),
    ("EliminateLocks", Switch(|options, on| options.compilation.eliminate_locks = on)),
    ("EliminateNestedLocks", Switch(|options, on| options.compilation.eliminate_nested_locks = on)),
    ("DeoptimizeALot", Switch(|options, on| options.compilation.deoptimize_a_lot = on)),
    ("DeoptimizeObjectsALot", Switch(|options, on| options.compilation.deoptimize_objects_a_lot = on)),
    ("PrintCompilation", Switch(|options, on| options.compilation.print = on)),
    ("DumpPerfMapAtExit", Switch(|options, on| options.compilation.perf_map = on)),
    ("WhiteBoxAPI", Switch(|options, on| options.compilation.white_box = on)),
    ("CompileThreshold", Number(1, 1 << 24, |options, calls| options.compilation.threshold = calls as u32)),
    ("CompileCommand", Text(|options, text| options.compilation.add_command(text))),
    // Nothing is locked here.
    ("UnlockDiagnosticVMOptions", Switch(|_, _| {})),
    ("UnlockExperimentalVMOptions", Switch(|_, _| {})),
    // It is looked for before any flag is applied.
    ("IgnoreUnrecognizedVMOptions", Switch(|_, _| {})),
];

/// The names that HotSpot 25 accepts, which tell a flag to ignore from a slip of the finger.
const HOTSPOT_SWITCHES: &str = include_str!("hotspot-switches.txt");
const HOTSPOT_VALUES: &str = include_str!("hotspot-values.txt");

fn known_flags() -> impl Iterator<Item = (&'static str, Meaning)> {
    let ignored = |names: &'static str, meaning: Meaning| {
        names.split_whitespace().map(move |name| (name, meaning))
    };
    let ours = FLAGS.iter().copied();
    ours.chain(ignored(HOTSPOT_SWITCHES, IgnoredSwitch))
        .chain(ignored(HOTSPOT_VALUES, IgnoredValue))
}

/// Applies what follows `-XX:`.
pub(super) fn apply(setting: &str, options: &mut Options) -> Outcome {
    // The only flag that may go without its value, or have it after a colon.
    if let Some(rest) = setting.strip_prefix("StartFlightRecording")
        && let Some(value) = rest
            .strip_prefix(['=', ':'])
            .or(rest.is_empty().then_some(""))
    {
        options.recordings.push(value.to_owned());
        return Ok(());
    }
    let text = setting.strip_prefix(['+', '-']).unwrap_or(setting);
    let switch = (text != setting).then(|| setting.starts_with('+'));
    let (name, value) = match text.split_once('=') {
        // `:=` is how HotSpot prints a flag that has been changed, and it reads that too.
        Some((name, value)) => (name.trim_end_matches(':'), Some(value)),
        None => (text, None),
    };
    let Some((_, meaning)) = known_flags().find(|(known, _)| *known == name) else {
        let hint = suggestion(name).unwrap_or_default();
        let message = format!("Unrecognized VM option '{text}'{hint}");
        return Err(Refusal::Unknown(message));
    };

    // The only value that may be negative.
    if text == "ActiveProcessorCount=-1" {
        return apply("ActiveProcessorCount=0", options);
    }
    let invalid = |fault: &str| Refusal::Invalid(format!("{fault} VM option '{text}'"));
    match (meaning, switch, value) {
        (Switch(set), Some(on), None) => set(options, on),
        (Number(least, most, set), None, Some(value)) => {
            let number = size::parse(value).filter(|number| (least..=most).contains(number));
            set(
                options,
                number.ok_or_else(|| invalid("Improperly specified"))?,
            );
        }
        (Text(read), None, Some(value)) => read(options, value).map_err(|fault| {
            Refusal::Invalid(format!("Improperly specified VM option '{text}': {fault}"))
        })?,
        (IgnoredSwitch, Some(_), None) | (IgnoredValue, None, Some(_)) => {
            return Err(Refusal::Ignored);
        }
        (Switch(_) | IgnoredSwitch, None, _) => return Err(invalid("Missing +/- setting for")),
        (Number(..) | Text(_) | IgnoredValue, Some(_), _) => {
            return Err(invalid("Unexpected +/- setting in"));
        }
        _ => return Err(invalid("Improperly specified")),
    }
    Ok(())
}

fn suggestion(misspelt: &str) -> Option<String> {
    let (likeness, name, meaning) = known_flags()
        .map(|(name, meaning)| (strsim::sorensen_dice(misspelt, name), name, meaning))
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= 0.7).then(|| match meaning {
        Switch(_) | IgnoredSwitch => format!("\nDid you mean '(+/-){name}'?"),
        Number(..) | Text(_) | IgnoredValue => format!("\nDid you mean '{name}=<value>'?"),
    })
}
