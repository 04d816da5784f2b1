//! Class loaders, and finding a class by name (JVMS 5.3).

use std::sync::{LazyLock, OnceLock};
use std::{fmt, ptr};

use parking_lot::{Mutex, RwLock};
use pirn_classfile::{is_class_name, is_field_descriptor};
use rustc_hash::FxHashMap;

use super::{BootPath, Definition, Module, OBJECT, constraints};
use crate::prelude::*;

const LOADER: &str = "java/lang/ClassLoader";
static RECORD: KnownField<i64> = KnownField::new(LOADER, "pirn loader");
/// An object whose shape is the loader's own, through which the `ClassLoader` keeps its classes alive.
static ANCHOR: KnownField<Reference> = KnownField::new(LOADER, "pirn anchor");
static UNNAMED_MODULE: KnownField<Reference> = KnownField::new(LOADER, "unnamedModule");
static NAME_AND_ID: KnownField<Reference> = KnownField::new(LOADER, "nameAndId");
static LOCKS_BY_CLASS: KnownField<Reference> = KnownField::new(LOADER, "parallelLockMap");
static LOAD_CLASS: KnownMethod =
    KnownMethod::new(LOADER, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");

const PLATFORM: &str = "jdk/internal/loader/ClassLoaders$PlatformClassLoader";
const APPLICATION: &str = "jdk/internal/loader/ClassLoaders$AppClassLoader";

fn is_of_class(object: impl Object, name: &str) -> bool {
    object.class().name == name && object.class().loader.is_boot()
}

#[derive(Default)]
pub(crate) struct Loader {
    pub(super) owner: Owner,
    /// `None` for the boot loader.
    object: Option<Kept>,
    /// Those that it has defined, and those that it has been asked for.
    classes: RwLock<FxHashMap<Name<'static>, &'static Class>>,
    /// The packages of its named modules.
    pub(super) packages: RwLock<FxHashMap<Box<[u8]>, &'static Module>>,
    unnamed_module: OnceLock<&'static Module>,
    /// Of the mirrors that have no static fields, if it can be unloaded.
    pub(super) mirror_shape: OnceLock<u32>,
}

impl Loader {
    pub(crate) fn boot() -> &'static Self {
        static BOOT: LazyLock<Loader> = LazyLock::new(Loader::default);
        &BOOT
    }

    /// The record of a `ClassLoader`, where null is the boot loader. It lasts as long as the object.
    pub(crate) fn of(object: Option<impl Object>) -> &'static Self {
        static MAKING: Mutex<()> = Mutex::new(());
        let Some(object) = object else {
            return Self::boot();
        };
        Self::recorded(object).unwrap_or_else(|| {
            let _making = MAKING.lock();
            Self::recorded(object).unwrap_or_else(|| Self::make(object))
        })
    }

    fn make(object: impl Object) -> &'static Self {
        let mut owner = Owner::default();
        if !is_of_class(object, PLATFORM) && !is_of_class(object, APPLICATION) {
            owner = Owner::new_for_classes();
            let class = OBJECT.get();
            let shape = owner.new_shape(class.layout.shape());
            class.register_shape(shape);
            let anchor = owner.new_unmoved(shape, class.instance_size);
            ANCHOR.set(JavaThread::current(), object, Some(anchor));
        }
        let loader = owner.own(Self {
            owner,
            object: Some(owner.keep(object)),
            ..Self::default()
        });
        RECORD.set_pointer(object, loader);
        loader
    }

    /// `None` if the VM has had no use for this `ClassLoader` yet.
    pub(crate) fn recorded(object: impl Object) -> Option<&'static Self> {
        // SAFETY: `make` stores a loader.
        unsafe { RECORD.pointer(object) }
    }

    pub(crate) fn object(&self) -> Option<Ref> {
        self.object.map(Kept::get)
    }

    pub(crate) fn is_boot(&self) -> bool {
        self.object.is_none()
    }

    pub(crate) fn is_platform(&self) -> bool {
        self.object().is_some_and(|it| is_of_class(it, PLATFORM))
    }

    /// Whether it is the boot, the platform or the application's loader.
    pub(crate) fn is_built_in(&self) -> bool {
        self.owner.is_permanent()
    }

    pub(crate) fn unnamed_module(&'static self) -> &'static Module {
        self.unnamed_module.get_or_init(|| {
            Module::unnamed(
                self,
                self.object()
                    .and_then(|object| UNNAMED_MODULE.get_raw(object)),
            )
        })
    }

    /// The named module that has `package`, if this loader has one.
    pub(crate) fn named_module_of(&self, package: Name<'_>) -> Option<&'static Module> {
        self.packages.read().get(package.0).copied()
    }

    /// Until `java.base` has been described, the JDK's classes are all taken to be in it.
    pub(super) fn module_of(&'static self, package: Name<'_>, is_trusted: bool) -> &'static Module {
        let is_early = || self.is_boot() && is_trusted && Module::base().object().is_none();
        self.named_module_of(package).unwrap_or_else(|| {
            if is_early() {
                Module::base()
            } else {
                self.unnamed_module()
            }
        })
    }

    /// The class that it has loaded under `name`, if any.
    pub(crate) fn loaded(&self, name: Name<'_>) -> Option<&'static Class> {
        let classes = self.classes.read();
        // The keys outlive any name that is looked up.
        let classes: &FxHashMap<Name<'_>, &'static Class> = &classes;
        classes.get(&name).copied()
    }

    /// Loads a class or an array class, or throws `NoClassDefFoundError`.
    pub(crate) fn load(
        &'static self,
        thread: &JavaThread,
        name: Name<'_>,
    ) -> Result<&'static Class> {
        match self.find(thread, name) {
            Ok(Some(class)) => Ok(class),
            Err(thrown) if !thread.has_thrown(Exception::ClassNotFound) => Err(thrown),
            _ => Err(thread.throw_caused(Exception::NoClassDefFound, name)),
        }
    }

    /// Loads the type that a field descriptor, or `V`, names.
    pub(crate) fn load_type(
        &'static self,
        thread: &JavaThread,
        descriptor: Name<'_>,
    ) -> Result<&'static Class> {
        match descriptor.0 {
            [b'L', name @ .., b';'] => self.load(thread, Name(name)),
            [b'[', ..] => self.load(thread, descriptor),
            _ => Ok(Class::primitive(Kind::of(descriptor))),
        }
    }

    /// As [`load`](Self::load), but a class that is not there is `None`, or whatever the
    /// `ClassLoader` threw. `name` may be any bytes.
    pub(crate) fn find(
        &'static self,
        thread: &JavaThread,
        name: Name<'_>,
    ) -> Result<Option<&'static Class>> {
        if let Some(class) = self.loaded(name) {
            return Ok(Some(class));
        }
        match (name.0, self.object()) {
            ([b'[', ..], _) if !is_field_descriptor(name) => Ok(None),
            ([b'[', b'L', component @ .., b';'], _) => {
                Ok(self.find(thread, Name(component))?.map(Class::array_class))
            }
            ([b'[', b'[', ..], _) => {
                Ok(self.find(thread, Name(&name[1..]))?.map(Class::array_class))
            }
            ([b'[', letter @ ..], _) => {
                Ok(Some(Class::primitive(Kind::of(Name(letter))).array_class()))
            }
            _ if !is_class_name(name) => Ok(None),
            (_, Some(object)) => thread.scope(|| self.ask(thread, object, name)),
            (_, None) => self.find_on_boot_path(thread, name),
        }
    }

    fn find_on_boot_path(
        &'static self,
        thread: &JavaThread,
        name: Name<'_>,
    ) -> Result<Option<&'static Class>> {
        let Some(found) = BootPath::get().find(name, self.named_module_of(name.package())) else {
            return Ok(None);
        };
        let definition = Definition {
            name: Some(name),
            source: Some(&found.source),
            is_trusted: found.is_in_image,
            ..Definition::default()
        };
        self.define(thread, found.bytes, &definition).map(Some)
    }

    fn ask(
        &'static self,
        thread: &JavaThread,
        object: Ref,
        name: Name<'_>,
    ) -> Result<Option<&'static Class>> {
        let dotted: Vec<_> = name
            .iter()
            .map(|&byte| if byte == b'/' { b'.' } else { byte })
            .collect();
        let arguments = [
            object.into(),
            string::from_name(thread, Name(&dotted))?.into(),
        ];
        let call = || LOAD_CLASS.call(thread, &arguments);
        let is_parallel_capable = LOCKS_BY_CLASS.get_raw(object).is_some();
        let mirror = if is_parallel_capable {
            call()
        } else {
            thread.synchronized(object, call)
        }?;
        let class = mirror
            .reference()
            .map(Class::of_mirror)
            .filter(|class| class.name == name && class.file().is_some());
        class.map(|class| self.record(thread, class)).transpose()
    }

    /// Makes `class` the meaning of its name here, unless there is one. Returns that meaning.
    fn record(&'static self, thread: &JavaThread, class: &'static Class) -> Result<&'static Class> {
        self.constrained(thread, class, || {
            *self.classes.write().entry(class.name).or_insert_with(|| {
                self.owner.need(class.owner);
                class
            })
        })
    }

    /// Calls `record`, unless a loading constraint forbids it to mean `class` by its name.
    pub(super) fn constrained<T>(
        &'static self,
        thread: &JavaThread,
        class: &Class,
        record: impl FnOnce() -> T,
    ) -> Result<T> {
        constraints::admit(self, class, record).ok_or_else(|| {
            let message = format_args!("loader constraint violation: loader {self} wants to load class {class}. A different class with the same name was previously loaded by another loader");
            thread.throw(Exception::Linkage, message)
        })
    }

    /// Records a class that it has defined. Threads may race to define one from the boot path.
    pub(super) fn publish(
        &'static self,
        thread: &JavaThread,
        class: &'static Class,
    ) -> Result<&'static Class> {
        let winner = self.record(thread, class)?;
        if winner == class || self.is_boot() {
            return Ok(winner);
        }
        Err(self.refuse_duplicate(thread, winner))
    }

    pub(super) fn refuse_duplicate(&self, thread: &JavaThread, earlier: &Class) -> Thrown {
        let (sort, whereabouts) = (earlier.sort(), earlier.whereabouts());
        let message = format_args!(
            "loader {self} attempted duplicate {sort} definition for {earlier}. ({whereabouts})"
        );
        thread.throw(Exception::Linkage, message)
    }
}

impl PartialEq for Loader {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

/// Writes its name as error messages have it.
impl fmt::Display for Loader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.object().and_then(|object| NAME_AND_ID.get_raw(object)) {
            Some(name) => formatter.write_str(&string::to_text(name)),
            None => formatter.write_str("'bootstrap'"),
        }
    }
}
