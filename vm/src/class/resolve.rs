//! Finding the field or method that a name and a descriptor mean in a class (JVMS 5.4.3.2-4).

use pirn_classfile::external_name;

use super::{OBJECT, access, constraints};
use crate::prelude::*;

impl Class {
    /// Looks in the class, its interfaces and its superclasses, and checks nothing.
    pub(crate) fn find_field(
        &'static self,
        name: Name<'_>,
        descriptor: Name<'_>,
    ) -> Option<&'static Field> {
        let is_wanted = |field: &&Field| {
            field.name == name && field.descriptor == descriptor && field.declaration().is_some()
        };
        self.fields.iter().find(is_wanted).or_else(|| {
            let mut supertypes = self.interfaces.iter().copied().chain(self.superclass());
            supertypes.find_map(|supertype| supertype.find_field(name, descriptor))
        })
    }

    /// Looks in a class or an interface and in its supertypes, and checks nothing.
    pub(crate) fn find_method(
        &'static self,
        name: Name<'_>,
        descriptor: Name<'_>,
    ) -> Option<&'static Method> {
        if name.starts_with(b"<") {
            return self.declared_method(name, descriptor);
        }
        let is_inherited = |method: &&Method| {
            !self.is_interface()
                || method.holder() == self
                || (method.flags.contains(Flags::PUBLIC) && !method.is_static())
        };
        let own = self
            .lineage()
            .find_map(|class| class.declared_method(name, descriptor));
        own.filter(is_inherited).or_else(|| {
            let candidates = self.maximally_specific(name, descriptor);
            let concrete = candidates
                .iter()
                .find(|method| !method.flags.contains(Flags::ABSTRACT));
            concrete.or(candidates.first()).copied()
        })
    }

    /// The methods of its superinterfaces that no other of them overrides.
    pub(super) fn maximally_specific(
        &self,
        name: Name<'_>,
        descriptor: Name<'_>,
    ) -> Vec<&'static Method> {
        let declared = self
            .all_interfaces
            .iter()
            .filter_map(|&interface| interface.declared_method(name, descriptor));
        let all: Vec<_> = declared
            .filter(|method| !method.flags.intersects(Flags::PRIVATE | Flags::STATIC))
            .collect();
        let is_overridden = |method: &Method| {
            all.iter()
                .any(|&other| other != method && other.holder().is_subtype_of(method.holder()))
        };
        all.iter()
            .copied()
            .filter(|method| !is_overridden(method))
            .collect()
    }

    /// The native method that stands for every descriptor, if `name` is signature polymorphic here.
    pub(crate) fn polymorphic_method(&'static self, name: Name<'_>) -> Option<&'static Method> {
        let is_handle = |class: &&Class| {
            class.name == "java/lang/invoke/MethodHandle"
                || class.name == "java/lang/invoke/VarHandle"
        };
        let methods = &self.lineage().find(is_handle)?.methods;
        methods.iter().find(|method| {
            method.name == name && method.flags.contains(Flags::NATIVE | Flags::VARARGS)
        })
    }

    /// Resolves a field of this class for `user`, or with `None` for someone who may use anything.
    pub(crate) fn link_field(
        &'static self,
        thread: &JavaThread,
        user: Option<&'static Class>,
        name: Name<'_>,
        descriptor: Name<'_>,
    ) -> Result<&'static Field> {
        let Some(field) = self.find_field(name, descriptor) else {
            let message = format_args!(
                "Class {self} does not have member field '{} {name}'",
                external_name(descriptor)
            );
            return Err(thread.throw(Exception::NoSuchField, message));
        };
        let (Some(user), holder) = (user, field.holder()) else {
            return Ok(field);
        };
        if !access::allows_member(thread, user, self, holder, field.flags)? {
            let message = format_args!(
                "class {user} tried to access {}field {holder}.{name} ({})",
                access::visibility(field.flags),
                user.whereabouts_with(holder)
            );
            return Err(thread.throw(Exception::IllegalAccess, message));
        }
        constraints::share(thread, [user, holder], name, descriptor)?;
        Ok(field)
    }

    /// As [`link_field`](Self::link_field), for a method. A signature-polymorphic one is found
    /// whatever the descriptor.
    pub(crate) fn link_method(
        &'static self,
        thread: &JavaThread,
        user: Option<&'static Class>,
        name: Name<'_>,
        descriptor: Name<'_>,
    ) -> Result<&'static Method> {
        let Some(method) = self
            .find_method(name, descriptor)
            .or_else(|| self.polymorphic_method(name))
        else {
            let wanted = Method::describe(format_args!("{self}."), name, descriptor);
            return Err(thread.throw(Exception::NoSuchMethod, format_args!("'{wanted}'")));
        };
        let (Some(user), holder) = (user, method.holder()) else {
            return Ok(method);
        };
        let is_array_clone =
            self.element_kind.is_some() && holder == OBJECT.get() && name == "clone";
        if !is_array_clone && !access::allows_member(thread, user, self, holder, method.flags)? {
            let message = format_args!(
                "class {user} tried to access {}method '{method}' ({})",
                access::visibility(method.flags),
                user.whereabouts_with(holder)
            );
            return Err(thread.throw(Exception::IllegalAccess, message));
        }
        constraints::share(thread, [user, holder], name, method.descriptor)?;
        Ok(method)
    }
}
