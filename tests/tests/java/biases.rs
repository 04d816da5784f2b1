//! What `pirn-java` records of biased locking, read on HotSpot through `RecordingFile`.

use tempfile::TempDir;

use crate::setup::{STRESS, Setup, UNBIASED, Vm};

const REVOCATIONS: &str = "\
1 Deep: self, by main in enter
1 Disabled: class, disableBiasing false, by breaker in touch
1 Disabled: class, disableBiasing true, by breaker in touch
38 Disabled: from main, by breaker in touch
1 Held: from holder, by virtual breaker in touch
1 Orphaned: from departed, by main in touch
1 Rebiased: class, disableBiasing false, by breaker in touch
19 Rebiased: from main, by breaker in touch
1 Single: from main, by breaker in touch
1 Waited: self, by main in main
";

#[track_caller]
fn check(flags: &str, events: &str) {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("biases.jfr");
    let file = file.display();
    let arguments = format!("{flags} -XX:StartFlightRecording=filename={file} BiasRevocations");
    let ending = setup.run(Vm::Pirn, &arguments);
    let output = &ending.assert_code(0).stdout;
    let expected = "held: false\nheld: true, same hash: true\ntouches: 209\n";
    assert!(output.ends_with(expected), "{output}");
    let read = setup.run(Vm::HotSpot, &format!("BiasEvents {file}"));
    assert_eq!(read.assert_code(0).stdout, events);
}

#[test]
fn each_revocation_is_recorded_with_its_operation() {
    let events = format!("{REVOCATIONS}every id is above 2^32: false\n");
    check("", &events);
}

#[test]
fn safepoint_ids_have_64_bits() {
    let events = format!("{REVOCATIONS}every id is above 2^32: true\n");
    check(&format!("{STRESS} -XX:FirstSafepointId=5g"), &events);
}

#[test]
fn nothing_is_revoked_once_biasing_is_turned_off() {
    check(UNBIASED, "none\n");
}
