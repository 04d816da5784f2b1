//! A host's classes, their members and their modules. All text here is modified UTF-8.

use jni_sys::{jfieldID, jmethodID, jobject};

use super::ObjectRef;
use crate::Result;

/// A host's classes. It may unload them, since the shim keeps only the ids of their members from one
/// call to the next.
///
/// A host that has them posts the class events, through [`Jvmti::post_class_load`],
/// [`Jvmti::post_class_prepare`] and [`Jvmti::post_class_file`].
///
/// [`Jvmti::post_class_load`]: crate::Jvmti::post_class_load
/// [`Jvmti::post_class_prepare`]: crate::Jvmti::post_class_prepare
/// [`Jvmti::post_class_file`]: crate::Jvmti::post_class_file
pub trait Classes {
    /// Every class, interface and array class. Primitive types are not among them.
    fn loaded(&self) -> Vec<&dyn Class>;

    /// Those that a loader can find by name without loading them. `None` is the boot loader.
    fn initiated_by(&self, loader: Option<ObjectRef>) -> Result<Vec<&dyn Class>>;

    /// The class that a handle names, or `INVALID_CLASS`.
    fn class(&self, handle: ObjectRef) -> Result<&dyn Class>;

    /// Whether a method's class has not been unloaded. The shim asks nothing else of one that has.
    ///
    /// # Safety
    ///
    /// This host gave out `method`.
    unsafe fn is_loaded(&self, _method: jmethodID) -> bool {
        true
    }

    /// What a field is declared as.
    ///
    /// # Safety
    ///
    /// This host gave out `field`.
    unsafe fn field(&self, field: jfieldID) -> Member<'_>;

    /// What a method is declared as.
    ///
    /// # Safety
    ///
    /// This host gave out `method`.
    unsafe fn method(&self, method: jmethodID) -> Member<'_>;

    /// The number of locals that a method's arguments take, with its receiver.
    ///
    /// # Safety
    ///
    /// As for [`method`](Self::method).
    unsafe fn argument_slots(&self, method: jmethodID) -> usize;

    /// The body of a method, unless it is abstract or native.
    ///
    /// # Safety
    ///
    /// As for [`method`](Self::method).
    unsafe fn body(&self, method: jmethodID) -> Option<Body<'_>>;

    /// A method's line number table, as pairs of a location and a line. It may be empty.
    ///
    /// # Safety
    ///
    /// As for [`method`](Self::method).
    unsafe fn lines(&self, method: jmethodID) -> Vec<(u16, u16)>;

    /// A method's local variable table, or `None` if its class was compiled without them.
    ///
    /// # Safety
    ///
    /// As for [`method`](Self::method).
    unsafe fn variables(&self, method: jmethodID) -> Option<Vec<Variable<'_>>>;
}

/// A class, an interface, an array class or a primitive type.
pub trait Class {
    /// A new local reference to its `java.lang.Class`, or `UNATTACHED_THREAD`.
    fn handle(&self) -> Result<jobject>;

    /// A new local reference to its defining loader, or null for the boot loader.
    fn loader(&self) -> Result<jobject>;

    /// Its type signature, such as `Ljava/lang/String;`.
    fn signature(&self) -> Vec<u8>;

    /// What kind of type it is, and how far it has come.
    fn status(&self) -> ClassStatus;

    /// Its access flags.
    fn modifiers(&self) -> u16;

    /// What its class file says. An array class or a primitive type has none.
    fn file(&self) -> Option<ClassFile<'_>>;

    /// The interfaces that its file names.
    fn interfaces(&self) -> Vec<&dyn Class>;

    /// The fields that its file declares, in that order.
    fn fields(&self) -> Vec<jfieldID>;

    /// The methods that its file declares, in that order.
    fn methods(&self) -> Vec<jmethodID>;

    /// Whether it declares or inherits a field.
    ///
    /// # Safety
    ///
    /// Its host gave out `field`.
    unsafe fn has_field(&self, field: jfieldID) -> bool;
}

/// What kind of type a class is, and how far it has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassStatus {
    /// It has been loaded, and no more.
    Loaded,
    /// It has been verified and prepared.
    Prepared,
    /// Its initialiser has returned.
    Initialized,
    /// Its initialiser has thrown.
    Failed,
    /// It is an array class.
    Array,
    /// It is a primitive type.
    Primitive,
}

/// Parts of a class file.
#[derive(Clone, Copy, Debug)]
pub struct ClassFile<'a> {
    /// The major version.
    pub major: u16,
    /// The minor version.
    pub minor: u16,
    /// The file's `constant_pool_count`.
    pub constant_count: usize,
    /// The constants, without their count.
    pub constants: &'a [u8],
    /// The `Signature` attribute.
    pub generic: Option<&'a [u8]>,
    /// The `SourceFile` attribute.
    pub source_file: Option<&'a [u8]>,
    /// The `SourceDebugExtension` attribute.
    pub debug_extension: Option<&'a [u8]>,
}

/// The declaration of a field or a method.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// The class that declares it.
    pub class: &'a dyn Class,
    /// Its name.
    pub name: &'a [u8],
    /// Its descriptor.
    pub signature: &'a [u8],
    /// Its `Signature` attribute.
    pub generic: Option<&'a [u8]>,
    /// Its access flags.
    pub modifiers: u16,
    /// Whether a flag or an attribute says that the compiler made it.
    pub is_synthetic: bool,
}

/// The code of a method.
#[derive(Clone, Copy, Debug)]
pub struct Body<'a> {
    /// Its instructions, as the class file has them.
    pub bytecodes: &'a [u8],
    /// The number of its locals.
    pub max_locals: u16,
}

/// A row of a local variable table.
#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    /// The first location at which it has a value.
    pub start: u16,
    /// The length of that range.
    pub length: u16,
    /// The local that holds it.
    pub slot: u16,
    /// Its name.
    pub name: &'a [u8],
    /// Its descriptor.
    pub signature: &'a [u8],
    /// Its generic signature, if it has one.
    pub generic: Option<&'a [u8]>,
}

/// A class file that is about to be defined.
#[derive(Clone, Copy, Debug)]
pub struct ClassFileLoad<'a> {
    /// The name that it is defined under, if one was given.
    pub name: Option<&'a [u8]>,
    /// Its loader, unless that is the boot loader.
    pub loader: Option<ObjectRef>,
    /// Its protection domain.
    pub domain: Option<ObjectRef>,
    /// The file.
    pub bytes: &'a [u8],
}

/// A host's modules.
pub trait Modules {
    /// New local references to every module, named or not.
    fn all(&self) -> Result<Vec<jobject>>;

    /// A new local reference to the named module that has a package in a loader, or null. If
    /// `loader` is no class loader, `ILLEGAL_ARGUMENT`.
    fn named(&self, loader: Option<ObjectRef>, package: &[u8]) -> Result<jobject>;

    /// Whether a handle names a named module or an unnamed one, or else `INVALID_MODULE`.
    fn is_named(&self, handle: ObjectRef) -> Result<bool>;

    /// Widens a named module. A package that it lacks is an `ILLEGAL_ARGUMENT`.
    fn widen(&self, module: ObjectRef, change: ModuleChange<'_>) -> Result;
}

/// What a module is to do from now on.
#[derive(Clone, Copy, Debug)]
pub enum ModuleChange<'a> {
    /// Read this module.
    Reads(ObjectRef),
    /// Export this package to this module.
    Exports(&'a [u8], ObjectRef),
    /// Open this package to this module.
    Opens(&'a [u8], ObjectRef),
    /// Use this service.
    Uses(ObjectRef),
    /// Provide this service with this class.
    Provides(ObjectRef, ObjectRef),
}
