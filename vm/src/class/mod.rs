//! Classes. Each is `&'static`, though it lasts only as long as its [owner](crate::unloading).

pub(crate) mod access;
mod boot_path;
mod constraints;
mod define;
mod ids;
mod initialize;
mod known;
mod layout;
mod link;
mod loader;
mod member;
mod mirror;
mod module;
mod pool;
mod resolve;
mod select;
mod synthetic;
mod unload;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::{fmt, iter, ptr};

pub(crate) use boot_path::BootPath;
pub(crate) use define::{Definition, Hidden};
pub(crate) use ids::MemberId;
use initialize::Progress;
pub(crate) use initialize::State as Progression;
pub(crate) use known::{KnownClass, KnownField, KnownMethod};
pub(crate) use loader::Loader;
pub(crate) use member::{Field, Mark, Method};
pub(crate) use module::{Description, Exports, Module};
use pirn_classfile::{ClassFile, Flags, Kind, Name, Pool};
use pirn_heap::MAX_SHAPES;
pub(crate) use pool::CallSite;
use select::Tables;
pub(crate) use synthetic::MAX_DIMENSIONS;
pub(crate) use unload::{forget_dead, unloaded_count};

use crate::unloading::Owner;

pub(crate) static OBJECT: KnownClass = KnownClass::new("java/lang/Object");
pub(crate) static CLASS: KnownClass = KnownClass::new("java/lang/Class");
pub(crate) static THREAD: KnownClass = KnownClass::new("java/lang/Thread");

/// The class of the objects of each shape. Only the part in use takes memory.
pub(crate) static BY_SHAPE: [AtomicPtr<Class>; MAX_SHAPES] =
    [const { AtomicPtr::new(ptr::null_mut()) }; MAX_SHAPES];
static SHAPE_COUNT: AtomicU32 = AtomicU32::new(0);

/// What a class was made from.
pub(crate) enum Form {
    File(Box<ClassFile<'static>>),
    Array { component: &'static Class },
    Primitive(Kind),
}

pub(crate) struct Class {
    /// With slashes. An array's is its descriptor, a primitive's its keyword, and a hidden class's
    /// ends in `+` and a number.
    pub(crate) name: Name<'static>,
    /// As the class file has them.
    pub(crate) flags: Flags,
    pub(crate) form: Form,
    pub(crate) loader: &'static Loader,
    pub(crate) module: &'static Module,
    /// Its loader's, unless it is hidden and may be unloaded alone. An array has its component's.
    pub(crate) owner: Owner,
    /// Tells it from the classes that had its shape before.
    serial: u32,
    /// Every superclass, `Object` first. An interface has that one.
    ancestors: Box<[&'static Class]>,
    /// Those whose superclass it is.
    subclasses: parking_lot::Mutex<Vec<&'static Class>>,
    /// The direct ones.
    pub(crate) interfaces: Box<[&'static Class]>,
    pub(crate) all_interfaces: Box<[&'static Class]>,
    /// The declared ones, in the file's order. Injected fields come last.
    pub(crate) fields: Box<[Field]>,
    pub(crate) methods: Box<[Method]>,
    tables: Tables,
    /// Of its instances.
    pub(crate) shape: u32,
    pub(crate) instance_size: u32,
    layout: layout::Layout,
    /// `Some` for an array class.
    pub(crate) element_kind: Option<Kind>,
    pub(crate) has_finalizer: bool,
    pub(crate) is_hidden: bool,
    /// It is the JDK's own, and so is not verified.
    pub(crate) is_trusted: bool,
    /// An agent has changed its file, so it is verified even if it is trusted.
    is_transformed: bool,
    /// Of the monitors of its instances.
    pub(crate) bias: pirn::vm::BiasClass,
    progress: Progress,
    resolved: pool::Cache,
    modifiers: OnceLock<Flags>,
    mirror: OnceLock<AtomicU32>,
    array_class: OnceLock<&'static Class>,
    nest_host: OnceLock<&'static Class>,
}

impl Class {
    #[inline(always)]
    pub(crate) fn of_shape(shape: u32) -> &'static Self {
        // SAFETY: shapes come from headers, and each is registered before its first object.
        unsafe { &*BY_SHAPE.get_unchecked(shape as usize).load(Relaxed) }
    }

    /// `None` if the shape is free, or is only that of a mirror or of a loader's anchor.
    fn with_own_shape(shape: u32) -> Option<&'static Self> {
        // SAFETY: an entry is null, or a class.
        unsafe { BY_SHAPE[shape as usize].load(Acquire).as_ref() }
            .filter(|class| class.shape == shape)
    }

    /// Makes a new class known.
    fn register(&'static self) {
        self.register_shape(self.shape);
        self.superclass()
            .inspect(|parent| parent.subclasses.lock().push(self));
    }

    /// Whether it lasts as long as its loader, as all but some hidden classes and their arrays do.
    pub(crate) fn stays_with_loader(&self) -> bool {
        self.owner == self.loader.owner
    }

    /// Itself, and all that extend it.
    pub(crate) fn descendants(&'static self) -> impl Iterator<Item = &'static Self> {
        let mut pending = vec![self];
        iter::from_fn(move || {
            pending
                .pop()
                .inspect(|class| pending.extend(&*class.subclasses.lock()))
        })
    }

    fn register_shape(&'static self, shape: u32) {
        BY_SHAPE[shape as usize].store(ptr::from_ref(self).cast_mut(), Release);
        SHAPE_COUNT.fetch_max(shape + 1, Release);
    }

    /// Every class, primitives and arrays too. It keeps none of them alive.
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        (0..SHAPE_COUNT.load(Acquire)).filter_map(Self::with_own_shape)
    }

    pub(crate) fn file(&self) -> Option<&ClassFile<'static>> {
        match &self.form {
            Form::File(file) => Some(file),
            _ => None,
        }
    }

    /// Whether only an initialiser may write a final field, as from Java 9 on.
    pub(crate) fn has_strict_finals(&self) -> bool {
        self.file().is_some_and(|file| file.major >= 53)
    }

    /// Panics for an array or a primitive class.
    pub(crate) fn pool(&self) -> &Pool<'static> {
        &self
            .file()
            .expect("only a class with a file has a pool")
            .pool
    }

    #[inline]
    pub(crate) fn component(&self) -> Option<&'static Self> {
        match self.form {
            Form::Array { component } => Some(component),
            _ => None,
        }
    }

    /// Itself, or the innermost component of an array.
    pub(crate) fn innermost(&self) -> &Self {
        iter::successors(Some(self), |class| class.component())
            .last()
            .unwrap_or(self)
    }

    /// How a variable of this type is stored.
    pub(crate) fn kind(&self) -> Kind {
        match self.form {
            Form::Primitive(kind) => kind,
            _ => Kind::Reference,
        }
    }

    #[inline]
    pub(crate) fn is_interface(&self) -> bool {
        self.flags.contains(Flags::INTERFACE)
    }

    /// Whether its instances are `java.lang.ref.Reference`s, on which the collector acts.
    pub(crate) fn is_reference(&self) -> bool {
        self.layout.strength.is_some()
    }

    /// The bytes that the fast path of `new` asks for. If each instance has a finalizer to register,
    /// that is more than any buffer has.
    pub(crate) fn quick_size(&self) -> u32 {
        if self.has_finalizer {
            u32::MAX - 7
        } else {
            self.instance_size
        }
    }

    /// `Object` for an interface or an array.
    pub(crate) fn superclass(&self) -> Option<&'static Self> {
        self.ancestors.last().copied()
    }

    /// What `Class.getSuperclass` gives: an interface has none.
    pub(crate) fn extended(&self) -> Option<&'static Self> {
        self.superclass().filter(|_| !self.is_interface())
    }

    /// Itself, then each superclass.
    pub(crate) fn lineage(&'static self) -> impl Iterator<Item = &'static Self> + Clone {
        iter::once(self).chain(self.ancestors.iter().rev().copied())
    }

    /// Whether a value of this type can be assigned to a variable of type `other`.
    #[inline(always)]
    pub(crate) fn is_subtype_of(&self, other: &Self) -> bool {
        self == other
            || self
                .ancestors
                .get(other.ancestors.len())
                .is_some_and(|&ancestor| ancestor == other)
            || ((other.is_interface() || other.element_kind.is_some()) && self.conforms_to(other))
    }

    fn conforms_to(&self, other: &Self) -> bool {
        match other.component() {
            Some(wanted) => self
                .component()
                .is_some_and(|own| own.is_subtype_of(wanted)),
            None => self.all_interfaces.contains(&other),
        }
    }

    /// Whether the two are in one run-time package.
    pub(crate) fn shares_package_with(&self, other: &Self) -> bool {
        self.loader == other.loader && self.name.package() == other.name.package()
    }

    pub(crate) fn declared_method(&self, name: Name<'_>, descriptor: Name<'_>) -> Option<&Method> {
        self.methods
            .iter()
            .find(|method| method.name == name && method.descriptor == descriptor)
    }

    /// Without those that the VM has injected.
    pub(crate) fn declared_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields[..self.file().map_or(0, |file| file.fields.len())].iter()
    }

    pub(crate) fn declared_field(&self, name: Name<'_>) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The bytes of its field descriptor.
    pub(crate) fn descriptor(&self) -> Vec<u8> {
        match self.form {
            Form::File(_) => [b"L", self.name.0, b";"].concat(),
            Form::Array { .. } => self.name.to_vec(),
            Form::Primitive(kind) => vec![kind.letter()],
        }
    }

    /// The bytes of the name that `Class.getName` gives.
    pub(crate) fn binary_name(&self) -> Vec<u8> {
        let mut name: Vec<_> = self
            .name
            .iter()
            .map(|&byte| if byte == b'/' { b'.' } else { byte })
            .collect();
        if self.innermost().is_hidden
            && let Some(plus) = name.iter_mut().rfind(|byte| **byte == b'+')
        {
            *plus = b'/';
        }
        name
    }
}

impl PartialEq for Class {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

/// Writes the name that `Class.getName` gives.
impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Name(&self.binary_name()).fmt(formatter)
    }
}
