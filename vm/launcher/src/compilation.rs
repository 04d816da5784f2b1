//! What the command line asks of the compiler.

/// When and how methods are compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compilation {
    /// Cleared by `-Xint`.
    pub is_enabled: bool,
    /// Cleared by `-Xbatch`, with which a thread waits for the code that it has asked for.
    pub in_background: bool,
    /// `-XX:CompileThreshold`: the calls after which a method is compiled.
    pub threshold: u32,
    /// `-XX:+DoEscapeAnalysis`, without which the next two mean nothing.
    pub escape_analysis: bool,
    /// `-XX:+EliminateAllocations`
    pub eliminate_allocations: bool,
    /// `-XX:+EliminateLocks`
    pub eliminate_locks: bool,
    /// `-XX:+EliminateNestedLocks`
    pub eliminate_nested_locks: bool,
    /// `-XX:+DeoptimizeALot`
    pub deoptimize_a_lot: bool,
    /// `-XX:+DeoptimizeObjectsALot`
    pub deoptimize_objects_a_lot: bool,
    /// `-XX:+PrintCompilation`
    pub print: bool,
    /// `-XX:+DumpPerfMapAtExit`
    pub perf_map: bool,
    /// `-XX:+WhiteBoxAPI`
    pub white_box: bool,
    /// Each `-XX:CompileCommand`.
    pub commands: Vec<(Command, MethodPattern)>,
}

impl Default for Compilation {
    fn default() -> Self {
        Self {
            is_enabled: true,
            in_background: true,
            threshold: 1500,
            escape_analysis: true,
            eliminate_allocations: true,
            eliminate_locks: true,
            eliminate_nested_locks: true,
            deoptimize_a_lot: false,
            deoptimize_objects_a_lot: false,
            print: false,
            perf_map: false,
            white_box: false,
            commands: Vec::new(),
        }
    }
}

/// What a `-XX:CompileCommand` says of the methods that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// They are never inlined.
    DontInline,
    /// They are inlined whatever their size.
    Inline,
    /// They are neither compiled nor inlined.
    Exclude,
    /// No others are compiled or inlined.
    CompileOnly,
}

/// `CLASS::METHOD` or `CLASS.METHOD`, where either name may begin or end with `*`, and a descriptor
/// may follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodPattern {
    /// With slashes.
    class: String,
    method: String,
    descriptor: String,
}

impl MethodPattern {
    fn parse(text: &str) -> Option<Self> {
        let (names, descriptor) = text.split_at(text.find('(').unwrap_or(text.len()));
        let (class, method) = names.split_once("::").or_else(|| names.rsplit_once('.'))?;
        let is_sound =
            |name: &str| !name.is_empty() && !name.trim_matches('*').contains(['*', ',', ' ']);
        (is_sound(class) && is_sound(method)).then(|| Self {
            class: class.replace('.', "/"),
            method: method.to_owned(),
            descriptor: descriptor.to_owned(),
        })
    }

    fn matches(&self, [class, method, descriptor]: [&str; 3]) -> bool {
        let fits = |pattern: &str, name: &str| {
            let core = pattern.trim_matches('*');
            match (pattern.starts_with('*'), pattern.ends_with('*')) {
                (true, true) => name.contains(core),
                (true, false) => name.ends_with(core),
                (false, true) => name.starts_with(core),
                (false, false) => name == core,
            }
        };
        fits(&self.class, class)
            && fits(&self.method, method)
            && descriptor.starts_with(&self.descriptor)
    }
}

impl Compilation {
    /// Whether a `command` matches the method with this class (with slashes), name and descriptor.
    pub fn says(&self, command: Command, method: [&str; 3]) -> bool {
        self.commands
            .iter()
            .any(|(given, pattern)| *given == command && pattern.matches(method))
    }

    /// Whether no command keeps such a method from the compiler.
    pub fn admits(&self, method: [&str; 3]) -> bool {
        let is_open = self
            .commands
            .iter()
            .all(|(given, _)| *given != Command::CompileOnly);
        (is_open || self.says(Command::CompileOnly, method)) && !self.says(Command::Exclude, method)
    }

    /// Takes the value of a `-XX:CompileCommand`.
    pub(crate) fn add_command(&mut self, text: &str) -> Result<(), String> {
        let (verb, pattern) = text.split_once([',', ' ']).unwrap_or((text, ""));
        let command = match verb.to_ascii_lowercase().as_str() {
            "quiet" => return Ok(()),
            "dontinline" => Command::DontInline,
            "inline" => Command::Inline,
            "exclude" => Command::Exclude,
            "compileonly" => Command::CompileOnly,
            _ => {
                return Err(format!(
                    "'{verb}' is not one of dontinline, inline, exclude, compileonly and quiet"
                ));
            }
        };
        let parsed = MethodPattern::parse(pattern.trim());
        let refusal =
            || format!("'{pattern}' is not CLASS::METHOD, with '*' only at the ends of a name");
        self.commands.push((command, parsed.ok_or_else(refusal)?));
        Ok(())
    }
}
