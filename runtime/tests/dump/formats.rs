//! A dump as text and as JSON.

use serde_json::{Value, json};

use crate::deadlocks::{start_ring, take};
use crate::*;

fn parse(dump: &Dump) -> Value {
    serde_json::from_str(&dump.to_json()).unwrap()
}

#[test]
fn odd_names_stay_text() {
    let names = [
        "",
        "a \"quote\", an ' and a \\",
        "two\nlines\r\n\ndeadlock of 2 threads:",
        "\u{1b}[2J\0\u{7}\u{202e}\u{2028}",
        "{} %s </script> 糸 🧵",
    ];
    let runtime = runtime(1);
    let threads = names.map(|name| start(&runtime, name, park_until_cancelled));
    let dump = dump_at_rest(&runtime, names.len());
    let (text, json) = (dump.to_string(), parse(&dump));
    for (place, (name, thread)) in names.iter().zip(&threads).enumerate() {
        assert_eq!(json["threads"][place]["name"], *name);
        let line = format!("  {} on carrier 0", thread.thread());
        assert!(text.lines().any(|found| found == line), "{text}");
    }
    let is_raw = |it: char| it.is_control() && it != '\n' || "\u{202e}\u{2028}".contains(it);
    assert!(
        !text.contains(is_raw) && !text.contains("\ndeadlock"),
        "{text}"
    );
}

#[test]
fn text_is_bounded_unless_all_of_it_is_asked_for() {
    let runtime = runtime(2);
    for _ in 0..5000 {
        runtime.spawn(|| park_at_depth(100));
    }
    let dump = dump_at_rest(&runtime, 5000);
    let text = dump.to_string();
    assert!(text.starts_with("pirn dump: 5000 threads in 1 group, 0 deadlocks\n"));
    assert!(text.lines().count() < 100, "{text}");
    for part in ["and 4995 more", "park_until_cancelled", "thread_main"] {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
    assert!(!text.contains("note:"), "{text}");
    let full = format!("{dump:#}");
    assert!(full.lines().count() > 5100 && !full.contains("... and"));
    assert_eq!(parse(&dump)["threads"].as_array().unwrap().len(), 5000);
}

#[test]
fn groups_that_are_left_out_are_counted() {
    let runtime = runtime(2);
    for depth in 0..250 {
        runtime.spawn(move || park_at_depth(depth));
    }
    let text = dump_at_rest(&runtime, 250).to_string();
    assert!(text.ends_with("\n... and 50 threads in 50 more groups\n"));
}

#[test]
fn json_says_what_the_accessors_do() {
    let runtime = runtime(1);
    start_ring(&runtime, 2, take);
    let dump = dump_when(&runtime, |dump| !dump.deadlocks().is_empty());
    let json = parse(&dump);
    let [first, second] = ["0", "1"].map(|name| named(&dump, name));
    let ids = [first, second].map(|entry| entry.thread.id().as_u64());
    let Some(pirn::inspect::Blocker::Lock { address, .. }) = first.blocker else {
        panic!("{dump}");
    };
    let place = json["threads"][0]["stack"].as_u64().unwrap() as usize;
    let lock = format!("{address:#x}");
    let expected = json!({
        "id": ids[0], "name": "0", "runtime": 0, "carrier": 0, "stack": place,
        "state": "waiting", "suspended": false,
        "wait": { "reason": "Mutex", "timed": false, "lock": lock, "owner": ids[1] },
    });
    assert_eq!(json["threads"][0], expected);
    assert_eq!(json["deadlocks"], json!([ids]));
    assert_eq!(json["runtimes"][0]["threads"], 2);
    assert_eq!(json["runtimes"][0]["carriers"][0]["index"], 0);

    let (stack, written) = (dump.stack(first).unwrap(), &json["stacks"][place]);
    assert_eq!(written["site"]["line"], stack.site().unwrap().line.unwrap());
    let frames = written["frames"].as_array().unwrap();
    assert_eq!(frames.len(), stack.frames.len());
    for (written, frame) in frames.iter().zip(&stack.frames) {
        assert_eq!(written["address"], format!("{:#x}", frame.address));
        assert_eq!(written["function"], json!(frame.symbol.name));
        assert_eq!(written["file"], json!(frame.symbol.file));
    }
}
