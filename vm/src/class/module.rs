//! Modules, as far as access checks need them (JVMS 5.3.6). The JDK's Java code does the rest.

use std::sync::atomic::AtomicBool;
use std::sync::{LazyLock, OnceLock};
use std::{fmt, ptr};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use super::Loader;
use crate::prelude::*;

const MODULE: &str = "java/lang/Module";
static RECORD: KnownField<i64> = KnownField::new(MODULE, "pirn module");
static LOADER: KnownField<Reference> = KnownField::new(MODULE, "loader");

static ALL: Mutex<Vec<&'static Module>> = Mutex::new(Vec::new());

pub(crate) struct Module {
    /// `None` for a loader's unnamed module.
    pub(crate) name: Option<String>,
    pub(crate) loader: &'static Loader,
    /// The boot loader's two modules get their objects only when the JDK is half up.
    object: OnceLock<Kept>,
    pub(crate) description: OnceLock<Description>,
    /// An agent has changed one of its classes.
    pub(crate) is_transformed: AtomicBool,
    reads: RwLock<Audience>,
    exports: RwLock<FxHashMap<Box<[u8]>, Audience>>,
}

/// What a named module is defined with.
pub(crate) struct Description {
    pub(crate) version: Option<Global>,
    pub(crate) location: Option<String>,
    pub(crate) is_open: bool,
}

/// Some modules: those that read, or are read.
#[derive(Clone, Copy)]
pub(crate) enum Exports {
    All,
    AllUnnamed,
    To(&'static Module),
}

#[derive(Default)]
struct Audience(Vec<Exports>);

impl Audience {
    fn forget_dead(&mut self) {
        self.0
            .retain(|entry| !matches!(entry, Exports::To(other) if other.loader.owner.is_dead()));
    }

    fn has(&self, module: &Module) -> bool {
        self.0.iter().any(|entry| match *entry {
            Exports::All => true,
            Exports::AllUnnamed => module.name.is_none(),
            Exports::To(other) => other == module,
        })
    }
}

impl Module {
    fn new(name: Option<String>, loader: &'static Loader) -> Self {
        Self {
            name,
            loader,
            object: OnceLock::new(),
            description: OnceLock::new(),
            is_transformed: AtomicBool::new(false),
            reads: RwLock::default(),
            exports: RwLock::default(),
        }
    }

    pub(crate) fn base() -> &'static Self {
        static BASE: LazyLock<Module> =
            LazyLock::new(|| Module::new(Some("java.base".into()), Loader::boot()));
        &BASE
    }

    pub(super) fn unnamed(loader: &'static Loader, object: Option<Obj>) -> &'static Self {
        let module = loader.owner.own(Self::new(None, loader));
        ALL.lock().push(module);
        if let Some(object) = object {
            module.object.get_or_init(|| loader.owner.keep(object));
        }
        module
    }

    /// The named modules, and the unnamed ones of the loaders that the VM has used.
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        ALL.lock().clone().into_iter()
    }

    /// Classes are being unloaded.
    pub(super) fn forget_dead() {
        let mut all = ALL.lock();
        if all.extract_if(.., |it| it.loader.owner.is_dead()).count() > 0 {
            for module in &*all {
                module.reads.write().forget_dead();
                module
                    .exports
                    .write()
                    .values_mut()
                    .for_each(Audience::forget_dead);
            }
        }
    }

    /// The record of a `java.lang.Module`.
    pub(crate) fn of(object: Ref) -> &'static Self {
        // SAFETY: `attach` stores a module.
        let named = unsafe { RECORD.pointer(object) };
        named.unwrap_or_else(|| Loader::of(LOADER.get_raw(object)).unnamed_module())
    }

    pub(crate) fn object(&self) -> Option<Ref> {
        self.object.get().map(|object| object.get())
    }

    /// Gives the module its object, and the mirrors of its classes so far.
    pub(crate) fn attach(&'static self, thread: &JavaThread, object: Ref) {
        RECORD.set_pointer(object, self);
        self.object.get_or_init(|| self.loader.owner.keep(object));
        if self == Self::base() || self.name.is_none() {
            Class::all()
                .filter(|class| class.module == self)
                .for_each(|class| class.update_module(thread));
        }
    }

    /// Defines a named module.
    pub(crate) fn define(
        thread: &JavaThread,
        object: Ref,
        name: String,
        description: Description,
        packages: Vec<Vec<u8>>,
    ) -> Result {
        let loader = Loader::of(LOADER.get_raw(object));
        let taken = packages
            .iter()
            .find_map(|package| Some((Name(package), loader.named_module_of(Name(package))?)));
        if let Some((package, other)) = taken {
            let message = format_args!(
                "Package {} for module {name} is already in another module, {}, defined to the class loader",
                package.dotted(),
                other.name.as_deref().unwrap_or_default()
            );
            return Err(thread.throw(Exception::IllegalState, message));
        }
        let module = match Self::base() {
            base if loader.is_boot() && base.name.as_ref() == Some(&name) => base,
            _ => loader.owner.own(Self::new(Some(name), loader)),
        };
        module.description.get_or_init(|| description);
        loader
            .packages
            .write()
            .extend(packages.into_iter().map(|package| (package.into(), module)));
        module.attach(thread, object);
        ALL.lock().push(module);
        Ok(())
    }

    pub(crate) fn add_reads(&self, other: Exports) {
        self.reads.write().0.push(other);
    }

    pub(crate) fn add_exports(&self, package: Vec<u8>, to: Exports) {
        self.exports
            .write()
            .entry(package.into())
            .or_default()
            .0
            .push(to);
    }

    pub(super) fn reads(&self, other: &Self) -> bool {
        self.name.is_none() || other == Self::base() || self.reads.read().has(other)
    }

    pub(super) fn exports(&self, package: Name<'_>, to: &Self) -> bool {
        self.description
            .get()
            .is_none_or(|description| description.is_open)
            || self
                .exports
                .read()
                .get(package.0)
                .is_some_and(|audience| audience.has(to))
    }

    /// Whether its classes come from the JDK's image, unpatched.
    pub(crate) fn is_in_image(&self) -> bool {
        let location = self
            .description
            .get()
            .and_then(|description| description.location.as_deref());
        let patched = &crate::boot::options().patched_modules;
        self.loader.is_built_in()
            && location.is_some_and(|location| location.starts_with("jrt:"))
            && !patched
                .iter()
                .any(|(name, _)| Some(name) == self.name.as_ref())
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(formatter, "module {name}"),
            None => formatter.write_str("unnamed module"),
        }
    }
}
