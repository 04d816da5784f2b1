//! The VM's flags, apart from those that start with `-XX:`.

use std::ffi::{OsStr, OsString};

use self::Meaning::*;
use super::{Outcome, Refusal, set_property, size};
use crate::word::Word;
use crate::{Agent, AgentLibrary, Options, class_path};

#[derive(Clone, Copy)]
enum Meaning {
    Set(fn(&mut Options)),
    Read(fn(&mut Options, &OsStr) -> Outcome),
    /// Its value is this property's.
    Property(&'static str),
    /// Its values are those of the properties with this prefix and the numbers from 0.
    Numbered(&'static str),
    /// A size, with what the error calls it, and whether the number is allowed and now set.
    Size(&'static str, fn(&mut Options, usize) -> bool),
    /// It asks for what this VM does anyway.
    Accepted,
    Ignored,
    Refused(&'static str),
}

/// A spelling that ends in `*` is followed by its value. The first row that matches counts.
#[rustfmt::skip]
const FLAGS: &[(&[&str], Meaning)] = &[
    (&["-D*"], Read(define)),
    (&["-Xmx*"], Size("maximum heap", |options, size| {
        options.max_heap = Some(size);
        size > 0
    })),
    (&["-Xms*"], Size("initial heap", |options, size| {
        options.initial_heap = size::unless_zero(size);
        true
    })),
    (&["-Xss*"], Size("thread stack", |options, size| {
        options.stack_size = size::unless_zero(size);
        size <= size::MAX_STACK
    })),

    (&["-ea", "-ea:*", "-enableassertions", "-enableassertions:*"], Read(assertions::<true>)),
    (&["-da", "-da:*", "-disableassertions", "-disableassertions:*"], Read(assertions::<false>)),
    (&["-esa", "-enablesystemassertions"], Set(|options| options.assertions.system_default = true)),
    (&["-dsa", "-disablesystemassertions"], Set(|options| options.assertions.system_default = false)),

    (&["--module-path=*"], Property("jdk.module.path")),
    (&["--upgrade-module-path=*"], Property("jdk.module.upgrade.path")),
    (&["--limit-modules=*"], Property("jdk.module.limitmods")),
    (&["--illegal-native-access=*"], Property("jdk.module.illegal.native.access")),
    (&["--add-modules=*"], Numbered(ADD_MODULES)),
    (&["--add-exports=*"], Numbered("jdk.module.addexports")),
    (&["--add-opens=*"], Numbered("jdk.module.addopens")),
    (&["--add-reads=*"], Numbered("jdk.module.addreads")),
    (&["--enable-native-access=*"], Numbered("jdk.module.enable.native.access")),
    (&["--patch-module=*"], Read(patch_module)),
    (&["-Xbootclasspath/a:*"], Read(append_to_boot_class_path)),
    (&["--sun-misc-unsafe-memory-access=*"], Read(unsafe_memory_access)),

    (&["-agentlib:*"], Read(|options, text| agent(options, text.cut(b'='), AgentLibrary::Name))),
    (&["-Xrun*"], Read(|options, text| agent(options, text.cut(b':'), AgentLibrary::Name))),
    (&["-agentpath:*"], Read(|options, text| {
        agent(options, text.cut(b'='), |path| AgentLibrary::Path(path.into()))
    })),
    (&["-javaagent:*"], Read(|options, text| {
        add_numbered(options, ADD_MODULES, "java.instrument".as_ref());
        agent(options, ("instrument".as_ref(), Some(text)), AgentLibrary::Name)
    })),

    (&["--enable-preview"], Set(|options| options.enable_preview = true)),
    (&["--finalization=*"], Read(finalization)),
    (&["-Xnoclassgc"], Set(|options| options.class_unloading = false)),
    (&["-Xrs"], Set(|options| options.reduce_signals = true)),
    (&["-verbose", "-verbose:class", "-Xlog:class+load"], Set(|options| options.verbose_class = true)),
    (&["-verbose:gc", "-Xlog:gc"], Set(|options| options.verbose_gc = true)),

    (&["-Xint"], Set(|options| options.compilation.is_enabled = false)),
    (&["-Xmixed"], Set(|options| options.compilation.is_enabled = true)),
    (&["-Xbatch"], Set(|options| options.compilation.in_background = false)),

    (&["-Xshare:off", "-Xshare:auto", "-Xlog:disable", "-Xdebug"], Accepted),
    (&["-Xverify", "-Xverify:all", "-Xverify:remote"], Accepted),
    (&["-noverify", "-Xverify:none", "-Xcomp", "-Xmn*"], Ignored),
    (&["-Xshare:on", "-Xcheck:jni", "-Xlog", "-Xlog:*", "-Xloggc:*", "-Xmaxf*", "-Xminf*"], Ignored),
    (&["-verbose:*", "-splash:*", "--illegal-access=*"], Ignored),
    (&["-Xbootclasspath:*"], Refused("-Xbootclasspath is no longer a supported option.")),
    (&["-Xbootclasspath/p:*"], Refused("-Xbootclasspath/p is no longer a supported option.")),
    (&["-Xshare:dump"], Refused("-Xshare:dump is not supported: pirn-java has no class archive.")),
];

const ADD_MODULES: &str = "jdk.module.addmods";
const PATCH_MODULE: &str = "jdk.module.patch";

pub(super) fn apply(flag: &OsStr, options: &mut Options) -> Outcome {
    let value_after = |spelling: &&str| match spelling.strip_suffix('*') {
        Some(prefix) => flag.after(prefix),
        None => (flag == *spelling).then_some(OsStr::new("")),
    };
    let (meaning, value) = FLAGS
        .iter()
        .find_map(|(spellings, meaning)| Some((*meaning, spellings.iter().find_map(value_after)?)))
        .ok_or_else(|| Refusal::Unknown(format!("Unrecognized option: {}", flag.display())))?;
    match meaning {
        Set(set) => set(options),
        Read(read) => read(options, value)?,
        Property(name) => set_property(options, name, value),
        Numbered(prefix) => add_numbered(options, prefix, value),
        Size(what, set) => {
            let size = value.to_str().and_then(size::parse);
            if !size.is_some_and(|size| set(options, size)) {
                return invalid(format!("Invalid {what} size: {}", flag.display()));
            }
        }
        Accepted => {}
        Ignored => return Err(Refusal::Ignored),
        Refused(message) => return invalid(message),
    }
    Ok(())
}

fn invalid(message: impl Into<String>) -> Outcome {
    Err(Refusal::Invalid(message.into()))
}

fn define(options: &mut Options, text: &OsStr) -> Outcome {
    let (name, value) = text.cut(b'=');
    let value = value.unwrap_or_default();
    if (name == "java.ext.dirs" || name == "java.endorsed.dirs") && !value.is_empty() {
        let flag = text.display();
        return invalid(format!(
            "-D{flag} is not supported. Use -classpath or --upgrade-module-path instead."
        ));
    }
    if is_set_by_a_flag(name) {
        options.notices.push(format!(
            "pirn-java: warning: ignoring -D{}: only the module options may set that property",
            name.display()
        ));
    } else {
        set_property(options, name, value);
    }
    Ok(())
}

/// A `-D` for one of these would upset the numbering, or what the VM knows of patched modules.
fn is_set_by_a_flag(property: &OsStr) -> bool {
    let by_rows = FLAGS.iter().filter_map(|(_, meaning)| match meaning {
        Property(name) | Numbered(name) => Some(*name),
        _ => None,
    });
    let mut suffixes = by_rows
        .chain([PATCH_MODULE])
        .filter_map(|name| property.after(name));
    suffixes.any(|suffix| suffix.is_empty() || suffix.starts_with("."))
}

fn add_numbered(options: &mut Options, prefix: &str, value: &OsStr) {
    let prefix = format!("{prefix}.");
    let number_in = |name: &OsStr| name.after(&prefix)?.to_str()?.parse::<usize>().ok();
    let mut newest_first = options.properties.iter().rev();
    let last = newest_first.find_map(|(name, _)| number_in(name));
    let number = last.map_or(0, |last| last + 1);
    set_property(options, format!("{prefix}{number}"), value);
}

fn assertions<const ENABLED: bool>(options: &mut Options, scope: &OsStr) -> Outcome {
    options.assertions.set(&scope.to_string_lossy(), ENABLED);
    Ok(())
}

fn patch_module(options: &mut Options, text: &OsStr) -> Outcome {
    let (module, Some(path)) = text.cut(b'=') else {
        return invalid("Missing '=' in --patch-module specification");
    };
    let patch = (
        module.display().to_string(),
        class_path::entries(path).collect(),
    );
    options.patched_modules.push(patch);
    add_numbered(options, PATCH_MODULE, text);
    Ok(())
}

fn append_to_boot_class_path(options: &mut Options, path: &OsStr) -> Outcome {
    options.boot_class_path.extend(class_path::entries(path));
    Ok(())
}

fn unsafe_memory_access(options: &mut Options, mode: &OsStr) -> Outcome {
    if !matches!(mode.to_str(), Some("allow" | "warn" | "debug" | "deny")) {
        return invalid(format!(
            "Value specified to --sun-misc-unsafe-memory-access not recognized: '{}'",
            mode.display()
        ));
    }
    set_property(options, "sun.misc.unsafe.memory.access", mode);
    Ok(())
}

fn finalization(options: &mut Options, mode: &OsStr) -> Outcome {
    if mode != "enabled" && mode != "disabled" {
        return invalid(format!(
            "Invalid finalization value '{}', must be 'disabled' or 'enabled'.",
            mode.display()
        ));
    }
    options.finalization = mode == "enabled";
    Ok(())
}

fn agent(
    options: &mut Options,
    (library, text): (&OsStr, Option<&OsStr>),
    kind: fn(OsString) -> AgentLibrary,
) -> Outcome {
    options.agents.push(Agent {
        library: kind(library.to_owned()),
        options: text.map(OsStr::to_owned),
    });
    Ok(())
}
