//! The search for a JDK.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use pirn_launcher::{Exit, Jdk};
use tempfile::TempDir;

use crate::{Variables, look_up};

/// Makes what passes for a JDK, and returns its path.
fn install(home: &Path, version: &str) -> String {
    for file in ["bin/java", "lib/modules"].map(|file| home.join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    let release = format!("JAVA_VERSION_DATE=\"25\"\nJAVA_VERSION=\"{version}\"\n");
    fs::write(home.join("release"), release).unwrap();
    home.display().to_string()
}

fn find(variables: Variables<'_>, needed: &[&str]) -> Result<Jdk, Exit> {
    Jdk::find_where(&|name| look_up(variables, name), needed)
}

#[test]
fn takes_the_first_jdk_25() {
    let folder = TempDir::new().unwrap();
    let root = folder.path();
    let old = install(&root.join("old"), "17.0.9");
    let own = install(&root.join("own"), "25");
    let named = install(&root.join("named"), "25-ea");
    install(&root.join("linked"), "25.0.1");
    symlink(root.join("linked/bin/java"), root.join("java")).unwrap();
    install(&root.join(".cache/pirn/jdk-25/lib/jvm"), "25.0.2");
    let root = root.to_str().unwrap();
    let path = format!("{old}/bin:{root}");

    for (own, named, path, version) in [
        (&*own, &*named, &*path, "25"),
        (&old, &named, &path, "25-ea"),
        ("", &old, &path, "25.0.1"),
        ("/nowhere", "", "", "25.0.2"),
    ] {
        let variables = [
            ("PIRN_JAVA_HOME", own),
            ("JAVA_HOME", named),
            ("PATH", path),
            ("HOME", root),
        ];
        assert_eq!(find(&variables, &[]).unwrap().version, version);
    }
}

#[test]
fn one_message_says_what_each_place_holds() {
    let folder = TempDir::new().unwrap();
    let newer = install(&folder.path().join("newer"), "250.1");
    let runtime = install(&folder.path().join("runtime"), "25");
    let path = format!("{runtime}/bin:{runtime}/bin");
    let variables = [
        ("JAVA_HOME", &*newer),
        ("PATH", &path),
        ("XDG_CACHE_HOME", "/nowhere"),
    ];
    let exit = find(&variables, &["bin/javac"]).unwrap_err();
    let found = format!(
        "found none.\n  PIRN_JAVA_HOME: not set\n  JAVA_HOME: {newer} is Java 250.1\n  \
         PATH: {runtime} is Java 25, but has no bin/javac\n  \
         the cache: /nowhere/pirn/jdk-25/lib/jvm does not exist\nInstall OpenJDK 25"
    );
    assert!(
        exit.stderr.contains(&found) && exit.code == 1,
        "{}",
        exit.stderr
    );
}
