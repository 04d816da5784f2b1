//! Properties, search paths, clocks and verbosity, as agents may change them.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use pirn_jvmti::Error;
use pirn_jvmti::host::{SearchPath, System, Verbose};
use zip::ZipArchive;

use super::modules::run_java;
use crate::class::BootPath;
use crate::jvmti::{Answer, VmHost};
use crate::prelude::*;
use crate::{boot, natives, os};

/// Whether each collection is printed.
pub(crate) static VERBOSE_GC: LazyLock<AtomicBool> =
    LazyLock::new(|| boot::options().verbose_gc.into());
/// Whether each class is printed.
pub(crate) static VERBOSE_CLASS: LazyLock<AtomicBool> =
    LazyLock::new(|| boot::options().verbose_class.into());

/// What agents have set, oldest first.
static CHANGED: Mutex<Vec<(OsString, OsString)>> = Mutex::new(Vec::new());

static SYSTEM_LOADER: KnownField<Reference> = KnownField::new("java/lang/ClassLoader", "scl");

/// The properties that the JDK starts with. Later ones win.
pub(crate) fn properties() -> Vec<(OsString, OsString)> {
    [natives::launch_properties(), CHANGED.lock().clone()].concat()
}

fn append_to_property(name: &str, path: &Path) {
    let known = properties().into_iter().rfind(|(other, _)| other == name);
    let mut value = known.unwrap_or_default().1;
    if !value.is_empty() {
        value.push(":");
    }
    value.push(path);
    VmHost.set_property(name.as_ref(), &value);
}

/// The specification of `java.lang.instrument` names the method that a system loader must have.
fn append_to_system_loader(path: &Path) -> Answer {
    let loader = || SYSTEM_LOADER.get_raw(SYSTEM_LOADER.statics());
    let (name, descriptor) = (
        "appendToClassPathForInstrumentation",
        "(Ljava/lang/String;)V",
    );
    let append = loader()
        .and_then(|loader| loader.class().find_method(name.into(), descriptor.into()))
        .filter(|method| !method.is_static())
        .ok_or(Error::CLASS_LOADER_UNSUPPORTED)?;
    run_java(|thread| {
        let path = string::new(thread, &path.to_string_lossy())?;
        let loader = loader().map(|loader| thread.local(loader));
        let arguments = [loader.into(), path.into()];
        thread.call_virtual(append, &arguments).map(drop)
    })
}

impl System for VmHost {
    fn properties(&self) -> Vec<(OsString, OsString)> {
        properties()
    }

    fn is_writable(&self, property: &OsStr) -> bool {
        let name = property.to_string_lossy();
        name == "java.vm.info" || !(name.starts_with("java.vm.") || name == "jdk.debug")
    }

    fn set_property(&self, property: &OsStr, value: &OsStr) {
        CHANGED.lock().push((property.into(), value.into()));
    }

    fn extend_search(&self, loader: SearchPath, path: &Path, live: bool) -> Answer {
        if live && !File::open(path).is_ok_and(|file| ZipArchive::new(file).is_ok()) {
            return Err(Error::ILLEGAL_ARGUMENT);
        }
        match (loader, live) {
            (SearchPath::System, true) => return append_to_system_loader(path),
            (SearchPath::System, false) => append_to_property("java.class.path", path),
            (SearchPath::Boot, true) => BootPath::get().append(path),
            (SearchPath::Boot, false) => {
                BootPath::get().append(path);
                // From this the JDK finds the boot loader's resources.
                append_to_property("jdk.boot.class.path.append", path);
            }
        }
        Ok(())
    }

    fn set_verbose(&self, topic: Verbose, on: bool) -> Answer {
        match topic {
            Verbose::Gc => VERBOSE_GC.store(on, Relaxed),
            Verbose::Class => VERBOSE_CLASS.store(on, Relaxed),
            Verbose::Jni if on => return Err(Error::NOT_AVAILABLE),
            Verbose::Jni | Verbose::Other => {}
        }
        Ok(())
    }

    fn nanos(&self) -> i64 {
        os::monotonic_nanos()
    }

    fn cpu_nanos(&self) -> i64 {
        os::thread_cpu_nanos()
    }

    fn processors(&self) -> usize {
        os::processors()
    }
}
