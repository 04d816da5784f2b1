//! The compiler's machine code.

use pirn_jvmti::host::{CompiledMethod, Compiler, Stub};

use super::VmHost;
use crate::compiler::{self, Notice};

pub(super) fn describe(notice: Notice) -> CompiledMethod {
    CompiledMethod {
        method: notice.method.raw(),
        code: notice.code,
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
