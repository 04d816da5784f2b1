//! The compiler's machine code.

use pirn_jvmti::host::{CompiledMethod, Compiler, Stub};

use super::{VmHost, method_id};
use crate::compiler::{self, Compilation};

pub(super) fn describe(compilation: &'static Compilation) -> CompiledMethod {
    CompiledMethod {
        method: method_id(compilation.method),
        code: compilation.machine_code(),
    }
}

impl Compiler for VmHost {
    fn compiled_methods(&self) -> Vec<CompiledMethod> {
        compiler::installed().into_iter().map(describe).collect()
    }

    fn stubs(&self) -> Vec<Stub> {
        let stubs = compiler::stub_code().into_iter();
        stubs.map(|(name, code)| Stub { name, code }).collect()
    }
}
