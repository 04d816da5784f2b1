//! `Module` and `BootLoader`.

use std::collections::BTreeSet;

use super::{Bindings, native};
use crate::class::{BootPath, Description, Exports, Loader, Module};
use crate::object::Array;
use crate::prelude::*;

pub(super) const NATIVES: &[Bindings] = &[
    (
        "java/lang/Module",
        &[
            native!("defineModule0", define),
            native!("addReads0", |_: &JavaThread, from: Ref, to: Option<Ref>| {
                Module::of(from)
                    .add_reads(to.map_or(Exports::AllUnnamed, |to| Exports::To(Module::of(to))));
            }),
            native!("addExports0", |_: &JavaThread,
                                    from: Ref,
                                    package: Ref,
                                    to: Ref| {
                export(from, package, Exports::To(Module::of(to)))
            }),
            native!(
                "addExportsToAll0",
                |_: &JavaThread, from: Ref, package: Ref| export(from, package, Exports::All)
            ),
            native!(
                "addExportsToAllUnnamed0",
                |_: &JavaThread, from: Ref, package: Ref| export(
                    from,
                    package,
                    Exports::AllUnnamed
                )
            ),
        ],
    ),
    (
        "jdk/internal/loader/BootLoader",
        &[
            native!(
                "setBootLoaderUnnamedModule0",
                |thread: &JavaThread, module: Ref| Loader::boot()
                    .unnamed_module()
                    .attach(thread, module)
            ),
            native!("getSystemPackageNames", package_names),
            native!("getSystemPackageLocation", package_location),
        ],
    ),
];

static NAME: KnownField<Reference> = KnownField::new("java/lang/Module", "name");

fn define(
    thread: &JavaThread,
    module: Ref,
    is_open: bool,
    version: Option<Ref>,
    location: Option<Ref>,
    packages: Option<Ref>,
) -> Result {
    let name = string::to_text(thread.non_null(NAME.get_raw(module))?);
    let description = Description {
        version: version.map(Global::new),
        location: location.map(string::to_text),
        is_open,
    };
    let packages = packages.into_iter().flat_map(|array| {
        (0..array.length()).filter_map(move |index| Obj::from_bits(array.get(index)))
    });
    Module::define(
        thread,
        module,
        name,
        description,
        packages.map(string::to_internal_name).collect(),
    )
}

fn export(from: Ref, package: Ref, to: Exports) {
    Module::of(from).add_exports(string::to_internal_name(package), to);
}

/// Without the hidden ones that can be unloaded, each of which is in the package of another.
fn boot_classes() -> impl Iterator<Item = &'static Class> {
    Class::all().filter(|class| {
        class.loader.is_boot()
            && class.owner.is_permanent()
            && class.file().is_some()
            && !class.name.package().is_empty()
    })
}

fn package_names(thread: &JavaThread) -> Result<Ref> {
    let packages: BTreeSet<_> = boot_classes().map(|class| class.name.package()).collect();
    thread.new_array_of(string::CLASS.get(), packages, |package| {
        string::from_name(thread, package)
    })
}

fn package_location(thread: &JavaThread, package: Ref) -> Result<Option<Ref>> {
    let package = string::to_internal_name(package);
    let class = boot_classes().find(|class| class.name.package() == Name(&package));
    let location = class.and_then(|class| match class.module.description.get() {
        Some(description) => description.location.clone(),
        None => BootPath::get().appended_place_of(class.name),
    });
    location
        .map(|location| string::new(thread, &location))
        .transpose()
}
