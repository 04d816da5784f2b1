//! Linking, which here is verification (JVMS 5.4.1).

use pirn_classfile::{Hierarchy, VerifyError, verify, verify_hidden};

use super::initialize::State;
use crate::jvmti::classes::loading;
use crate::prelude::*;

impl Class {
    /// Verifies the class and its supertypes. Threads that race each do the work.
    pub(crate) fn link(&'static self, thread: &JavaThread) -> Result {
        if self.progress.state() != State::Loaded {
            return Ok(());
        }
        thread.check_native_stack()?;
        for supertype in self.superclass().iter().chain(&self.interfaces) {
            supertype.link(thread)?;
        }
        let needs_verifying = !self.is_trusted || self.is_transformed;
        if let Some(file) = self.file().filter(|_| needs_verifying) {
            let verify = if self.is_hidden {
                verify_hidden
            } else {
                verify
            };
            verify(
                file,
                &mut Verification {
                    thread,
                    class: self,
                },
            )
            .map_err(|error| match error {
                VerifyError::Rejected(message) => thread.throw(Exception::Verify, message),
                VerifyError::Format(message) => thread.throw(Exception::ClassFormat, message),
                VerifyError::Host(thrown) => thrown,
            })?;
        }
        crate::compiler::before_instances(thread, self);
        if loading::hears_of_preparation() {
            self.progress
                .prepare(thread, || loading::prepared(thread, self));
        } else {
            self.progress.advance(State::Loaded, State::Linked);
        }
        Ok(())
    }
}

struct Verification<'a> {
    thread: &'a JavaThread,
    class: &'static Class,
}

impl Hierarchy for Verification<'_> {
    type Error = Thrown;

    fn is_interface(&mut self, class: Name<'_>) -> Result<bool> {
        Ok(self.class.load_named(self.thread, class)?.is_interface())
    }

    fn superclass(&mut self, class: Name<'_>) -> Result<Option<Vec<u8>>> {
        let class = self.class.load_named(self.thread, class)?;
        Ok(class.superclass().map(|parent| parent.name.to_vec()))
    }

    fn superclasses(&mut self, class: Name<'_>) -> Result<Vec<Vec<u8>>> {
        let lineage = self.class.load_named(self.thread, class)?.lineage();
        Ok(lineage.skip(1).map(|parent| parent.name.to_vec()).collect())
    }

    fn is_subclass(&mut self, class: Name<'_>, ancestor: Name<'_>) -> Result<bool> {
        let ancestor = self.class.load_named(self.thread, ancestor)?;
        let mut lineage = self.class.load_named(self.thread, class)?.lineage();
        Ok(lineage.any(|parent| parent == ancestor))
    }

    fn is_protected_elsewhere(
        &mut self,
        class: Name<'_>,
        name: Name<'_>,
        descriptor: Name<'_>,
    ) -> Result<bool> {
        let class = self.class.load_named(self.thread, class)?;
        let member = match descriptor[0] {
            b'(' => class
                .find_method(name, descriptor)
                .map(|method| (method.flags, method.holder())),
            _ => class
                .find_field(name, descriptor)
                .map(|field| (field.flags, field.holder())),
        };
        Ok(member.is_some_and(|(flags, holder)| {
            flags.contains(Flags::PROTECTED) && !holder.shares_package_with(self.class)
        }))
    }
}
