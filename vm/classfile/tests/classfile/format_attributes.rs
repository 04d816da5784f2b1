//! Format checking of attributes.

use crate::format::{OBJECT, TEXT, THIS, check, flags};
use pirn_classfile::build::{Body, ClassBuilder, words};
use pirn_classfile::{Constant, Flags, Handler};

#[test]
fn constant_values() {
    for (expected, modifiers, descriptor, constant) in [
        ("ok", "STATIC", "Z", Constant::Integer(1)),
        ("ok", "STATIC", "Ljava/lang/String;", Constant::String(TEXT)),
        ("ok", "", "J", Constant::Unusable),
        ("Inconsistent", "STATIC", "J", Constant::Integer(1)),
        (
            "Inconsistent",
            "STATIC",
            "Ljava/lang/Object;",
            Constant::String(TEXT),
        ),
    ] {
        check(69, expected, |class| {
            let index = class.constant(constant);
            let attribute = class.attribute("ConstantValue", &words(&[index]));
            class.field(flags(modifiers), "f", descriptor, &[attribute]);
        });
    }
}

#[test]
fn code() {
    let with = |expected, modifiers, copies, body: Body| {
        check(69, expected, |class| {
            let code = class.code(body);
            class.method(flags(modifiers), "m", "()V", &vec![code; copies]);
        });
    };
    let body = Body::new(1, 1, &[0, 177]);
    with("ok", "", 1, body);
    with("Absent Code", "", 0, body);
    with("Multiple Code", "", 2, body);
    with("native or abstract", "NATIVE", 1, body);
    with(
        "fit into locals",
        "",
        1,
        Body {
            max_locals: 0,
            ..body
        },
    );
    with("code length 0", "", 1, Body { bytes: &[], ..body });
    with(
        "code length 65536",
        "",
        1,
        Body {
            bytes: &[0; 65536],
            ..body
        },
    );
    for (expected, start, end, target, catch_type) in [
        ("ok", 0, 2, 1, THIS),
        ("table range", 1, 1, 0, 0),
        ("table range", 0, 3, 0, 0),
        ("table handler", 0, 1, 2, 0),
        ("expected a class", 0, 1, 0, TEXT),
    ] {
        let handlers = &[Handler {
            start,
            end,
            target,
            catch_type,
        }];
        with(expected, "", 1, Body { handlers, ..body });
    }

    let long = 5;
    for (expected, name, table) in [
        ("Invalid pc", "LineNumberTable", &[1, 2, 7][..]),
        ("Wrong LineNumberTable", "LineNumberTable", &[2, 0, 7]),
        ("ok", "LocalVariableTable", &[1, 0, 2, TEXT, long, 0]),
        (
            "Invalid range",
            "LocalVariableTable",
            &[1, 1, 2, TEXT, long, 0],
        ),
        (
            "Invalid index",
            "LocalVariableTable",
            &[1, 0, 2, TEXT, long, 1],
        ),
        (
            "field descriptor",
            "LocalVariableTable",
            &[1, 0, 2, TEXT, TEXT, 0],
        ),
        (
            "expected text",
            "LocalVariableTypeTable",
            &[1, 0, 2, THIS, TEXT, 0],
        ),
    ] {
        check(69, expected, |class| {
            assert_eq!(class.utf8("J"), long);
            let attributes = &[class.attribute(name, &words(table))];
            let code = class.code(Body {
                attributes,
                max_locals: 2,
                ..body
            });
            class.method(Flags::STATIC, "m", "()V", &[code]);
        });
    }
}

#[test]
fn attributes() {
    for (expected, name, body) in [
        ("ok", "Unknown", &[9][..]),
        ("ok", "Code", &[9]),
        ("Wrong Deprecated", "Deprecated", &[0]),
        ("Wrong SourceFile", "SourceFile", &[TEXT, 0]),
        ("expected text", "Signature", &[THIS]),
        ("expected a class", "NestHost", &[TEXT]),
        ("expected a class", "NestMembers", &[1, 0]),
        (
            "Wrong PermittedSubclasses",
            "PermittedSubclasses",
            &[2, THIS],
        ),
        (
            "expected a name and type",
            "EnclosingMethod",
            &[OBJECT, TEXT],
        ),
        ("ok", "InnerClasses", &[1, THIS, 0, 0, 0]),
        ("expected a class", "InnerClasses", &[1, THIS, TEXT, 0, 0]),
        ("expected text", "InnerClasses", &[1, THIS, 0, THIS, 0]),
        (
            "both outer and inner",
            "InnerClasses",
            &[1, THIS, THIS, 0, 0],
        ),
        ("class modifiers", "InnerClasses", &[1, THIS, 0, 0, 0x410]),
        (
            "Duplicate entry",
            "InnerClasses",
            &[2, THIS, 0, 0, 0, THIS, 0, 0, 0],
        ),
        ("field descriptor", "Record", &[1, TEXT, TEXT, 0]),
        ("Wrong Record", "Record", &[0, 0]),
        ("Wrong BootstrapMethods", "BootstrapMethods", &[1]),
        (
            "expected a method handle",
            "BootstrapMethods",
            &[1, THIS, 0],
        ),
    ] {
        check(69, expected, |class| {
            class.class_attribute(name, &words(body))
        });
    }
    let host = |class: &mut ClassBuilder| class.class_attribute("NestHost", &words(&[OBJECT]));
    check(69, "Multiple NestHost", |class| (host(class), host(class)));
    check(54, "ok", |class| (host(class), host(class)));
    check(69, "Conflicting", |class| {
        (host(class), class.class_attribute("NestMembers", &[0, 0]))
    });
    check(69, "in a final class", |class| {
        class.flags = Flags::FINAL;
        class.class_attribute("PermittedSubclasses", &words(&[1, OBJECT]));
    });
    check(69, "a bootstrap argument", |class| {
        let reference = class.method_ref("T", "m", "()V");
        let handle = class.constant(Constant::MethodHandle { kind: 6, reference });
        class.class_attribute("BootstrapMethods", &words(&[1, handle, 1, reference]));
    });
    for (expected, name) in [
        ("expected a class", "Exceptions"),
        ("Wrong MethodParameters", "MethodParameters"),
    ] {
        check(69, expected, |class| {
            let attribute = class.attribute(name, &words(&[1, TEXT]));
            class.method(Flags::NATIVE, "m", "()V", &[attribute]);
        });
    }
}

#[test]
fn long_names_cannot_make_checking_quadratic() {
    check(69, "Too many uses of long names", |class| {
        let (name, descriptor) = (class.utf8(&"x".repeat(65_000)), class.utf8("I"));
        let components = words(&[name, descriptor, 0]).repeat(60_000);
        class.class_attribute("Record", &[words(&[60_000]), components].concat());
    });
}
