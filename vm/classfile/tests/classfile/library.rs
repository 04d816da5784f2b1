//! A few classes of the JDK, as the verifier asks about them, and the table runner.

use crate::{UNTRUSTED, assembler, assert_verdict};
use pirn_classfile::{ClassFile, Hierarchy, Name, VerifyError, verify};

/// Both verifiers: type checking, and inference, which ignores the frames.
pub(crate) const BOTH: &[u16] = &[69, 49];
pub(crate) const CHECKED: &[u16] = &[69];
pub(crate) const INFERRED: &[u16] = &[49];

/// Records each class that it is asked to load. An unknown one is its error.
#[derive(Default)]
pub(crate) struct Library {
    pub(crate) loaded: Vec<String>,
}

impl Library {
    /// The superclass, and whether the class is an interface.
    fn load(&mut self, class: Name) -> Result<(Option<&'static str>, bool), String> {
        assert!(!class.is_array(), "asked about the array class {class}");
        self.loaded.push(class.to_string());
        let object = Some("java/lang/Object");
        Ok(match class.text().trim_start_matches("java/lang/") {
            "Object" => (None, false),
            "String" | "Number" | "Throwable" | "Class" | "java/io/InputStream" => (object, false),
            "Runnable" | "Comparable" | "Cloneable" | "java/io/Closeable" => (object, true),
            "Integer" | "Long" => (Some("java/lang/Number"), false),
            "Exception" => (Some("java/lang/Throwable"), false),
            "java/io/FilterInputStream" => (Some("java/io/InputStream"), false),
            "T" | "java/io/DataInputStream" => (Some("java/io/FilterInputStream"), false),
            _ => return Err(class.to_string()),
        })
    }
}

impl Hierarchy for Library {
    type Error = String;

    fn is_interface(&mut self, class: Name) -> Result<bool, String> {
        Ok(self.load(class)?.1)
    }

    fn superclass(&mut self, class: Name) -> Result<Option<Vec<u8>>, String> {
        Ok(self.load(class)?.0.map(Into::into))
    }

    fn is_protected_elsewhere(&mut self, class: Name, name: Name, _: Name) -> Result<bool, String> {
        let of_filter = class == "java/io/FilterInputStream" && (name == "in" || name == "<init>");
        Ok(of_filter || name == "clone" || name == "finalize")
    }
}

pub(crate) fn verdict(bytes: &[u8]) -> Result<(), VerifyError<String>> {
    verify(
        &ClassFile::parse(bytes, UNTRUSTED).unwrap(),
        &mut Library::default(),
    )
}

/// Runs each line of `cases`, which reads `verdict | method | code`, at each of `versions`.
#[track_caller]
pub(crate) fn check(versions: &[u16], cases: &str) {
    for case in cases.trim().lines() {
        let parts: Vec<_> = case.split('|').map(str::trim).collect();
        let [expected, method, code] = parts[..] else {
            panic!("not a case: {case}");
        };
        for &major in versions {
            let bytes = assembler::class(major, method, code).finish();
            assert_verdict(
                verdict(&bytes),
                expected,
                &format!("version {major}: {}", case.trim()),
            );
        }
    }
}
