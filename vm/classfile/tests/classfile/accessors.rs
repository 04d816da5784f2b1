//! What a parsed class tells its user.

use crate::{UNTRUSTED, sample};
use pirn_classfile::build::{Body, ClassBuilder, words};
use pirn_classfile::{ClassFile, Constant, Flags, Trust};

#[test]
fn the_class() {
    let bytes = sample::bytes(69);
    for trust in [Trust::Jdk, UNTRUSTED] {
        let class = ClassFile::parse(&bytes, trust).unwrap();
        let pool = &class.pool;
        assert_eq!(class.name, "T");
        assert_eq!(class.superclass.unwrap(), "java/io/FilterInputStream");
        assert_eq!(class.interfaces, ["java/lang/Runnable"]);
        assert_eq!(class.source_file().unwrap(), "x");
        let [nested] = class.inner_classes()[..] else {
            panic!()
        };
        assert_eq!(pool.class_name(nested.inner), "T$Nested");
        assert_eq!(
            (nested.outer, nested.flags),
            (class.this_class, Flags::PRIVATE | Flags::STATIC)
        );
        assert_eq!(nested.simple_name.unwrap(), "x");
        assert_eq!(
            pool.name_and_type(class.enclosing_method().unwrap().1).0,
            "run"
        );
        assert_eq!(
            (class.nest_host(), class.nest_members()),
            (None, vec![nested.inner])
        );
        assert_eq!(class.permitted_subclasses(), Some(vec![nested.inner]));
        let [component] = class.record_components().unwrap()[..] else {
            panic!()
        };
        assert_eq!(component.attributes.signature(pool).unwrap(), "TX;");
        let Constant::MethodHandle { kind: 6, reference } = pool.get(class.bootstrap_method(0).0)
        else {
            panic!()
        };
        assert_eq!(pool.member(reference).name, "bootstrap");
    }
}

#[test]
fn its_members() {
    let bytes = sample::bytes(69);
    let class = ClassFile::parse(&bytes, UNTRUSTED).unwrap();
    let (pool, method) = (&class.pool, class.methods.last().unwrap());
    assert_eq!(
        pool.get(class.fields[1].constant_value(pool).unwrap()),
        Constant::Integer(-5)
    );
    assert_eq!(
        pool.class_name(method.exceptions(pool)[0]),
        "java/lang/Exception"
    );
    let [(name, 0x10)] = method.parameters(pool).unwrap()[..] else {
        panic!()
    };
    assert_eq!(pool.utf8(name), "x");
    assert_eq!(
        method.attributes.annotation_types(pool).collect::<Vec<_>>(),
        ["LFirst;", "LSecond;"]
    );

    let code = method.code(pool).unwrap();
    assert!(code.line_numbers(pool).eq([(3, 30), (1, 10), (1, 11)]));
    assert_eq!(
        [0, 1, 2, 3].map(|bci| code.line_at(pool, bci)),
        [None, Some(10), Some(11), Some(30)]
    );
    let [local] = code.local_variables(pool)[..] else {
        panic!()
    };
    assert_eq!(
        (local.name, local.descriptor, local.length),
        ("x".into(), "I".into(), 4)
    );
}

#[test]
fn constants_are_read_as_written() {
    let mut builder = ClassBuilder::new("T", "java/lang/Object");
    let constants = [
        Constant::Float(1.5),
        Constant::Long(-1 << 40),
        Constant::Double(-2.5),
    ];
    let indices = constants.map(|constant| builder.constant(constant));
    let bytes = builder.finish();
    let pool = ClassFile::parse(&bytes, UNTRUSTED).unwrap().pool;
    assert_eq!(indices.map(|index| pool.get(index)), constants);
    assert_eq!(pool.len(), usize::from(indices[2]) + 2);
    for index in [0, indices[1] + 1, indices[2] + 1, indices[2] + 2, u16::MAX] {
        assert_eq!(pool.get(index), Constant::Unusable);
    }
}

#[test]
fn an_attribute_newer_than_its_file_is_not_seen() {
    let bytes = sample::bytes(54);
    let class = ClassFile::parse(&bytes, UNTRUSTED).unwrap();
    assert!(class.nest_members().is_empty() && class.record_components().is_none());
    assert_eq!(class.permitted_subclasses(), None);
}

#[test]
fn flags_are_normalised() {
    let mut builder = ClassBuilder::new("T", "java/lang/Object");
    (builder.major, builder.flags) = (49, Flags::INTERFACE | Flags::NATIVE | Flags::MODULE);
    let code = builder.code(Body::new(0, 0, &[177]));
    builder.method(Flags::NATIVE | Flags::PRIVATE, "<clinit>", "()V", &[code]);
    let bytes = builder.finish();
    let class = ClassFile::parse(&bytes, UNTRUSTED).unwrap();
    assert_eq!(class.flags, Flags::INTERFACE | Flags::ABSTRACT);
    assert_eq!(class.methods[0].flags, Flags::STATIC);
}

#[test]
fn deeply_nested_annotations_take_no_stack() {
    let mut builder = ClassBuilder::new("T", "java/lang/Object");
    let name = builder.utf8("LA;");
    let nested = b"[\0\x01".repeat(100_000);
    let body = [
        &words(&[2, name, 1, name])[..],
        &nested,
        b"[\0\0",
        b"cut off",
    ]
    .concat();
    builder.class_attribute("RuntimeVisibleAnnotations", &body);
    let bytes = builder.finish();
    let class = ClassFile::parse(&bytes, UNTRUSTED).unwrap();
    assert_eq!(
        class
            .attributes
            .annotation_types(&class.pool)
            .collect::<Vec<_>>(),
        ["LA;"]
    );
}
