//! Reads, checks and verifies Java class files, up to those of Java 25.
//!
//! | Step | Call | Specified in |
//! |---|---|---|
//! | parse, and check the format | [`ClassFile::parse`] | JVMS 4.1 to 4.8 |
//! | verify the code | [`verify()`] | JVMS 4.9 and 4.10 |
//! | decode an instruction | [`Instruction::decode`] | JVMS 6.5 |
//! | write a class | [`build::ClassBuilder`] | |
//!
//! ```
//! use pirn_classfile::build::{Body, ClassBuilder};
//! use pirn_classfile::{ClassFile, Flags, Instruction, Trust};
//!
//! let mut builder = ClassBuilder::new("demo/Answer", "java/lang/Object");
//! let code = builder.code(Body::new(1, 0, &[0x10, 42, 0xac])); // bipush 42; ireturn
//! builder.method(Flags::STATIC, "get", "()I", &[code]);
//! let bytes = builder.finish();
//!
//! let class = ClassFile::parse(&bytes, Trust::Untrusted { enable_preview: false })?;
//! assert_eq!(class.name.dotted(), "demo.Answer");
//! let code = class.methods[0].code(&class.pool).unwrap();
//! assert_eq!(Instruction::decode(code.bytes, 0), Some((Instruction::Int(42), 2)));
//! # Ok::<(), pirn_classfile::Error>(())
//! ```
//!
//! # Why it has a parser of its own
//!
//! A VM reads hundreds of classes at start-up and runs a fraction of their methods. So a
//! [`ClassFile`] borrows from its input, keeps one offset for each constant, and leaves attributes
//! raw until they are asked for. `cafebabe` allocates each constant and keeps its pool private, and
//! `ristretto_classfile` decodes every instruction into a vector. `noak` is lazy, but finds a fault
//! only when that part is read, and has no verifier. A JVM must find every fault when it defines the
//! class, and those checks are most of this crate.

#![forbid(unsafe_code)]

mod attributes;
mod budget;
pub mod build;
mod check;
mod class;
mod code;
mod descriptor;
mod flags;
mod instruction;
mod member;
mod name;
mod parse;
mod pool;
mod reader;
mod verify;

pub use attributes::Attributes;
pub use class::{ClassFile, InnerClass};
pub use code::{Code, Handler, LocalVariable};
pub use descriptor::{
    Kind, external_name, is_class_name, is_field_descriptor, is_method_descriptor, parameter_slots,
    parameters, return_type,
};
pub use flags::Flags;
pub use instruction::{Condition, Instruction, Invocation, Operator, Switch};
pub use member::Member;
pub use name::{Name, encode_modified_utf8};
pub use parse::{Error, NEWEST_MAJOR, Trust};
pub use pool::{Constant, MemberRef, Pool};
pub use verify::{Hierarchy, VerifyError, verify, verify_hidden};
