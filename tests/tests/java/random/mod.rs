//! Random programs print the same when interpreted, when compiled, and on HotSpot.
//!
//! `PIRN_TEST_SEEDS=100..200` runs those seeds, and in more modes. A failure leaves its sources in
//! the folder that it names, and `RandomPrograms SEED` runs one of them.

mod generator;
mod grammar;

use std::ops::Range;
use std::{env, fs};

use crate::process::Running;
use crate::setup::{DEOPTIMIZING, STRESS, Setup, UNBIASED, Vm};

const USUAL_SEEDS: Range<u64> = 0..8;

/// Programs share a process, which spares starts and lets one's collections meet another's frames.
const AT_ONCE: usize = 4;

/// Compiles the programs alone. The library's code stays interpreted, so calls cross both ways.
const OWN_CODE: &str = "-XX:CompileCommand=compileonly,Seed*::*";

#[test]
fn programs_agree() {
    let Some(setup) = Setup::get_or_skip() else {
        return;
    };
    let mut modes = vec![
        "-Xint".to_owned(),
        "-Xbatch -XX:CompileThreshold=20".to_owned(),
        format!("-Xbatch -XX:CompileThreshold=20 {DEOPTIMIZING} {STRESS} {UNBIASED}"),
    ];
    let mut seeds = USUAL_SEEDS;
    if let Ok(range) = env::var("PIRN_TEST_SEEDS") {
        seeds = parse(&range).expect("PIRN_TEST_SEEDS is FIRST..END");
        modes.push(format!("-XX:CompileThreshold=5 {STRESS} {UNBIASED}"));
        modes.push(format!(
            "-Xbatch -XX:CompileThreshold=2 {OWN_CODE} {STRESS}"
        ));
    }
    for batch in Vec::from_iter(seeds).chunks(AT_ONCE) {
        check(setup, batch, &modes);
    }
}

#[test]
fn a_seed_decides_its_program() {
    let renamed = generator::program(8).replace("Seed8", "Seed7");
    assert!(generator::program(7) == generator::program(7));
    assert!(generator::program(7) != renamed);
}

fn parse(range: &str) -> Option<Range<u64>> {
    let (first, end) = range.split_once("..")?;
    Some(first.parse().ok()?..end.parse().ok()?).filter(|seeds| !seeds.is_empty())
}

fn check(setup: &Setup, seeds: &[u64], modes: &[String]) {
    let folder = setup.folder.join(format!("seeds-from-{}", seeds[0]));
    println!("{}", folder.display());
    fs::create_dir(&folder).unwrap();
    let mut javac = setup.tool("javac");
    javac.args(["-J-XX:TieredStopAtLevel=1", "-g", "-nowarn"]);
    for &seed in seeds {
        let source = folder.join(format!("Seed{seed}.java"));
        fs::write(&source, generator::program(seed)).unwrap();
        javac.arg(source);
    }
    Running::start(&mut javac).finish().assert_code(0);

    let class_path = env::join_paths([&setup.folder.join("classes"), &folder]).unwrap();
    let run = |vm: Vm, flags: &str| {
        println!("  {vm:?} {flags}");
        let mut java = setup.command(vm);
        java.env("CLASSPATH", &class_path).args(flags.split(' '));
        java.arg("RandomPrograms")
            .args(seeds.iter().map(u64::to_string));
        Running::start(&mut java).finish()
    };
    // Its compilers leave out the messages and traces of exceptions that are thrown often.
    let oracle = run(Vm::HotSpot, "-Xint");
    assert!(!oracle.assert_code(0).stdout.is_empty());
    for flags in modes {
        run(Vm::Pirn, flags).assert_matches(&oracle);
    }
    fs::remove_dir_all(folder).unwrap();
}
