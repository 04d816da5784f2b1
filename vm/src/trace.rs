//! Stack traces.

use std::fmt;

use smallvec::SmallVec;

use crate::class::{Mark, OBJECT};
use crate::code::Code;
use crate::object::Array;
use crate::prelude::*;
use crate::thread::{Activation, State};

/// As HotSpot's `MaxJavaStackTraceDepth`.
pub(crate) const MAX_DEPTH: usize = 1024;

const NATIVE_LINE: i32 = -2;
const UNKNOWN_LINE: i32 = -1;

const THROWABLE: &str = "java/lang/Throwable";
/// A `long[]`: each [`Position`], and then whether the frame that threw is hidden. If any of their
/// classes can be unloaded, it is an `Object[]` with that array and then their mirrors.
static BACKTRACE: KnownField<Reference> = KnownField::new(THROWABLE, "backtrace");
static DEPTH: KnownField<i32> = KnownField::new(THROWABLE, "depth");
static ELEMENTS: KnownField<Reference> = KnownField::new(THROWABLE, "stackTrace");

const ELEMENT: &str = "java/lang/StackTraceElement";
pub(crate) static ELEMENT_CLASS: KnownClass = KnownClass::new(ELEMENT);
static LOADER_NAME: KnownField<Reference> = KnownField::new(ELEMENT, "classLoaderName");
static MODULE_NAME: KnownField<Reference> = KnownField::new(ELEMENT, "moduleName");
static MODULE_VERSION: KnownField<Reference> = KnownField::new(ELEMENT, "moduleVersion");
static CLASS_NAME: KnownField<Reference> = KnownField::new(ELEMENT, "declaringClass");
static CLASS_OBJECT: KnownField<Reference> = KnownField::new(ELEMENT, "declaringClassObject");
static METHOD_NAME: KnownField<Reference> = KnownField::new(ELEMENT, "methodName");
static FILE_NAME: KnownField<Reference> = KnownField::new(ELEMENT, "fileName");
static LINE: KnownField<i32> = KnownField::new(ELEMENT, "lineNumber");
static COMPUTE_FORMAT: KnownMethod = KnownMethod::new(ELEMENT, "computeFormat", "()V");

static NAME_OF_LOADER: KnownField<Reference> = KnownField::new("java/lang/ClassLoader", "name");
static NAME_OF_MODULE: KnownField<Reference> = KnownField::new("java/lang/Module", "name");
static METHOD_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/MethodAccessorImpl");

/// A place in a method.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(crate) code: &'static Code,
    pub(crate) bci: u16,
}

impl Position {
    pub(crate) fn of(frame: &Activation) -> Self {
        Self {
            code: frame.code,
            bci: frame.bci,
        }
    }

    pub(crate) fn pack(self) -> i64 {
        i64::from(self.code.id) << 16 | i64::from(self.bci)
    }

    pub(crate) fn unpack(bits: i64) -> Self {
        Self {
            code: Code::with_id((bits >> 16) as u32),
            bci: bits as u16,
        }
    }

    pub(crate) fn line(self) -> i32 {
        match self.code.method.is_native() {
            true => NATIVE_LINE,
            false => self.code.line_at(self.bci).map_or(UNKNOWN_LINE, i32::from),
        }
    }

    /// A `StackTraceElement`. Those of one method differ only in their line, so each is a copy of
    /// the first.
    pub(crate) fn element(self, thread: &JavaThread) -> Result<Ref> {
        let method = self.code.method;
        let element = thread.copy_of(cached_element(thread, method)?)?;
        LINE.set(element, self.line());
        Ok(element)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (method, class) = (self.code.method, self.code.method.holder());
        write!(formatter, "{class}.{}(", method.name)?;
        if let Some(module) = &class.module.name {
            write!(formatter, "{module}/")?;
        }
        match (
            class.file().and_then(|file| file.source_file()),
            self.line(),
        ) {
            (_, NATIVE_LINE) => write!(formatter, "Native Method)"),
            (None, _) => write!(formatter, "Unknown Source)"),
            (Some(file), UNKNOWN_LINE) => write!(formatter, "{file})"),
            (Some(file), line) => write!(formatter, "{file}:{line})"),
        }
    }
}

fn cached_element(thread: &JavaThread, method: &'static Method) -> Result<Ref> {
    let cache = &method.trace_element;
    if cache.get().is_none() {
        let element = first_element(thread, method)?;
        cache.get_or_init(|| method.holder().owner.keep(element));
    }
    Ok(cache.wait().get())
}

#[cold]
fn first_element(thread: &JavaThread, method: &'static Method) -> Result<Ref> {
    let (class, element) = (method.holder(), thread.new_instance(ELEMENT_CLASS.get())?);
    let file = class.file().and_then(|file| file.source_file());
    let description = class.module.description.get();
    CLASS_OBJECT.set(thread, element, Some(class.mirror()));
    CLASS_NAME.set(thread, element, Some(class.name_string(thread)?));
    METHOD_NAME.set(
        thread,
        element,
        Some(string::intern_name(thread, method.name)?),
    );
    FILE_NAME.set(
        thread,
        element,
        file.map(|file| string::intern_name(thread, file))
            .transpose()?,
    );
    LOADER_NAME.set(
        thread,
        element,
        class
            .loader
            .object()
            .and_then(|loader| NAME_OF_LOADER.get_raw(loader)),
    );
    MODULE_NAME.set(
        thread,
        element,
        class
            .module
            .object()
            .and_then(|module| NAME_OF_MODULE.get_raw(module)),
    );
    MODULE_VERSION.set(
        thread,
        element,
        description
            .and_then(|it| it.version.as_ref())
            .map(Global::get),
    );
    // It takes the class from the element, whose module may have no object yet.
    if class.module.object().is_some() {
        COMPUTE_FORMAT.call(thread, &[element.into()])?;
    }
    Ok(element)
}

/// Keeps the classes of another thread's frames alive, since it may return from them.
pub(crate) fn leases(positions: impl Iterator<Item = Position>) -> Vec<Lease> {
    let owners = positions.map(|position| position.code.method.holder().owner);
    let units = owners.filter(|owner| !owner.is_permanent());
    units.map(Owner::lease).collect()
}

pub(crate) fn elements(thread: &JavaThread, positions: &[Position]) -> Result<Ref> {
    thread.new_array_of(ELEMENT_CLASS.get(), positions, |position| {
        position.element(thread)
    })
}

/// The frames that a trace shows, youngest first.
pub(crate) fn visible(state: &State) -> impl Iterator<Item = Activation> {
    state
        .stack
        .activations()
        .filter(|frame| !frame.method().has_mark(Mark::Hidden))
}

/// The classes on the stack, youngest first, without those of reflection and method handles.
pub(crate) fn caller_classes(thread: &JavaThread) -> impl Iterator<Item = &'static Class> {
    thread
        .stack
        .activations()
        .map(|frame| frame.method())
        .filter(|method| !is_plumbing(method))
        .map(Method::holder)
}

/// Whether `method` is part of a reflective call or of a method handle.
pub(crate) fn is_plumbing(method: &Method) -> bool {
    let class = method.holder();
    (method.name == "invoke" && class.name == "java/lang/reflect/Method")
        || class.is_subtype_of(METHOD_ACCESSOR.get())
        || method.has_mark(Mark::LambdaForm)
}

/// Records the thread's stack in `throwable`, less the frames that are making it.
pub(crate) fn fill_in(thread: &JavaThread, throwable: Ref) -> Result {
    let class = throwable.class();
    let is_own = |frame: &Activation, name: &str| {
        frame.method().name == name && class.is_subtype_of(frame.method().holder())
    };
    let frames = thread
        .stack
        .activations()
        .skip_while(|frame| is_own(frame, "fillInStackTrace"));
    let mut frames = frames
        .skip_while(|frame| is_own(frame, "<init>"))
        .peekable();
    let is_hidden = |frame: &Activation| frame.method().has_mark(Mark::Hidden);
    let thrower_is_hidden = frames.peek().is_some_and(is_hidden);
    let mut mortals = Vec::new();
    let positions = frames
        .filter(|frame| !is_hidden(frame))
        .take(MAX_DEPTH)
        .inspect(|frame| {
            let class = frame.method().holder();
            if !class.owner.is_permanent() && mortals.last() != Some(&class) {
                mortals.push(class);
            }
        })
        .map(|frame| Position::of(&frame).pack());
    let packed: SmallVec<[_; 64]> = positions.chain([thrower_is_hidden.into()]).collect();
    let mut backtrace = thread.new_primitive_array(&packed)?;
    if !mortals.is_empty() {
        let mirrors = mortals.into_iter().map(Class::mirror);
        let parts: Vec<_> = [backtrace].into_iter().chain(mirrors).collect();
        backtrace = thread.new_array_of(OBJECT.get(), parts, Ok)?;
    }
    BACKTRACE.set(thread, throwable, Some(backtrace));
    DEPTH.set(throwable, packed.len() as i32 - 1);
    Ok(())
}

/// Gives `to`, which is new, the trace of `from` in a form that keeps no class alive. If that cannot be
/// made, it has none.
pub(crate) fn copy(thread: &JavaThread, from: Ref, to: Ref) {
    let backtrace = BACKTRACE.get_raw(from);
    let mortal = backtrace.filter(|&it| packed_in(it) != it);
    BACKTRACE.set(thread, to, backtrace.filter(|_| mortal.is_none()));
    ELEMENTS.set(thread, to, ELEMENTS.get_raw(from));
    DEPTH.set(to, DEPTH.get(from));
    let has_elements = ELEMENTS.get_raw(to).is_some_and(|it| it.length() > 0);
    if let Some(backtrace) = mortal.filter(|_| !has_elements) {
        _ = thread.sheltered(|| {
            elements(thread, &recorded(backtrace)).map(|made| ELEMENTS.set(thread, to, Some(made)))
        });
    }
}

/// The `long[]` in a backtrace.
fn packed_in(backtrace: Obj) -> Obj {
    match backtrace.class().element_kind {
        Some(Kind::Long) => backtrace,
        _ => Obj::from_bits(backtrace.get(0)).expect("it comes first"),
    }
}

/// The frames in a throwable's `backtrace`, which keeps them alive.
pub(crate) fn recorded(backtrace: impl Object) -> Vec<Position> {
    let packed = packed_in(backtrace.obj());
    let frames = packed.values(0..packed.length() - 1);
    frames.map(Position::unpack).collect()
}

/// Where `throwable` was made, unless that frame is hidden.
pub(crate) fn origin(throwable: Ref) -> Option<(&'static Method, u16)> {
    let packed = packed_in(BACKTRACE.get_raw(throwable)?);
    let last = packed.length() - 1;
    let is_shown = last > 0 && packed.get::<i64>(last) == 0;
    let first = is_shown.then(|| Position::unpack(packed.get(0)))?;
    Some((first.code.method, first.bci))
}

/// The frames of `throwable`, each on a new line, for when Java code cannot print them.
pub(crate) fn describe(throwable: Ref) -> String {
    let positions = BACKTRACE
        .get_raw(throwable)
        .map(recorded)
        .unwrap_or_default();
    positions
        .iter()
        .map(|position| format!("\n\tat {position}"))
        .collect()
}
