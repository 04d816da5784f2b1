//! Command lines that end with no VM.

use crate::parse_with;

#[test]
fn a_wrong_command_line_gets_javas_message() {
    #[rustfmt::skip]
    let cases = [
        ("", "Usage: pirn-java"),
        ("-ea", "Usage: pirn-java"),
        ("-cp", "Error: -cp requires class path specification\nUsage"),
        ("-cp -ea Main", "Error: -cp requires class path specification\n"),
        ("-jar", "Error: -jar requires jar file specification\n"),
        ("-jar /no/such.jar", "Error: Unable to access jarfile /no/such.jar\n"),
        ("-jar Cargo.toml", "Error: Invalid or corrupt jarfile Cargo.toml\n"),
        ("-m", "Error: -m requires module name\n"),
        ("-p", "Error: -p requires module path specification\n"),
        ("--add-opens= Main", "Error: --add-opens= requires modules to be specified\n"),
        ("--source", "Error: --source requires source version\n"),
        ("--source 25 -jar a.jar", "Error: Option -jar is not allowed with --source\n"),
        ("@/no/such Main", "Error: could not open `/no/such'\n"),
        ("-foo Main", "Unrecognized option: -foo\nError: Could not create the Java Virtual Machine.\n"),
        ("-foo", "Unrecognized option: -foo\n"),
        ("-cp=a Main", "Unrecognized option: -cp=a\n"),
        ("-eat Main", "Unrecognized option: -eat\n"),
        ("-foo -version", "Unrecognized option: -foo\n"),
        ("-XX:ExploreFirstSeed=5 Main", "The -XX:Explore options need -XX:ExploreSchedules=COUNT\n"),
        ("-XX:ExploreSchedules=0 Main", "Improperly specified VM option 'ExploreSchedules=0'\n"),
        ("-XX:+ReplaySchedule Main", "Unexpected +/- setting in VM option 'ReplaySchedule'\n"),
        ("-Xmx Main", "Invalid maximum heap size: -Xmx\n"),
        ("-Xmx0 Main", "Invalid maximum heap size: -Xmx0\n"),
        ("-Xmx1.5g Main", "Invalid maximum heap size: -Xmx1.5g\n"),
        ("-Xmx1gb Main", "Invalid maximum heap size: -Xmx1gb\n"),
        ("-Xmx99999999999t Main", "Invalid maximum heap size: -Xmx99999999999t\n"),
        ("-Xms-1 Main", "Invalid initial heap size: -Xms-1\n"),
        ("-Xss2g Main", "Invalid thread stack size: -Xss2g\n"),
        ("-XX:+Zzz Main", "Unrecognized VM option 'Zzz'\nError"),
        ("-XX:+UseG1GCC Main", "Unrecognized VM option 'UseG1GCC'\nDid you mean '(+/-)UseG1GC'?\n"),
        ("-XX:UseG1GC Main", "Missing +/- setting for VM option 'UseG1GC'\n"),
        ("-XX:+MaxHeapSize Main", "Unexpected +/- setting in VM option 'MaxHeapSize'\n"),
        ("-XX:CollectEvery=0 Main", "Improperly specified VM option 'CollectEvery=0'\n"),
        ("-XX:VMOptionsFile=/no/such Main", "Could not open options file '/no/such'\n"),
        ("--patch-module a Main", "Missing '=' in --patch-module specification\n"),
        ("--finalization=off Main", "Invalid finalization value 'off'"),
        ("-Xbootclasspath/p:a Main", "-Xbootclasspath/p is no longer a supported option.\n"),
        ("-Djava.ext.dirs=a Main", "-Djava.ext.dirs=a is not supported."),
    ];
    for (line, message) in cases {
        let exit = parse_with(line, &[]).expect_err(line);
        assert!(exit.stderr.starts_with(message), "{line}: {exit:?}");
        assert_eq!((exit.code, &*exit.stdout), (1, ""), "{line}");
    }
}

#[test]
fn impossible_sizes_are_reported_on_standard_output() {
    for (line, message) in [
        ("-Xmx1k Main", "Too small maximum heap"),
        ("-Xms1k Main", "Too small initial heap"),
        ("-Xms2g -Xmx1g Main", "larger value than the maximum"),
        ("-Xss1k Main", "stack size specified is too small"),
    ] {
        let exit = parse_with(line, &[]).expect_err(line);
        assert!(
            exit.stdout.contains(message) && exit.code == 1,
            "{line}: {exit:?}"
        );
    }
}

#[test]
fn an_error_in_a_variable_names_it() {
    #[rustfmt::skip]
    let cases = [
        ("JDK_JAVA_OPTIONS", "-jar a.jar", "Error: Option -jar is not allowed in environment variable"),
        ("JDK_JAVA_OPTIONS", "--module=a", "Error: Option --module=a is not allowed in environment"),
        ("JDK_JAVA_OPTIONS", "-ea Main", "Error: Cannot specify main class in environment variable"),
        ("JDK_JAVA_OPTIONS", "'-ea", "Error: Unmatched quote in environment variable"),
        ("JAVA_TOOL_OPTIONS", "\"-ea", "Unmatched quote in JAVA_TOOL_OPTIONS"),
        ("JAVA_TOOL_OPTIONS", "-cp a", "Unrecognized option: -cp"),
    ];
    for (name, value, message) in cases {
        let exit = parse_with("Main", &[(name, value)]).expect_err(value);
        let expected = format!("Picked up {name}: {value}\n{message}");
        assert!(
            exit.stderr.contains(&expected) && exit.code == 1,
            "{exit:?}"
        );
    }
}

#[test]
fn help_goes_to_standard_output_only_after_two_dashes() {
    for (flag, text) in [
        ("--help", "--class-path"),
        ("-help", "--class-path"),
        ("-h", "--class-path"),
        ("-?", "--class-path"),
        ("--help-extra", "-Xmx"),
        ("-X", "-Xmx"),
    ] {
        let exit = parse_with(flag, &[]).expect_err(flag);
        let (used, unused) = if flag.starts_with("--") {
            (exit.stdout, exit.stderr)
        } else {
            (exit.stderr, exit.stdout)
        };
        assert!(
            used.contains(text) && unused.is_empty() && exit.code == 0,
            "{flag}"
        );
    }
}
