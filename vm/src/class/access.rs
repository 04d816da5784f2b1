//! Who may use a class or a member (JVMS 5.4.4), and who may extend a class.

use crate::prelude::*;

impl Class {
    /// "class", "abstract class" or "interface", for error messages.
    pub(crate) fn sort(&self) -> &'static str {
        match self.file().map(|_| self.flags) {
            Some(flags) if flags.contains(Flags::INTERFACE) => "interface",
            Some(flags) if flags.contains(Flags::ABSTRACT) => "abstract class",
            _ => "class",
        }
    }

    /// Its module and loader, for error messages.
    pub(crate) fn whereabouts(&self) -> String {
        format!("{self} is in {} of loader {}", self.module, self.loader)
    }

    pub(crate) fn whereabouts_with(&self, other: &Self) -> String {
        if self.module == other.module {
            format!(
                "{self} and {other} are in {} of loader {}",
                self.module, self.loader
            )
        } else {
            format!("{}; {}", self.whereabouts(), other.whereabouts())
        }
    }

    /// The host of its nest: itself, unless it names one that lists it.
    pub(crate) fn nest_host(&'static self, thread: &JavaThread) -> Result<&'static Self> {
        if let Some(host) = self.nest_host.get() {
            return Ok(host);
        }
        let claimed = self.file().and_then(|file| file.nest_host());
        let host = match claimed.map(|index| self.resolve_class(thread, index)) {
            Some(Ok(host)) if host.lists_in_nest(self) => host,
            Some(Err(thrown))
                if thread.has_thrown(Exception::StackOverflow)
                    || thread.has_thrown(Exception::OutOfMemory) =>
            {
                return Err(thrown);
            }
            _ => {
                thread.exception.take();
                self
            }
        };
        Ok(self.nest_host.get_or_init(|| host))
    }

    fn lists_in_nest(&self, member: &Self) -> bool {
        let members = self
            .file()
            .map(|file| file.nest_members())
            .unwrap_or_default();
        self.shares_package_with(member) && self.lists(&members, member)
    }

    fn lists(&self, indexes: &[u16], class: &Self) -> bool {
        indexes
            .iter()
            .any(|&index| self.pool().class_name(index) == class.name)
    }
}

/// Throws `IllegalAccessError` unless `user` may name `class`.
pub(crate) fn check_class(thread: &JavaThread, user: &Class, class: &'static Class) -> Result {
    let class = class.innermost();
    let (from, to, package) = (user.module, class.module, class.name.package());
    let obstacle = if !class.flags.contains(Flags::PUBLIC) {
        if user.shares_package_with(class) {
            return Ok(());
        }
        let message = format_args!(
            "failed to access class {class} from class {user} ({})",
            class.whereabouts_with(user)
        );
        return Err(thread.throw(Exception::IllegalAccess, message));
    } else if from == to || class.file().is_none() {
        return Ok(());
    } else if !from.reads(to) {
        format!("{from} does not read {to}")
    } else if !to.exports(package, from) {
        format!("{to} does not export {} to {from}", package.dotted())
    } else {
        return Ok(());
    };
    let message = format_args!(
        "class {user} (in {from}) cannot access class {class} (in {to}) because {obstacle}"
    );
    Err(thread.throw(Exception::IllegalAccess, message))
}

/// Whether `user` may use a member with `flags`, which it found in `holder` by looking in `named`.
pub(super) fn allows_member(
    thread: &JavaThread,
    user: &'static Class,
    named: &Class,
    holder: &'static Class,
    flags: Flags,
) -> Result<bool> {
    if flags.contains(Flags::PUBLIC) || user == holder {
        return Ok(true);
    }
    if flags.contains(Flags::PRIVATE) {
        return Ok(user.nest_host(thread)? == holder.nest_host(thread)?);
    }
    let is_related =
        flags.contains(Flags::STATIC) || user.is_subtype_of(named) || named.is_subtype_of(user);
    let is_inherited = flags.contains(Flags::PROTECTED) && user.is_subtype_of(holder) && is_related;
    Ok(is_inherited || user.shares_package_with(holder))
}

/// "private ", "protected " or nothing, for error messages.
pub(super) fn visibility(flags: Flags) -> &'static str {
    match flags {
        _ if flags.contains(Flags::PRIVATE) => "private ",
        _ if flags.contains(Flags::PROTECTED) => "protected ",
        _ => "",
    }
}

/// Checks that a new class may extend and implement what it names.
pub(super) fn check_supertypes(thread: &JavaThread, class: &Class) -> Result {
    let refuse = |message: String| Err(thread.throw(Exception::IncompatibleClassChange, message));
    let Some(parent) = class.superclass() else {
        return Err(thread.throw(
            Exception::ClassFormat,
            format_args!("class {class} has no superclass"),
        ));
    };
    if parent.is_interface() {
        return refuse(format!(
            "class {class} has interface {parent} as super class"
        ));
    }
    if parent.flags.contains(Flags::FINAL) {
        return refuse(format!(
            "class {class} cannot inherit from final class {parent}"
        ));
    }
    if let Some(other) = class.interfaces.iter().find(|other| !other.is_interface()) {
        return refuse(format!(
            "class {class} can not implement {other}, because it is not an interface ({})",
            other.whereabouts()
        ));
    }
    for &supertype in class.interfaces.iter().chain([&parent]) {
        if !permits(supertype, class) {
            let verb = if supertype.is_interface() && !class.is_interface() {
                "implement"
            } else {
                "inherit from"
            };
            let sort = if supertype.is_interface() {
                "interface"
            } else {
                "class"
            };
            return refuse(format!(
                "class {class} cannot {verb} sealed {sort} {supertype}"
            ));
        }
        check_class(thread, class, supertype)?;
    }
    for method in &class.methods {
        let mut inherited = parent
            .lineage()
            .filter_map(|other| other.declared_method(method.name, method.descriptor));
        if let Some(other) = inherited
            .find(|other| other.flags.contains(Flags::FINAL) && method.overrides_directly(other))
        {
            return refuse(format!(
                "class {class} overrides final method {}.{}{}",
                other.holder(),
                other.name,
                other.descriptor
            ));
        }
    }
    Ok(())
}

fn permits(supertype: &Class, class: &Class) -> bool {
    let permitted = supertype
        .file()
        .and_then(|file| file.permitted_subclasses());
    permitted.is_none_or(|permitted| {
        supertype.module == class.module
            && (class.flags.contains(Flags::PUBLIC) || supertype.shares_package_with(class))
            && supertype.lists(&permitted, class)
    })
}
