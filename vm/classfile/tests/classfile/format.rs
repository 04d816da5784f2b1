//! Format checking. Each case changes a valid class in one way.

use crate::{UNTRUSTED, assert_verdict, sample};
use pirn_classfile::build::{Body, ClassBuilder};
use pirn_classfile::{ClassFile, Constant, Error, Flags, Name, Trust};

// The pool starts with these.
pub(crate) const TEXT: u16 = 1;
pub(crate) const THIS: u16 = 2;
pub(crate) const OBJECT: u16 = 4;

fn plain() -> ClassBuilder {
    ClassBuilder::new("T", "java/lang/Object")
}

#[track_caller]
pub(crate) fn check<T>(major: u16, expected: &str, change: impl FnOnce(&mut ClassBuilder) -> T) {
    let mut class = plain();
    class.major = major;
    change(&mut class);
    assert_verdict(
        ClassFile::parse(&class.finish(), UNTRUSTED).map(drop),
        expected,
        "format",
    );
}

pub(crate) fn flags(names: &str) -> Flags {
    names
        .split_whitespace()
        .map(|name| Flags::from_name(name).unwrap())
        .collect()
}

/// Adds a method, with a body if its flags call for one.
fn method(class: &mut ClassBuilder, modifiers: &str, name: &str, descriptor: &str) {
    let has_code = !flags(modifiers).intersects(Flags::NATIVE | Flags::ABSTRACT);
    let code = has_code.then(|| class.code(Body::new(0, 256, &[177])));
    class.method(flags(modifiers), name, descriptor, code.as_slice());
}

#[test]
fn the_messages_that_users_see_are_javas() {
    let message = |bytes: &[u8]| {
        let error = ClassFile::parse_named(bytes, UNTRUSTED, Some("p/Asked".into())).err();
        error.unwrap().to_string()
    };
    let bytes = sample::bytes(69);
    assert!((0..bytes.len()).all(|end| message(&bytes[..end]) == "Truncated class file"));
    assert_eq!(
        message(&[&bytes[..], &[0]].concat()),
        "Extra bytes at the end of class file p/Asked"
    );
    assert_eq!(
        message(b"not a class"),
        "Incompatible magic value 1852797984 in class file p/Asked"
    );
    assert_eq!(
        ClassFile::parse(&sample::bytes(70), Trust::Jdk)
            .err()
            .unwrap(),
        Error::UnsupportedVersion(
            "T has been compiled by a more recent version of the Java Runtime (class file version \
             70.0), this version of the Java Runtime only recognizes class file versions up to 69.0"
                .to_owned()
        )
    );
}

#[test]
fn versions() {
    check(44, "invalid major version", |_| ());
    check(45, "ok", |class| class.minor = 3);
    check(56, "invalid non-zero minor", |class| class.minor = 3);
    check(68, "preview features that are unsupported", |class| {
        class.minor = 0xffff
    });
    check(69, "Preview features are not enabled for T", |class| {
        class.minor = 0xffff
    });
    let mut class = plain();
    class.minor = 0xffff;
    assert!(
        ClassFile::parse(
            &class.finish(),
            Trust::Untrusted {
                enable_preview: true
            }
        )
        .is_ok()
    );
}

#[test]
fn the_header() {
    check(69, "NotAClass", |class| class.flags = Flags::MODULE);
    check(69, "expected a class", |class| class.this_class = TEXT);
    check(69, "Bad class name", |class| {
        class.this_class = class.class("[I")
    });
    check(69, "Invalid superclass", |class| class.superclass = 0);
    check(69, "Bad superclass", |class| {
        class.superclass = class.class("[I")
    });
    check(69, "Illegal interface name", |class| class.interface("[I"));
    check(69, "Duplicate interface", |class| {
        ["I", "I"].map(|name| class.interface(name))
    });
    check(69, "must have java.lang.Object", |class| {
        (class.flags, class.superclass) = (flags("INTERFACE ABSTRACT"), class.class("S"));
    });
    for (major, expected, names) in [
        (69, "class modifiers", "ABSTRACT FINAL"),
        (69, "class modifiers", "ANNOTATION"),
        (50, "class modifiers", "INTERFACE"),
        (49, "class modifiers", "INTERFACE SUPER"),
        (48, "ok", "INTERFACE SUPER"),
    ] {
        check(major, expected, |class| class.flags = flags(names));
    }
}

#[test]
fn constants() {
    for (major, expected, text) in [
        (69, "ok", &b"\xc0\x80\xed\xa0\x80"[..]),
        (69, "Illegal UTF8", b"a\0"),
        (69, "Illegal UTF8", b"\xf0\x9f\x98\x80"),
        (69, "Illegal UTF8", b"\xe2\x82"),
        (48, "Illegal UTF8", b"\xc1\x81"),
        (47, "ok", b"\xc1\x81"),
    ] {
        check(major, expected, |class| {
            class.constant(Constant::Utf8(Name(text)))
        });
    }
    for (major, expected, constant) in [
        (69, "expected text", Constant::Class(THIS)),
        (69, "expected text", Constant::String(0)),
        (
            69,
            "expected text",
            Constant::NameAndType {
                name: TEXT,
                descriptor: 99,
            },
        ),
        (
            69,
            "expected a class",
            Constant::Field {
                class: TEXT,
                name_and_type: TEXT,
            },
        ),
        (
            69,
            "expected a name and type",
            Constant::Method {
                class: THIS,
                name_and_type: TEXT,
            },
        ),
        (69, "method descriptor", Constant::MethodType(TEXT)),
        (50, "Unknown constant tag 16", Constant::MethodType(TEXT)),
        (
            54,
            "Unknown constant tag 17",
            Constant::Dynamic {
                bootstrap: 0,
                name_and_type: 0,
            },
        ),
        (
            69,
            "Missing bootstrap",
            Constant::InvokeDynamic {
                bootstrap: 0,
                name_and_type: 0,
            },
        ),
    ] {
        check(major, expected, |class| class.constant(constant));
    }
    check(69, "Illegal class name", |class| class.class("a.b"));
    check(69, "Illegal field name", |class| {
        class.field_ref("T", "a/b", "I")
    });
    check(69, "illegal signature", |class| {
        class.field_ref("T", "f", "()V")
    });
    check(69, "illegal signature", |class| {
        class.interface_method_ref("T", "m", "I")
    });
    check(69, "illegal signature", |class| {
        class.method_ref("T", "<init>", "()I")
    });
    check(69, "Illegal method name", |class| {
        class.method_ref("T", "<m>", "()V")
    });
    check(69, "Bad method name", |class| {
        class.method_ref("T", "<clinit>", "()V")
    });
}

#[test]
fn method_handles() {
    let (field, method, of_interface) = (0, 1, 2);
    for (major, expected, kind, target, name) in [
        (69, "ok", 4, field, "f"),
        (69, "ok", 8, method, "<init>"),
        (52, "ok", 6, of_interface, "m"),
        (51, "suits its handle", 6, of_interface, "m"),
        (69, "suits its handle", 5, field, "f"),
        (69, "suits its handle", 1, method, "m"),
        (69, "suits its handle", 9, method, "m"),
        (69, "Bad method name", 8, method, "m"),
        (69, "Bad method name", 7, method, "<init>"),
        (69, "handle kind", 10, method, "m"),
    ] {
        check(major, expected, |class| {
            let reference = match target {
                0 => class.field_ref("T", name, "I"),
                1 => class.method_ref("T", name, "()V"),
                _ => class.interface_method_ref("T", name, "()V"),
            };
            class.constant(Constant::MethodHandle { kind, reference })
        });
    }
}

#[test]
fn members() {
    let illegal = "illegal modifiers";
    for (major, expected, owner, modifiers, name) in [
        (69, illegal, "", "PUBLIC PRIVATE", "field"),
        (69, illegal, "", "FINAL VOLATILE", "field"),
        (69, illegal, "INTERFACE ABSTRACT", "PUBLIC FINAL", "field"),
        (
            69,
            "ok",
            "INTERFACE ABSTRACT",
            "PUBLIC STATIC FINAL",
            "field",
        ),
        (69, illegal, "", "PUBLIC PROTECTED", "m"),
        (69, illegal, "", "ABSTRACT STATIC", "m"),
        (60, illegal, "", "ABSTRACT STRICT", "m"),
        (61, "ok", "", "ABSTRACT STRICT", "m"),
        (69, illegal, "", "STATIC", "<init>"),
        (69, illegal, "", "NATIVE", "<init>"),
        (51, "not static", "", "", "<clinit>"),
        (52, "ok", "INTERFACE ABSTRACT", "PRIVATE STATIC", "m"),
        (51, illegal, "INTERFACE ABSTRACT", "PUBLIC", "m"),
        (69, illegal, "INTERFACE ABSTRACT", "ABSTRACT", "m"),
        (69, illegal, "INTERFACE ABSTRACT", "PUBLIC FINAL", "m"),
        (69, "named <init>", "INTERFACE ABSTRACT", "PUBLIC", "<init>"),
    ] {
        check(major, expected, |class| {
            class.flags = flags(owner);
            match name {
                "field" => class.field(flags(modifiers), name, "I", &[]),
                _ => method(class, modifiers, name, "()V"),
            }
        });
    }
    check(69, "field descriptor", |class| {
        class.field(Flags::empty(), "f", "V", &[])
    });
    check(69, "ok", |class| {
        ["I", "J"].map(|kind| class.field(Flags::empty(), "f", kind, &[]))
    });
    check(69, "Duplicate field", |class| {
        ["I", "I"].map(|kind| class.field(Flags::empty(), "f", kind, &[]))
    });
    check(69, "Duplicate method", |class| {
        ["", "STATIC"].map(|flags| method(class, flags, "m", "()V"))
    });
    check(69, "illegal signature", |class| {
        method(class, "STATIC", "<clinit>", "(I)V")
    });
    let widest = format!("({})V", "I".repeat(255));
    check(69, "ok", |class| method(class, "STATIC", "m", &widest));
    check(69, "Too many arguments", |class| {
        method(class, "", "m", &widest)
    });
}
