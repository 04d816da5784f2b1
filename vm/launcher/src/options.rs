//! What the command line comes to.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use crate::{Assertions, Compilation, Environment, Exit, command_line, expand, vm_flags};

/// What the VM is started for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Action {
    /// Run a program.
    Run {
        /// What kind of thing `what` is.
        mode: LaunchMode,
        /// The name for `LauncherHelper.checkAndLoadMain`. For a source file it is the JDK's source
        /// launcher, whose first argument is the file.
        what: OsString,
        /// The arguments of `main`.
        arguments: Vec<OsString>,
        /// Whether to stop before `main` is called.
        dry_run: bool,
    },
    /// Only print the version, where [`Options::show_version`] says.
    #[default]
    Version,
    /// `--list-modules`
    ListModules,
    /// `--describe-module`
    DescribeModule(String),
    /// `--validate-modules`, which the JDK does while it boots.
    ValidateModules,
}

/// How the main class is named. The numbers are those of `sun.launcher.LauncherHelper`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum LaunchMode {
    /// By its own name.
    Class = 1,
    /// In a jar's manifest.
    Jar = 2,
    /// As `MODULE` or `MODULE/CLASS`.
    Module = 3,
    /// By a source file.
    Source = 4,
}

/// Where text goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// An agent from `-agentlib:`, `-agentpath:`, `-Xrun` or `-javaagent:`. The last is the library
/// `instrument`, with the jar in its options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    /// Its native code.
    pub library: AgentLibrary,
    /// What followed the first `=`.
    pub options: Option<OsString>,
}

/// Where an agent's native code is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentLibrary {
    /// In `libNAME.so`, in the JDK or on the library path.
    Name(OsString),
    /// In this file.
    Path(PathBuf),
}

/// `-XX:ExploreSchedules` or `-XX:ReplaySchedule`, and the flags that tune the first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exploration {
    /// `-XX:ExploreSchedules`, or 0.
    pub schedules: u64,
    /// `-XX:ReplaySchedule`, which wins over all the rest.
    pub token: Option<String>,
    /// `-XX:ExploreFirstSeed`
    pub first_seed: u64,
    /// `-XX:ExploreStrategy`
    pub strategy: Option<String>,
    /// `-XX:ExploreMaxSteps`
    pub max_steps: Option<u64>,
    /// `-XX:ExploreMaxStall`
    pub max_stall: Option<Duration>,
    /// `-XX:ExplorePatience`
    pub patience: Option<Duration>,
}

/// Everything that the arguments and the environment ask of the VM. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// What to do once the VM is up.
    pub action: Action,
    /// Where to print the version first.
    pub show_version: Option<Stream>,
    /// The whole `-XshowSettings` flag.
    pub show_settings: Option<String>,
    /// `--show-module-resolution`, whose property is set too.
    pub show_module_resolution: bool,
    /// Each `-D`, and the properties through which other flags reach the JDK. Later ones win.
    pub properties: Vec<(OsString, OsString)>,
    /// The answer of `RuntimeMXBean.getInputArguments`.
    pub vm_arguments: Vec<OsString>,
    /// From `-Xbootclasspath/a:`.
    pub boot_class_path: Vec<PathBuf>,
    /// From `--patch-module`.
    pub patched_modules: Vec<(String, Vec<PathBuf>)>,
    /// `-Xms`
    pub initial_heap: Option<usize>,
    /// `-Xmx`
    pub max_heap: Option<usize>,
    /// `-XX:MaxRAMPercentage`, in thousandths. It counts only if there is no `max_heap`.
    pub max_heap_share: Option<u16>,
    /// `-Xss`
    pub stack_size: Option<usize>,
    /// `--enable-preview`
    pub enable_preview: bool,
    /// `-ea` and its kin.
    pub assertions: Assertions,
    /// In the order of loading.
    pub agents: Vec<Agent>,
    /// `-verbose:class`
    pub verbose_class: bool,
    /// `-verbose:gc`
    pub verbose_gc: bool,
    /// `-Xrs`
    pub reduce_signals: bool,
    /// `-XX:+DisableAttachMechanism`
    pub attach_disabled: bool,
    /// Whether finalizers run.
    pub finalization: bool,
    /// Cleared by `-Xnoclassgc`.
    pub class_unloading: bool,
    /// `-XX:ActiveProcessorCount`
    pub active_processors: Option<usize>,
    /// Whether `System.gc()` collects.
    pub explicit_gc: bool,
    /// `-XX:CollectEvery`: collect whenever this much has been allocated.
    pub stress_gc_bytes: Option<usize>,
    /// `-Xint`, `-Xbatch` and the compiler's other flags.
    pub compilation: Compilation,
    /// Cleared by `-XX:-UseBiasedLocking`.
    pub biased_locking: bool,
    /// `-XX:FirstSafepointId`: number VM operations from here.
    pub first_safepoint_id: Option<u64>,
    /// `-XX:+ReproduceError113`: give agents the faulty stack walk.
    pub reproduce_error_113: bool,
    /// What follows each `-XX:StartFlightRecording`.
    pub recordings: Vec<String>,
    /// Whether to explore schedules or replay one, and how.
    pub exploration: Option<Exploration>,
    /// Lines for standard error, without their ends.
    pub notices: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            action: Action::default(),
            show_version: None,
            show_settings: None,
            show_module_resolution: false,
            properties: vec![("java.class.path".into(), OsString::new())],
            vm_arguments: Vec::new(),
            boot_class_path: Vec::new(),
            patched_modules: Vec::new(),
            initial_heap: None,
            max_heap: None,
            max_heap_share: None,
            stack_size: None,
            enable_preview: false,
            assertions: Assertions::default(),
            agents: Vec::new(),
            verbose_class: false,
            verbose_gc: false,
            reduce_signals: false,
            attach_disabled: false,
            finalization: true,
            class_unloading: true,
            active_processors: None,
            explicit_gc: true,
            stress_gc_bytes: None,
            compilation: Compilation::default(),
            biased_locking: true,
            first_safepoint_id: None,
            reproduce_error_113: false,
            recordings: Vec::new(),
            exploration: None,
            notices: Vec::new(),
        }
    }
}

impl Options {
    /// Reads `arguments`, which lack the program's own name, and the files and variables that add
    /// to them.
    ///
    /// # Errors
    ///
    /// If the arguments are wrong, or ask only for something that needs no VM, as `--help` does.
    pub fn parse(
        arguments: impl IntoIterator<Item = OsString>,
        environment: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Options, Exit> {
        let mut options = Self::default();
        match options.read(arguments.into_iter().collect(), environment) {
            Ok(()) => Ok(options),
            Err(mut exit) => {
                // The culprit may have come from a variable that the user has forgotten.
                options.notices.push(exit.stderr);
                exit.stderr = options.notices.join("\n");
                Err(exit)
            }
        }
    }

    /// The value that the property called `name` ends up with.
    pub fn property(&self, name: &str) -> Option<&OsStr> {
        Some(&self.properties.iter().rfind(|(key, _)| key == name)?.1)
    }

    fn read(&mut self, arguments: Vec<OsString>, environment: Environment<'_>) -> Result<(), Exit> {
        let arguments = expand::expand(arguments, environment, &mut self.notices)?;
        let (vm_flags, has_action) = command_line::read(arguments, environment, self)?;
        // A wrong flag is the better thing to report, since it may have swallowed the main class.
        vm_flags::read(vm_flags, environment, self)?;
        has_action.then_some(()).ok_or_else(Exit::usage)
    }
}
