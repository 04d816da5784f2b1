//! Throwing exceptions from Rust.

use std::fmt::Display;
use std::sync::OnceLock;

use crate::prelude::*;
use crate::{boot, trace};

/// Says that the thread has a pending exception.
#[derive(Debug)]
#[must_use]
pub(crate) struct Thrown;

pub(crate) type Result<T = (), E = Thrown> = std::result::Result<T, E>;

macro_rules! exceptions {
    ($($variant:ident $class:literal,)*) => {
        /// The classes that the VM throws or tells apart.
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[expect(clippy::enum_variant_names, reason = "some classes differ only in their ending")]
        pub(crate) enum Exception {
            $($variant,)*
        }

        static CLASSES: [KnownClass; [$($class),*].len()] = [$(KnownClass::new($class)),*];
    };
}

exceptions! {
    AbstractMethod "java/lang/AbstractMethodError",
    Arithmetic "java/lang/ArithmeticException",
    ArrayIndexOutOfBounds "java/lang/ArrayIndexOutOfBoundsException",
    ArrayStore "java/lang/ArrayStoreException",
    BootstrapMethod "java/lang/BootstrapMethodError",
    ClassCast "java/lang/ClassCastException",
    ClassCircularity "java/lang/ClassCircularityError",
    ClassFormat "java/lang/ClassFormatError",
    ClassNotFound "java/lang/ClassNotFoundException",
    CloneNotSupported "java/lang/CloneNotSupportedException",
    ConnectionReset "sun/net/ConnectionResetException",
    Error "java/lang/Error",
    IllegalAccess "java/lang/IllegalAccessError",
    IllegalAccessException "java/lang/IllegalAccessException",
    IllegalArgument "java/lang/IllegalArgumentException",
    IllegalMonitorState "java/lang/IllegalMonitorStateException",
    IllegalState "java/lang/IllegalStateException",
    IncompatibleClassChange "java/lang/IncompatibleClassChangeError",
    InInitializer "java/lang/ExceptionInInitializerError",
    Instantiation "java/lang/InstantiationException",
    InstantiationError "java/lang/InstantiationError",
    Internal "java/lang/InternalError",
    Interrupted "java/lang/InterruptedException",
    InvocationTarget "java/lang/reflect/InvocationTargetException",
    Io "java/io/IOException",
    Linkage "java/lang/LinkageError",
    NegativeArraySize "java/lang/NegativeArraySizeException",
    NoClassDefFound "java/lang/NoClassDefFoundError",
    NoSuchField "java/lang/NoSuchFieldError",
    NoSuchMethod "java/lang/NoSuchMethodError",
    NullPointer "java/lang/NullPointerException",
    OutOfMemory "java/lang/OutOfMemoryError",
    Runtime "java/lang/RuntimeException",
    Security "java/lang/SecurityException",
    StackOverflow "java/lang/StackOverflowError",
    StringIndexOutOfBounds "java/lang/StringIndexOutOfBoundsException",
    Throwable "java/lang/Throwable",
    UnsatisfiedLink "java/lang/UnsatisfiedLinkError",
    UnsupportedClassVersion "java/lang/UnsupportedClassVersionError",
    UnsupportedOperation "java/lang/UnsupportedOperationException",
    Verify "java/lang/VerifyError",
    VirtualMachine "java/lang/VirtualMachineError",
}

pub(crate) static MESSAGE: KnownField<Reference> =
    KnownField::new("java/lang/Throwable", "detailMessage");
pub(crate) static CAUSE: KnownField<Reference> = KnownField::new("java/lang/Throwable", "cause");

/// Thrown when there is no room even for an error.
static OUT_OF_MEMORY: OnceLock<Global> = OnceLock::new();

impl Exception {
    pub(crate) fn class(self) -> &'static Class {
        CLASSES[self as usize].get()
    }
}

/// Makes what must not be made when the heap or the stack is full.
pub(crate) fn prepare(thread: &JavaThread) -> Result {
    Exception::StackOverflow.class().initialize(thread)?;
    let error = thread.new_instance(Exception::OutOfMemory.class())?;
    MESSAGE.set(thread, error, Some(string::new(thread, "Java heap space")?));
    OUT_OF_MEMORY.get_or_init(|| Global::new(error));
    Ok(())
}

impl JavaThread {
    /// Makes `exception` the pending one.
    pub(crate) fn throw_object(&self, exception: impl Object) -> Thrown {
        self.exception.set(exception.obj().bits());
        Thrown
    }

    #[cold]
    pub(crate) fn throw(&self, exception: Exception, message: impl Display) -> Thrown {
        self.throw_known(exception, Some(&message.to_string()))
    }

    #[cold]
    pub(crate) fn throw_plain(&self, exception: Exception) -> Thrown {
        self.throw_known(exception, None)
    }

    fn throw_known(&self, exception: Exception, message: Option<&str>) -> Thrown {
        let class = CLASSES[exception as usize].get_openly(self);
        class.map_or(Thrown, |class| self.throw_new(class, message))
    }

    /// If the exception cannot be made, whatever prevented that is thrown.
    #[cold]
    pub(crate) fn throw_new(&self, class: &'static Class, message: Option<&str>) -> Thrown {
        if OUT_OF_MEMORY.get().is_none() {
            boot::fail(format_args!("{class}: {}", message.unwrap_or_default()));
        }
        self.throw_made(|| match message {
            Some(text) => self.construct(
                class,
                "(Ljava/lang/String;)V",
                &[string::new(self, text)?.into()],
            ),
            None => self.construct(class, "()V", &[]),
        })
    }

    /// Throws `exception`, caused by the pending one.
    #[cold]
    pub(crate) fn throw_caused(&self, exception: Exception, message: impl Display) -> Thrown {
        self.throw_made(|| {
            let cause = self.take_exception();
            let Thrown = self.throw(exception, message);
            let effect = self.take_exception().expect("it was just thrown");
            if effect.class() == exception.class() {
                CAUSE.set(self, effect, cause);
            }
            Ok(effect)
        })
    }

    /// Throws `exception`, made by its constructor that takes the pending one.
    #[cold]
    pub(crate) fn throw_wrapped(&self, exception: Exception) -> Thrown {
        self.throw_made(|| {
            let cause = self.take_exception();
            self.construct(
                exception.class(),
                "(Ljava/lang/Throwable;)V",
                &[cause.into()],
            )
        })
    }

    /// Throws what `make` returns or throws.
    pub(crate) fn throw_made(&self, make: impl FnOnce() -> Result<Ref>) -> Thrown {
        self.scope(|| make().map_or(Thrown, |exception| self.throw_object(exception)))
    }

    /// No constructor runs, since there is no stack for one.
    #[cold]
    pub(crate) fn throw_stack_overflow(&self) -> Thrown {
        self.throw_made(|| {
            let error = self.new_blank(Exception::StackOverflow.class())?;
            trace::fill_in(self, error)?;
            Ok(error)
        })
    }

    /// The error has a stack trace if there is room for one.
    #[cold]
    pub(crate) fn throw_out_of_memory(&self) -> Thrown {
        let Some(spare) = OUT_OF_MEMORY.get().map(Global::get) else {
            boot::fail("Too small maximum heap");
        };
        if self.is_out_of_memory.replace(true) {
            return self.throw_object(spare);
        }
        let thrown = self.throw_made(|| {
            let error = self.copy_of(spare)?;
            trace::fill_in(self, error)?;
            Ok(error)
        });
        self.is_out_of_memory.set(false);
        thrown
    }

    pub(crate) fn pending_exception(&self) -> Option<Obj> {
        Obj::from_bits(self.exception.get())
    }

    pub(crate) fn has_thrown(&self, exception: Exception) -> bool {
        let class = exception.class();
        self.pending_exception()
            .is_some_and(|pending| pending.is_instance_of(class))
    }

    /// Catches the pending exception.
    pub(crate) fn take_exception(&self) -> Option<Ref> {
        self.local_from_bits(self.exception.take())
    }

    /// `value`, or a `NullPointerException`.
    #[inline]
    pub(crate) fn non_null<T>(&self, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| self.throw_plain(Exception::NullPointer))
    }
}
