//! Which access flags go together (JVMS 4.1, 4.5 and 4.6).

use super::Checked;
use crate::name::{CONSTRUCTOR, INITIALIZER};
use crate::{Error, Flags, Member};

pub(super) fn class(flags: Flags, major: u16) -> Checked {
    let legal = if flags.contains(Flags::INTERFACE) {
        let forbidden = Flags::FINAL | when(major >= 49, Flags::SUPER | Flags::ENUM);
        flags.contains(Flags::ABSTRACT) && !flags.intersects(forbidden)
    } else {
        !flags.contains(Flags::ABSTRACT | Flags::FINAL)
            && !flags.intersects(when(major >= 49, Flags::ANNOTATION))
    };
    require!(legal, "Illegal class modifiers 0x{flags:X}");
    Ok(())
}

pub(super) fn field(field: &Member, in_interface: bool, major: u16) -> Checked {
    let Member { flags, name, .. } = *field;
    let legal = if in_interface {
        let forbidden = Flags::VOLATILE | Flags::TRANSIENT | when(major >= 49, Flags::ENUM);
        flags.contains(Flags::PUBLIC | Flags::STATIC | Flags::FINAL) && !flags.intersects(forbidden)
    } else {
        !flags.contains(Flags::FINAL | Flags::VOLATILE)
    };
    require!(
        legal && has_one_visibility(flags),
        "Field {name} has illegal modifiers 0x{flags:X}"
    );
    Ok(())
}

pub(super) fn method(method: &Member, in_interface: bool, major: u16) -> Checked {
    let Member { flags, name, .. } = *method;
    if name == INITIALIZER {
        require!(
            flags.contains(Flags::STATIC),
            "Method <clinit> is not static"
        );
        return Ok(());
    }
    require!(
        !(in_interface && name == CONSTRUCTOR),
        "Interface cannot have a method named <init>"
    );

    let never_in_interface = Flags::FINAL | Flags::NATIVE | when(major >= 49, Flags::SYNCHRONIZED);
    let never_in_constructor = Flags::STATIC
        | Flags::FINAL
        | Flags::SYNCHRONIZED
        | Flags::NATIVE
        | Flags::ABSTRACT
        | when(major >= 49, Flags::BRIDGE);
    let never_abstract = never_in_interface
        | Flags::PRIVATE
        | Flags::STATIC
        | when((49..=60).contains(&major), Flags::STRICT);
    let forbidden = when(in_interface, never_in_interface)
        | when(name == CONSTRUCTOR, never_in_constructor)
        | when(flags.contains(Flags::ABSTRACT), never_abstract);
    let has_required = match major {
        _ if !in_interface => true,
        ..=51 => flags.contains(Flags::PUBLIC | Flags::ABSTRACT),
        _ => flags.intersects(Flags::PUBLIC | Flags::PRIVATE),
    };
    require!(
        has_required && !flags.intersects(forbidden) && has_one_visibility(flags),
        "Method {name} has illegal modifiers 0x{flags:X}"
    );
    Ok(())
}

/// No bit at all is package access.
fn has_one_visibility(flags: Flags) -> bool {
    let visibility = flags & (Flags::PUBLIC | Flags::PRIVATE | Flags::PROTECTED);
    visibility.bits().count_ones() <= 1
}

fn when(condition: bool, flags: Flags) -> Flags {
    if condition { flags } else { Flags::empty() }
}
