//! The compiler's flags, and reading a flag back.

use pirn_launcher::{Command, Compilation};

use crate::{parse, parse_with};

fn compilation(flags: &str) -> Compilation {
    let options = parse(&format!("{flags} Main"));
    assert_eq!(options.notices, [""; 0], "{flags}");
    options.compilation
}

#[test]
fn each_flag_changes_its_own_setting_and_is_in_the_help() {
    type Change = fn(&mut Compilation);
    #[rustfmt::skip]
    let cases: &[(&str, Change)] = &[
        ("-Xint", |it| it.is_enabled = false),
        ("-Xbatch", |it| it.in_background = false),
        ("-XX:-BackgroundCompilation", |it| it.in_background = false),
        ("-XX:CompileThreshold=7", |it| it.threshold = 7),
        ("-XX:-DoEscapeAnalysis", |it| it.escape_analysis = false),
        ("-XX:-EliminateAllocations", |it| it.eliminate_allocations = false),
        ("-XX:-EliminateLocks", |it| it.eliminate_locks = false),
        ("-XX:-EliminateNestedLocks", |it| it.eliminate_nested_locks = false),
        ("-XX:+DeoptimizeALot", |it| it.deoptimize_a_lot = true),
        ("-XX:+DeoptimizeObjectsALot", |it| it.deoptimize_objects_a_lot = true),
        ("-XX:+PrintCompilation", |it| it.print = true),
        ("-XX:+DumpPerfMapAtExit", |it| it.perf_map = true),
        ("-XX:+WhiteBoxAPI", |it| it.white_box = true),
    ];
    let help = parse_with("-X", &[]).unwrap_err().stderr;
    for (flag, change) in cases {
        let mut expected = Compilation::default();
        change(&mut expected);
        assert_ne!(expected, Compilation::default(), "{flag}");
        assert_eq!(compilation(flag), expected, "{flag}");
        assert!(help.contains(flag.trim_end_matches('7')), "{flag}");
    }
    let undone = "-Xint -Xmixed -XX:-EliminateLocks -XX:+EliminateLocks -XX:CompileCommand=quiet";
    assert_eq!(compilation(undone), Compilation::default());
}

#[test]
fn a_pattern_matches_by_class_name_and_descriptor() {
    for (pattern, matches) in [
        ("a.b.List::add", true),
        ("a/b/List.add", true),
        ("a.b.List.add", true),
        ("*::*", true),
        ("*List::a*", true),
        ("*b.L*::*d", true),
        ("a.b.List::add(I)V", true),
        ("a.b.List::add(J)V", false),
        ("List::add", false),
        ("a.b.List::ad", false),
        ("b*::add", false),
        ("*::*a", false),
    ] {
        let given = compilation(&format!("-XX:CompileCommand=DontInline,{pattern}"));
        let says = |command| given.says(command, ["a/b/List", "add", "(I)V"]);
        assert_eq!(says(Command::DontInline), matches, "{pattern}");
        assert!(!says(Command::Inline), "{pattern}");
    }
}

#[test]
fn exclude_and_compileonly_keep_methods_from_the_compiler() {
    for (commands, admitted) in [
        ("dontinline,A::* inline,B::*", [true, true, true]),
        ("exclude,A::*", [false, true, true]),
        ("compileonly,A::* compileonly,B::*", [true, true, false]),
        ("compileonly,*::* exclude,B::run", [true, false, true]),
    ] {
        let flag = |command| format!("-XX:CompileCommand={command} ");
        let given = compilation(&commands.split(' ').map(flag).collect::<String>());
        let admits = |class| given.admits([class, "run", "()V"]);
        assert_eq!(["A", "B", "C"].map(admits), admitted, "{commands}");
    }
}

#[test]
fn a_wrong_value_is_refused_with_its_cause() {
    for (flag, cause) in [
        ("CompileThreshold=0", "Improperly specified"),
        ("CompileCommand=print,A::b", "'print' is not one of"),
        ("CompileCommand=exclude", "'' is not CLASS::METHOD"),
        ("CompileCommand=exclude,A", "'A' is not CLASS::METHOD"),
        ("CompileCommand=exclude,A::b*c", "'*' only at the ends"),
        ("+CompileCommand", "Unexpected +/- setting"),
        ("WhiteBoxAPI", "Missing +/- setting"),
    ] {
        let exit = parse_with(&format!("-XX:{flag} Main"), &[]).expect_err(flag);
        assert!(exit.stderr.contains(cause) && exit.code == 1, "{exit:?}");
    }
}

#[test]
fn a_flag_reads_back_as_it_was_last_set() {
    for (flags, name, value) in [
        ("", "DoEscapeAnalysis", Some("true")),
        ("-XX:-DoEscapeAnalysis", "DoEscapeAnalysis", Some("false")),
        ("-XX:+DisableExplicitGC", "DisableExplicitGC", Some("true")),
        ("-Xbatch", "BackgroundCompilation", Some("false")),
        ("-XX:CompileThreshold=1k", "CompileThreshold", Some("1024")),
        ("-Xmx1g -Xmx2m", "MaxHeapSize", Some("2097152")),
        ("-Xss1m", "ThreadStackSize", Some("1024")),
        (
            "-XX:MaxDirectMemorySize=9",
            "MaxDirectMemorySize",
            Some("9"),
        ),
        ("", "MaxHeapSize", None),
        ("-XX:+UseG1GC", "UseG1GC", None),
        ("", "NoSuchFlag", None),
    ] {
        let options = parse(&format!("{flags} Main"));
        assert_eq!(options.flag(name).as_deref(), value, "{flags}: {name}");
    }
}
