//! The machine code that a host generates.

use jni_sys::jmethodID;

/// A host's compiler. It posts each change with
/// [`post_compiled_method_load`](crate::Jvmti::post_compiled_method_load) and its kin.
pub trait Compiler {
    /// The code that has been loaded and not unloaded. A method may have several pieces.
    fn compiled_methods(&self) -> Vec<CompiledMethod>;

    /// The generated code that belongs to no method.
    fn stubs(&self) -> Vec<Stub>;
}

/// One piece of a method's machine code.
#[derive(Clone, Copy, Debug)]
pub struct CompiledMethod {
    /// The method that was compiled, into which others may have been inlined.
    pub method: jmethodID,
    /// The instructions, where they run. Agents may read them.
    pub code: &'static [u8],
}

/// Machine code that belongs to no method.
#[derive(Clone, Copy, Debug)]
pub struct Stub {
    /// What a profiler shows for it. Names need not differ.
    pub name: &'static str,
    /// The instructions, where they run. Agents may read them.
    pub code: &'static [u8],
}
