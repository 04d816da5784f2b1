//! Loading constraints: loaders that share a member must agree on the types in it (JVMS 5.3.4).

use std::sync::LazyLock;

use parking_lot::Mutex;
use pirn_classfile::{parameters, return_type};
use rustc_hash::FxHashMap;

use super::Loader;
use crate::prelude::*;

/// Loaders for which one name must mean one class.
struct Group {
    loaders: Vec<&'static Loader>,
    /// What the name meant to one that has been unloaded. The others may still have its instances.
    legacy: Option<&'static Class>,
}

type GroupsByName = FxHashMap<Box<[u8]>, Vec<Group>>;

/// A loader records a class only under this lock, so the groups' classes cannot change meanwhile.
static GROUPS: LazyLock<Mutex<GroupsByName>> = LazyLock::new(Mutex::default);

fn class_of(group: &Group, name: Name<'_>) -> Option<&'static Class> {
    let loaded = || group.loaders.iter().find_map(|loader| loader.loaded(name));
    group.legacy.or_else(loaded)
}

/// Classes are being unloaded.
pub(super) fn forget_dead() {
    GROUPS.lock().retain(|name, groups| {
        groups.retain_mut(|group| {
            for loader in group.loaders.extract_if(.., |it| it.owner.is_dead()) {
                group.legacy = group.legacy.or_else(|| loader.loaded(Name(name)));
            }
            group.legacy.take_if(|class| class.owner.is_dead());
            group.loaders.len() + usize::from(group.legacy.is_some()) > 1
        });
        !groups.is_empty()
    });
}

/// Calls `record` unless a constraint forbids `loader` to mean `class` by its name.
pub(super) fn admit<T>(
    loader: &'static Loader,
    class: &Class,
    record: impl FnOnce() -> T,
) -> Option<T> {
    let groups = GROUPS.lock();
    let group = groups
        .get(class.name.0)
        .into_iter()
        .flatten()
        .find(|group| group.loaders.contains(&loader));
    let agreed = group
        .filter(|_| loader.loaded(class.name).is_none())
        .and_then(|group| class_of(group, class.name));
    agreed.is_none_or(|agreed| agreed == class).then(record)
}

/// Returns whether the two can still agree on `name`.
fn impose(name: Name<'_>, loaders: [&'static Loader; 2]) -> bool {
    let mut all = GROUPS.lock();
    if let [Some(first), Some(second)] = loaders.map(|loader| loader.loaded(name)) {
        return first == second;
    }
    let groups = all.entry(name.0.into()).or_default();
    let [first, second] = loaders.map(|loader| {
        groups
            .iter()
            .position(|group| group.loaders.contains(&loader))
            .unwrap_or_else(|| {
                groups.push(Group {
                    loaders: vec![loader],
                    legacy: None,
                });
                groups.len() - 1
            })
    });
    if let [Some(first), Some(second)] = [first, second].map(|index| class_of(&groups[index], name))
    {
        return first == second;
    }
    if first != second {
        let merged = groups.swap_remove(first.max(second));
        let group = &mut groups[first.min(second)];
        group.loaders.extend(merged.loaders);
        group.legacy = group.legacy.or(merged.legacy);
    }
    true
}

/// Makes the loaders of two classes agree on each type in a field's or a method's descriptor.
pub(super) fn share(
    thread: &JavaThread,
    [user, owner]: [&Class; 2],
    member: Name<'_>,
    descriptor: Name<'_>,
) -> Result {
    if user.loader == owner.loader {
        return Ok(());
    }
    let types = match descriptor[0] {
        b'(' => parameters(descriptor)
            .chain([return_type(descriptor)])
            .collect(),
        _ => vec![descriptor],
    };
    for of_type in types {
        let dimensions = of_type.iter().take_while(|&&byte| byte == b'[').count();
        // Only the JDK's loaders can define a class in `java`, and they agree.
        if let [b'L', name @ .., b';'] = &of_type[dimensions..]
            && !name.starts_with(b"java/")
            && !impose(Name(name), [user.loader, owner.loader])
        {
            let message = format_args!(
                "loader constraint violation: when linking {owner}.{member}, the class loader {} of {user} and the class loader {} of {owner} have different Class objects for the type {} used in the signature",
                user.loader,
                owner.loader,
                Name(name)
            );
            return Err(thread.throw(Exception::Linkage, message));
        }
    }
    Ok(())
}
