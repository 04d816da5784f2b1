//! Damaged classes end in errors, and one that passes can be read to the end.

use crate::library::Library;
use crate::{UNTRUSTED, sample};
use pirn_classfile::*;

/// Calls each accessor, and follows each index as a VM would.
fn read_everything(class: &ClassFile) {
    let pool = &class.pool;
    for index in 0..pool.len() as u16 {
        match pool.get(index) {
            Constant::Class(name) | Constant::String(name) | Constant::MethodType(name) => {
                pool.utf8(name).dotted();
            }
            Constant::Field { class, .. }
            | Constant::Method { class, .. }
            | Constant::InterfaceMethod { class, .. } => {
                pool.class_name(class);
                pool.member(index);
            }
            Constant::Dynamic {
                bootstrap,
                name_and_type,
            }
            | Constant::InvokeDynamic {
                bootstrap,
                name_and_type,
            } => {
                pool.name_and_type(name_and_type);
                let Constant::MethodHandle { reference, .. } =
                    pool.get(class.bootstrap_method(bootstrap).0)
                else {
                    panic!("a bootstrap method is no handle");
                };
                pool.member(reference);
            }
            _ => {}
        }
    }

    let mut classes = class.nest_members();
    classes.extend(class.nest_host());
    classes.extend(class.permitted_subclasses().unwrap_or_default());
    classes.extend(class.enclosing_method().map(|(class, _)| class));
    classes.extend(class.inner_classes().iter().map(|entry| entry.inner));
    let components = class.record_components().unwrap_or_default();
    for member in class.fields.iter().chain(&class.methods).chain(&components) {
        member.attributes.signature(pool);
        member.attributes.annotation_types(pool).for_each(drop);
        member.parameters(pool);
        classes.extend(member.exceptions(pool));
        assert!(
            member
                .constant_value(pool)
                .is_none_or(|index| pool.get(index) != Constant::Unusable)
        );
        if let Some(code) = member.code(pool) {
            code.line_at(pool, 1);
            code.local_variables(pool);
            classes.extend(
                code.handlers()
                    .map(|handler| handler.catch_type)
                    .filter(|&index| index != 0),
            );
        }
    }
    for index in classes {
        assert!(is_class_name(pool.class_name(index)));
    }
}

fn mutate(bytes: &mut Vec<u8>, start: usize, random: &mut fastrand::Rng) {
    let (at, other) = (
        random.usize(start..bytes.len()),
        random.usize(start..bytes.len()),
    );
    match random.u8(..16) {
        0 => _ = bytes.remove(at),
        1 => bytes.insert(at, random.u8(..)),
        2..=4 => bytes[at] ^= 1 << random.u8(..8),
        5..=7 => bytes[at] = bytes[at].wrapping_add_signed(random.i8(-2..=2)),
        8..=11 => bytes[at] = bytes[other],
        _ => bytes[at] = random.u8(..),
    }
}

#[test]
fn no_mutant_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(0x5eed);
    for major in [69, 50, 49] {
        let original = sample::bytes(major);
        let class = ClassFile::parse(&original, UNTRUSTED).unwrap();
        assert_eq!(verify(&class, &mut Library::default()), Ok(()));
        let after_pool = 10 + class.pool.bytes().len();

        let (mut malformed, mut rejected, mut accepted) = (0, 0, 0);
        for _ in 0..3000 {
            let mut bytes = original.clone();
            let start = if random.bool() { 0 } else { after_pool };
            for _ in 0..random.u8(1..=3) {
                mutate(&mut bytes, start, &mut random);
            }
            let Ok(class) = ClassFile::parse(&bytes, UNTRUSTED) else {
                malformed += 1;
                continue;
            };
            assert!(ClassFile::parse(&bytes, Trust::Jdk).is_ok());
            read_everything(&class);
            match verify(&class, &mut Library::default()) {
                Ok(()) => accepted += 1,
                Err(_) => rejected += 1,
            }
        }
        assert!(
            malformed.min(rejected).min(accepted) > 100,
            "{malformed}, {rejected}, {accepted}"
        );
    }
}
