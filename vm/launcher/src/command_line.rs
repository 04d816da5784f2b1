//! The second stage: what to run, and the launcher's own flags. The rest is passed on, each flag
//! as one word.

use std::ffi::{OsStr, OsString};
use std::iter::{self, Peekable};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::vec;

use self::Meaning::*;
use crate::Stream::{self, Stderr, Stdout};
use crate::word::{Word, joined};
use crate::{Action, Environment, Exit, Jdk, LaunchMode, Options, class_path};

const SOURCE_LAUNCHER: &str = "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher";

const HELP: &str = include_str!("text/help.txt");
const EXTRA_HELP: &str = include_str!("text/help-extra.txt");
const OWN_VERSION: &str = concat!("pirn-java ", env!("CARGO_PKG_VERSION"), "\n");

#[derive(Clone, Copy)]
enum Meaning {
    ClassPath,
    Jar,
    Module,
    Source,
    DescribeModule,
    ListModules,
    ValidateModules,
    ShowModuleResolution,
    DryRun,
    Print(&'static str, Stream),
    Version(Stream),
    ShowVersion(Stream),
    FullVersion(Stream),
    /// The VM knows it as its first spelling, `=` and its value.
    ForTheVm,
    /// The VM knows it by this name.
    Alias(&'static str),
    Nothing,
}

/// A flag's spellings, the words for its value if it takes one, and its meaning.
struct Flag(&'static [&'static str], Option<&'static str>, Meaning);

const MODULE_PATH: Option<&str> = Some("module path specification");
const MODULES: Option<&str> = Some("modules to be specified");

#[rustfmt::skip]
const FLAGS: &[Flag] = &[
    Flag(&["--class-path", "-classpath", "-cp"], Some("class path specification"), ClassPath),
    Flag(&["-jar"], None, Jar),
    Flag(&["--module", "-m"], Some("module name"), Module),
    Flag(&["--source"], Some("source version"), Source),
    Flag(&["--module-path", "-p"], MODULE_PATH, ForTheVm),
    Flag(&["--upgrade-module-path"], MODULE_PATH, ForTheVm),
    Flag(&["--add-modules"], MODULES, ForTheVm),
    Flag(&["--limit-modules"], MODULES, ForTheVm),
    Flag(&["--add-exports"], MODULES, ForTheVm),
    Flag(&["--add-opens"], MODULES, ForTheVm),
    Flag(&["--add-reads"], MODULES, ForTheVm),
    Flag(&["--patch-module"], MODULES, ForTheVm),
    Flag(&["--enable-native-access"], MODULES, ForTheVm),
    Flag(&["--describe-module", "-d"], Some("module name"), DescribeModule),
    Flag(&["--list-modules"], None, ListModules),
    Flag(&["--validate-modules"], None, ValidateModules),
    Flag(&["--show-module-resolution"], None, ShowModuleResolution),
    Flag(&["--dry-run"], None, DryRun),
    Flag(&["--help"], None, Print(HELP, Stdout)),
    Flag(&["-help", "-h", "-?"], None, Print(HELP, Stderr)),
    Flag(&["--help-extra"], None, Print(EXTRA_HELP, Stdout)),
    Flag(&["-X"], None, Print(EXTRA_HELP, Stderr)),
    Flag(&["-Xinternalversion"], None, Print(OWN_VERSION, Stdout)),
    Flag(&["--version"], None, Version(Stdout)),
    Flag(&["-version"], None, Version(Stderr)),
    Flag(&["--show-version"], None, ShowVersion(Stdout)),
    Flag(&["-showversion"], None, ShowVersion(Stderr)),
    Flag(&["--full-version"], None, FullVersion(Stdout)),
    Flag(&["-fullversion"], None, FullVersion(Stderr)),
    Flag(&["-Xdiag"], None, Alias("-Dsun.java.launcher.diag=true")),
    Flag(&["-verbosegc"], None, Alias("-verbose:gc")),
    Flag(&["-noclassgc"], None, Alias("-Xnoclassgc")),
    Flag(&["-verify"], None, Alias("-Xverify:all")),
    Flag(&["-verifyremote"], None, Alias("-Xverify:remote")),
    Flag(&["-server", "-client", "-debug", "--disable-@files"], None, Nothing),
];

fn flag_named(name: &OsStr) -> Option<&'static Flag> {
    let is_named = |flag: &&Flag| flag.0.iter().any(|spelling| name == *spelling);
    FLAGS.iter().find(is_named)
}

pub(crate) fn takes_next_argument(argument: &OsStr) -> bool {
    flag_named(argument).is_some_and(|flag| flag.1.is_some())
}

/// Whether the flag says what to run, or that nothing is to run.
pub(crate) fn ends_the_options(argument: &OsStr) -> bool {
    let meaning = flag_named(argument.cut(b'=').0).map(|flag| flag.2);
    matches!(
        meaning,
        Some(Jar | Module | DryRun | Print(..) | Version(_) | FullVersion(_))
    )
}

/// Fills in what the launcher decides. Returns the flags for the VM, and whether there is anything
/// for it to do.
pub(crate) fn read(
    arguments: Vec<OsString>,
    environment: Environment<'_>,
    options: &mut Options,
) -> Result<(Vec<OsString>, bool), Exit> {
    let mut reader = Reader {
        arguments: arguments.into_iter().peekable(),
        environment,
        options,
        vm_flags: Vec::new(),
        mode: None,
        main_module: None,
        question: None,
        dry_run: false,
    };
    if let Some(class_path) = environment("CLASSPATH") {
        reader.set_class_path(&class_path);
    }
    while reader.main_module.is_none()
        && let Some(flag) = reader.arguments.next_if(|word| word.starts_with("-"))
    {
        reader.read_flag(flag)?;
    }
    let action = match reader.question.take() {
        None => reader.program()?,
        question => question,
    };
    let has_action = action.is_some();
    reader.options.action = action.unwrap_or_default();
    reader.define("sun.java.launcher", "SUN_STANDARD");
    Ok((reader.vm_flags, has_action))
}

struct Reader<'a> {
    arguments: Peekable<vec::IntoIter<OsString>>,
    environment: Environment<'a>,
    options: &'a mut Options,
    vm_flags: Vec<OsString>,
    mode: Option<LaunchMode>,
    main_module: Option<OsString>,
    /// What to do instead of running a program.
    question: Option<Action>,
    dry_run: bool,
}

impl Reader<'_> {
    fn read_flag(&mut self, argument: OsString) -> Result<(), Exit> {
        let (name, attached) = argument.cut(b'=');
        let may_attach = |flag: &&Flag| flag.1.is_some() && name.starts_with("--");
        let flag = flag_named(name).filter(|flag| attached.is_none() || may_attach(flag));
        let Some(&Flag(spellings, value_words, meaning)) = flag else {
            self.pass_on(argument);
            return Ok(());
        };
        let lacks = |words: &str| {
            let flag = argument.display();
            Exit::error_with_usage(format_args!("Error: {flag} requires {words}"))
        };
        let value = match value_words {
            None => OsString::new(),
            Some(words) => attached
                .map(OsStr::to_owned)
                .or_else(|| self.arguments.next_if(|word| !word.starts_with("-")))
                .filter(|value| !value.is_empty() || matches!(meaning, ClassPath))
                .ok_or_else(|| lacks(words))?,
        };

        match meaning {
            Jar | Module if self.mode == Some(LaunchMode::Source) => {
                return Err(Exit::error(format_args!(
                    "Error: Option {} is not allowed with --source",
                    argument.display()
                )));
            }
            Jar if self.arguments.peek().is_none() => return Err(lacks("jar file specification")),
            Jar => self.mode = Some(LaunchMode::Jar),
            Module => {
                self.mode = Some(LaunchMode::Module);
                self.define("jdk.module.main", value.cut(b'/').0);
                self.main_module = Some(value);
            }
            Source => {
                self.mode = Some(LaunchMode::Source);
                self.define("jdk.internal.javac.source", value);
            }
            ClassPath => self.set_class_path(&value),
            DescribeModule => {
                self.question = Some(Action::DescribeModule(value.display().to_string()));
            }
            ListModules => self.question = Some(Action::ListModules),
            ValidateModules => {
                self.define("jdk.module.validation", "true");
                self.question = Some(Action::ValidateModules);
            }
            ShowModuleResolution => {
                self.define("jdk.module.showModuleResolution", "true");
                self.options.show_module_resolution = true;
            }
            DryRun => self.dry_run = true,
            Print(text, stream) => return Err(Exit::success(stream, text)),
            Version(stream) => {
                self.options.show_version = Some(stream);
                self.question.get_or_insert(Action::Version);
                // `java` reads no further, so what follows cannot be wrong.
                self.arguments.by_ref().for_each(drop);
            }
            ShowVersion(stream) => self.options.show_version = Some(stream),
            FullVersion(stream) => {
                let version = Jdk::find_where(self.environment, &[])?.version;
                let line = match stream {
                    Stdout => format!("openjdk {version}\n"),
                    Stderr => format!("openjdk full version \"{version}\"\n"),
                };
                return Err(Exit::success(stream, line));
            }
            ForTheVm => {
                let prefix = format!("{}=", spellings[0]);
                self.vm_flags.push(joined(&prefix, value));
            }
            Alias(flag) => self.vm_flags.push(flag.into()),
            Nothing => {}
        }
        Ok(())
    }

    fn pass_on(&mut self, flag: OsString) {
        if flag == "-XshowSettings" || flag.starts_with("-XshowSettings:") {
            self.options.show_settings = Some(flag.display().to_string());
        } else if ["-ms", "-mx", "-ss"]
            .iter()
            .any(|old| flag.starts_with(old))
        {
            let name_and_size = flag.after("-").unwrap_or_default();
            self.vm_flags.push(joined("-X", name_and_size));
        } else {
            self.vm_flags.push(flag);
        }
    }

    /// Reads what follows the flags.
    fn program(&mut self) -> Result<Option<Action>, Exit> {
        let Some(mut what) = self.main_module.take().or_else(|| self.arguments.next()) else {
            self.options.show_version.get_or_insert(Stderr);
            return Ok(self.options.show_settings.as_ref().map(|_| Action::Version));
        };
        let mut arguments: Vec<OsString> = self.arguments.by_ref().collect();

        let names_class_path = |flag: &OsString| flag.starts_with("-Djava.class.path=");
        if self.mode.is_none() && !self.vm_flags.iter().any(names_class_path) {
            self.define("java.class.path", ".");
        }
        let is_source = what.as_bytes().ends_with(b".java") && Path::new(&what).exists();
        let mode = self.mode.unwrap_or(if is_source {
            LaunchMode::Source
        } else {
            LaunchMode::Class
        });
        match mode {
            LaunchMode::Jar => {
                class_path::check_jar(&what)?;
                self.define("java.class.path", &what);
            }
            LaunchMode::Source => {
                self.define("sun.java.launcher.mode", "source");
                self.vm_flags.push("--add-modules=ALL-DEFAULT".into());
                arguments.insert(0, what);
                what = SOURCE_LAUNCHER.into();
            }
            LaunchMode::Class | LaunchMode::Module => {}
        }

        let command: Vec<&OsStr> = iter::once(&what)
            .chain(&arguments)
            .map(|word| &**word)
            .collect();
        self.define("sun.java.command", command.join(OsStr::new(" ")));
        Ok(Some(Action::Run {
            mode,
            what,
            arguments,
            dry_run: self.dry_run,
        }))
    }

    fn set_class_path(&mut self, path: &OsStr) {
        self.define("java.class.path", class_path::expand_wildcards(path));
    }

    /// Sets a property as a flag, so that it keeps its place among the user's own.
    fn define(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.vm_flags.push(joined(&format!("-D{name}="), value));
    }
}
