//! Verification (JVMS 4.9 and 4.10).
//!
//! `constraints` checks each instruction on its own. Then one of two drivers walks the code with a
//! `Frame` of types: `checking` compares it with the file's stack maps, and `inference` merges frames
//! until nothing changes. Both get the effect of an instruction from `step` and `members`.

/// Returns a `VerifyError` unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            reject!($($message)+);
        }
    };
}

/// Returns a `VerifyError`.
macro_rules! reject {
    ($($message:tt)+) => {
        return Err($crate::VerifyError::Rejected(format!($($message)+)))
    };
}

mod checking;
mod constraints;
mod frame;
mod hierarchy;
mod inference;
mod members;
mod method;
mod stack_map;
mod step;
mod types;

use crate::ClassFile;
use crate::budget::Exhausted;
pub use hierarchy::Hierarchy;
use method::Method;
use types::Types;

/// Why a class did not pass.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum VerifyError<E> {
    /// A `java.lang.VerifyError`. The message names the cause, the method and the bci.
    #[error("{0}")]
    Rejected(String),
    /// A `ClassFormatError`, for a table that does not fit the instructions.
    #[error("{0}")]
    Format(String),
    /// The [`Hierarchy`] failed.
    #[error("{0}")]
    Host(E),
}

impl<E> From<Exhausted> for VerifyError<E> {
    #[cold]
    fn from(_: Exhausted) -> Self {
        VerifyError::Rejected("Too complex to verify".to_owned())
    }
}

type Verified<H, T = ()> = Result<T, VerifyError<<H as Hierarchy>::Error>>;

// How many slots and bytes of names may be visited: this many, and more for each byte of code.
const BASE_BUDGET: usize = 1 << 28;
const BUDGET_PER_BYTE: usize = 256;

/// Proves that no method of `class` can misuse a value, a local or the operand stack.
///
/// `class` must be well formed, as [`Trust::Untrusted`](crate::Trust::Untrusted) ensures. Files of
/// version 50 and later are checked against their stack maps. Types are inferred in older ones, and
/// in one of version 50 that fails. Time is bounded in proportion to the code, and a method's frames
/// by about 256 MiB; a class that needs more is rejected as too complex.
///
/// As in the specification, these are left to the VM:
/// - A value of an interface type may be any object. So `invokeinterface`, and `invokespecial` within
///   an interface, must test their receiver.
/// - `aastore` must test its value, and a `boolean`, `byte`, `char` or `short` may be any `int`.
/// - Monitors need not be balanced.
/// - Final classes, methods and fields, access other than to protected members, and loader
///   constraints.
pub fn verify<H: Hierarchy>(
    class: &ClassFile,
    hierarchy: &mut H,
) -> Result<(), VerifyError<H::Error>> {
    run(class, false, hierarchy)
}

/// Like [`verify()`], for a hidden class.
///
/// Only the pool entry [`ClassFile::this_class`] means such a class. In a descriptor or any other
/// entry, its name means whatever the loader finds by that name, and `hierarchy` may be asked about it.
pub fn verify_hidden<H: Hierarchy>(
    class: &ClassFile,
    hierarchy: &mut H,
) -> Result<(), VerifyError<H::Error>> {
    run(class, true, hierarchy)
}

fn run<H: Hierarchy>(class: &ClassFile, is_hidden: bool, hierarchy: &mut H) -> Verified<H> {
    if class.major >= 50 {
        match each_method(Types::new(class, is_hidden, hierarchy), |method| {
            method.check_types()
        }) {
            Err(VerifyError::Rejected(_) | VerifyError::Format(_)) if class.major == 50 => {}
            outcome => return outcome,
        }
    }
    each_method(Types::new(class, is_hidden, hierarchy), |method| {
        method.infer_types()
    })
}

fn each_method<H: Hierarchy>(
    mut types: Types<H>,
    driver: fn(&mut Method<H>) -> Verified<H>,
) -> Verified<H> {
    let class = types.file;
    for member in &class.methods {
        let Some(code) = member.code(&class.pool) else {
            continue;
        };
        types.budget.0 += BUDGET_PER_BYTE * code.bytes.len();
        let mut method = Method::new(&mut types, member, code);
        let outcome = method.prepare().and_then(|()| driver(&mut method));
        outcome.map_err(|error| {
            let place = format!(
                "in method {}.{}{} at bci {}",
                class.name, member.name, member.descriptor, method.bci
            );
            match error {
                VerifyError::Rejected(cause) => VerifyError::Rejected(format!("{cause} {place}")),
                VerifyError::Format(cause) => VerifyError::Format(format!("{cause} {place}")),
                VerifyError::Host(error) => VerifyError::Host(error),
            }
        })?;
    }
    Ok(())
}
