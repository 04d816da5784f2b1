//! Cranelift.

use cranelift_codegen::CodegenError;
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{AbiParam, Function, Signature, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use super::memory;
use crate::boot;
use crate::unloading::Owner;

/// How a function is called. Each of its parameters and results is 64 bits wide.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Convention {
    pub(super) registers: CallConv,
    pub(super) parameters: usize,
    pub(super) results: usize,
}

impl Convention {
    /// That of an `extern "C"` function.
    pub(super) const fn of_c(parameters: usize) -> Self {
        Self {
            registers: CallConv::SystemV,
            parameters,
            results: 1,
        }
    }

    pub(super) fn signature(self) -> Signature {
        let word = AbiParam::new(types::I64);
        Signature {
            params: vec![word; self.parameters],
            returns: vec![word; self.results],
            call_conv: self.registers,
        }
    }
}

pub(super) struct Backend {
    isa: OwnedTargetIsa,
    context: Context,
}

impl Backend {
    pub(super) fn new() -> Self {
        let mut flags = settings::builder();
        let is_checked = cfg!(debug_assertions) || super::settings().deoptimize_a_lot;
        for (name, value) in [
            ("opt_level", "speed"),
            // The builder does that, and knows Java's memory model.
            ("enable_alias_analysis", "false"),
            ("enable_pinned_reg", "true"),
            ("enable_verifier", if is_checked { "true" } else { "false" }),
            ("unwind_info", "false"),
            // Tail calls need them.
            ("preserve_frame_pointers", "true"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let isa = cranelift_native::builder().map_err(str::to_owned);
        let isa = isa.and_then(|isa| {
            isa.finish(settings::Flags::new(flags))
                .map_err(|error| error.to_string())
        });
        Self {
            isa: isa.unwrap_or_else(|error| {
                boot::abort(format_args!(
                    "there is no compiler for this processor, so use -Xint: {error}"
                ))
            }),
            context: Context::new(),
        }
    }

    /// An empty function, for the caller to fill.
    pub(super) fn begin(&mut self, convention: Convention) -> &mut Function {
        self.context.clear();
        self.context.func.signature = convention.signature();
        &mut self.context.func
    }

    /// Compiles that function. `None` if it is too large, or needs an instruction that this processor lacks.
    pub(super) fn finish(&mut self, owner: Owner) -> Option<&'static [u8]> {
        let compiled = match self
            .context
            .compile(&*self.isa, &mut ControlPlane::default())
            .map_err(|error| error.inner)
        {
            Ok(compiled) => compiled,
            Err(CodegenError::CodeTooLarge | CodegenError::ImplLimitExceeded) => return None,
            Err(error) => panic!(
                "the compiler has made bad code: {error:?}\n{}",
                self.context.func
            ),
        };
        let code = Some(compiled.code_buffer()).filter(|_| compiled.buffer.relocs().is_empty())?;
        Some(memory::place(owner, code))
    }
}
