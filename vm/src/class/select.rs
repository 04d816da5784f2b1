//! Which method a call runs for a receiver (JVMS 5.4.6).
//!
//! Every instance method has a place of its own in the tables of its class's subtypes, overriding
//! or not, and each entry is filled in at its first call. So linking a class compares no methods.

use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{iter, ptr};

use super::constraints;
use crate::prelude::*;

type Table = Box<[AtomicPtr<Method>]>;

#[derive(Default)]
pub(super) struct Tables {
    length: usize,
    /// For the methods of the class and its superclasses. Empty if it can have no instances.
    inherited: Table,
    /// One for each of `all_interfaces`.
    interfaces: Box<[OnceLock<Table>]>,
}

fn new_table(length: usize) -> Table {
    iter::repeat_with(AtomicPtr::default).take(length).collect()
}

impl Method {
    pub(super) fn overrides_directly(&self, other: &Self) -> bool {
        let is_virtual = |method: &Self| !method.flags.intersects(Flags::PRIVATE | Flags::STATIC);
        is_virtual(self)
            && is_virtual(other)
            && (other.flags.intersects(Flags::PUBLIC | Flags::PROTECTED)
                || self.holder().shares_package_with(other.holder()))
    }
}

impl Class {
    pub(super) fn table_length(&self) -> usize {
        self.tables.length
    }

    /// `length` is 0 for an array class, which declares nothing.
    pub(super) fn make_tables(&mut self, length: usize) {
        let is_array = self.element_kind.is_some();
        self.tables.length = self
            .superclass()
            .filter(|_| is_array)
            .map_or(length, Self::table_length);
        if is_array || !self.flags.contains(Flags::ABSTRACT) {
            self.tables.inherited = new_table(self.tables.length);
            self.tables.interfaces = self
                .all_interfaces
                .iter()
                .map(|_| OnceLock::new())
                .collect();
        }
    }

    /// What [`select`](Self::select) gave before, for a method of this class or a superclass.
    #[inline(always)]
    pub(crate) fn selected_in_class(&self, method: &Method) -> Option<&'static Method> {
        read(self.tables.inherited.get(method.table_index as usize)?)
    }

    /// What [`select`](Self::select) gave before, for a method of an interface.
    #[inline(always)]
    pub(crate) fn selected_in_interface(&self, method: &Method) -> Option<&'static Method> {
        let table = self.interface_table(method.holder())?.get()?;
        read(table.get(method.table_index as usize)?)
    }

    #[inline(always)]
    fn interface_table(&self, interface: &Self) -> Option<&OnceLock<Table>> {
        self.tables.interfaces.get(
            self.all_interfaces
                .iter()
                .position(|&own| own == interface)?,
        )
    }

    /// What [`select`](Self::select) gave before, if anything.
    #[inline]
    pub(crate) fn selected(&self, method: &Method) -> Option<&'static Method> {
        let holder = method.holder();
        if holder.is_interface() {
            self.selected_in_interface(method)
        } else {
            self.selected_in_class(method)
                .filter(|_| self.is_subtype_of(holder))
        }
    }

    /// The method that a call of the instance method `method` runs on an instance of this class.
    #[inline]
    pub(crate) fn select(
        &'static self,
        thread: &JavaThread,
        method: &'static Method,
    ) -> Result<&'static Method> {
        self.selected(method)
            .map_or_else(|| self.select_anew(thread, method), Ok)
    }

    pub(crate) fn refuse_call(&self, thread: &JavaThread, interface: &Self) -> Thrown {
        let message =
            format_args!("Class {self} does not implement the requested interface {interface}");
        thread.throw(Exception::IncompatibleClassChange, message)
    }

    #[cold]
    fn select_anew(
        &'static self,
        thread: &JavaThread,
        method: &'static Method,
    ) -> Result<&'static Method> {
        let holder = method.holder();
        if !self.is_subtype_of(holder) {
            return Err(self.refuse_call(thread, holder));
        }
        let selected = match self.overrider_of(method) {
            Some(found)
                if holder.is_interface()
                    && !found.flags.intersects(Flags::PUBLIC | Flags::PRIVATE) =>
            {
                return Err(thread.throw(Exception::IllegalAccess, format_args!("'{found}'")));
            }
            Some(found) => Some(found),
            None => self.default_method(thread, method)?,
        };
        let Some(selected) = selected.filter(|found| !found.flags.contains(Flags::ABSTRACT)) else {
            let wanted = Method::describe("", method.name, method.descriptor);
            let is_abstract = if method.flags.contains(Flags::ABSTRACT) {
                "abstract "
            } else {
                ""
            };
            let message = format_args!(
                "Receiver class {self} does not define or inherit an implementation of the resolved method '{is_abstract}{wanted}' of {} {holder}.",
                holder.sort()
            );
            return Err(thread.throw(Exception::AbstractMethod, message));
        };
        constraints::share(
            thread,
            [selected.holder(), holder],
            method.name,
            method.descriptor,
        )?;
        let table = match self.interface_table(holder) {
            Some(table) => table.get_or_init(|| new_table(holder.table_length())),
            None => &self.tables.inherited,
        };
        table[method.table_index as usize].store(ptr::from_ref(selected).cast_mut(), Release);
        Ok(selected)
    }

    /// The last method in this class's lineage that overrides `method`, directly or through others.
    pub(crate) fn overrider_of(&'static self, method: &'static Method) -> Option<&'static Method> {
        let holder = method.holder();
        if method.flags.contains(Flags::PRIVATE) {
            return Some(method);
        }
        let first = if holder.is_interface() {
            0
        } else {
            holder.ancestors.len() + 1
        };
        let below = self.ancestors.iter().copied().chain([self]).skip(first);
        let mut overriders = vec![method];
        for candidate in
            below.filter_map(|class| class.declared_method(method.name, method.descriptor))
        {
            if overriders
                .iter()
                .any(|other| candidate.overrides_directly(other))
            {
                overriders.push(candidate);
            }
        }
        overriders
            .pop()
            .filter(|found| !found.holder().is_interface())
    }

    fn default_method(
        &self,
        thread: &JavaThread,
        method: &Method,
    ) -> Result<Option<&'static Method>> {
        let mut candidates = self.maximally_specific(method.name, method.descriptor);
        candidates.retain(|candidate| !candidate.flags.contains(Flags::ABSTRACT));
        if candidates.len() > 1 {
            let names: Vec<_> = candidates
                .iter()
                .map(|other| format!("{}.{}", other.holder().name, other.name))
                .collect();
            let message = format_args!("Conflicting default methods: {}", names.join(" "));
            return Err(thread.throw(Exception::IncompatibleClassChange, message));
        }
        Ok(candidates.pop())
    }

    /// The method that `invokespecial` runs in this class, where `method` was found in `named`.
    pub(crate) fn select_special(
        &'static self,
        thread: &JavaThread,
        named: &'static Self,
        method: &'static Method,
    ) -> Result<&'static Method> {
        let is_super_call = !method.is_constructor()
            && !named.is_interface()
            && self != named
            && self.is_subtype_of(named);
        let start = self.superclass().filter(|_| is_super_call).unwrap_or(named);
        let found = start
            .find_method(method.name, method.descriptor)
            .filter(|found| !found.is_static())
            .unwrap_or(method);
        let found = if found.holder().is_interface() && found.holder() != start {
            start.default_method(thread, method)?.unwrap_or(found)
        } else {
            found
        };
        if found.flags.contains(Flags::ABSTRACT) {
            return Err(thread.throw(Exception::AbstractMethod, format_args!("'{found}'")));
        }
        Ok(found)
    }
}

#[inline(always)]
fn read(entry: &AtomicPtr<Method>) -> Option<&'static Method> {
    // SAFETY: an entry is null, or a method.
    unsafe { entry.load(Acquire).as_ref() }
}
