//! The references in a heap that stands still, as JVMTI names and numbers them.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::ptr;

use pirn::vm::Safepoint;
use pirn_jvmti::host::{Graph, Link, ObjectId, RootFrame};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{id_of, object_at};
use crate::class::CLASS;
use crate::debug;
use crate::jvmti::method_id;
use crate::object::{Array, ELEMENTS_OFFSET, GLOBALS};
use crate::prelude::*;
use crate::thread::{Activation, Frame, State};

static THREAD_ID: KnownField<i64> = KnownField::new("java/lang/Thread", "tid");
static DEFINED: KnownField<Reference> = KnownField::new("java/lang/ClassLoader", "classes");
static SIGNERS: KnownField<Reference> = KnownField::new("java/lang/Class", "signers");
static DOMAIN: KnownField<Reference> = KnownField::new("java/lang/Class", "protectionDomain");

pub(super) struct Stopped<'a> {
    world: &'a Safepoint<State>,
    /// Each has a mirror.
    classes: Vec<&'static Class>,
    /// The classes that each `ClassLoader` keeps alive, by the reference to that.
    defined: FxHashMap<u32, Vec<&'static Class>>,
    /// The fields of each class's instances, by its shape.
    instance_fields: Vec<OnceCell<Vec<NumberedField>>>,
}

type NumberedField = (Link, &'static Field);

impl<'a> Stopped<'a> {
    pub(super) fn new(world: &'a Safepoint<State>, classes: Vec<&'static Class>) -> Self {
        let shapes = classes.iter().map(|class| class.shape as usize + 1).max();
        let mut defined = FxHashMap::<_, Vec<_>>::default();
        for &class in &classes {
            if let Some(loader) = class.loader.object().filter(|_| class.stays_with_loader()) {
                defined.entry(loader.obj().bits()).or_default().push(class);
            }
        }
        Self {
            world,
            classes,
            defined,
            instance_fields: vec![OnceCell::new(); shapes.unwrap_or(0)],
        }
    }

    fn instance_fields_of(&self, class: &'static Class) -> &[NumberedField] {
        self.instance_fields[class.shape as usize].get_or_init(|| numbered_fields(class, false))
    }

    /// The VM leaves the JDK's list of a loader's classes empty, so its field leads straight to each.
    fn loader_references(&self, object: Obj, visitor: &mut Visitor<'_>) {
        let Some(classes) = self.defined.get(&object.bits()) else {
            return;
        };
        let mut fields = self.instance_fields_of(object.class()).iter();
        let list = fields.find(|(_, field)| ptr::eq(*field, DEFINED.field()));
        let &(link, _) = list.expect("it is a loader");
        for class in classes {
            visitor.offer(link, Some(class.mirror()));
        }
    }

    /// Visits each instance field with its value, or for a mirror each of its class's static ones.
    fn for_each_field(&self, object: Obj, mut visit: impl FnMut(Link, Kind, u64)) {
        let fields = match mirrored(object) {
            Some(class) => &numbered_fields(class, true),
            None => self.instance_fields_of(object.class()),
        };
        for &(link, field) in fields {
            // SAFETY: the object is an instance of the field's class, or for a static its mirror.
            visit(link, field.kind, unsafe { field.load_bits(object) });
        }
    }
}

/// Drops the null references.
struct Visitor<'a>(&'a mut dyn FnMut(Link, ObjectId));

impl Visitor<'_> {
    fn offer(&mut self, link: Link, target: Option<impl Object>) {
        if let Some(target) = target {
            self.0(link, id_of(target));
        }
    }

    fn offer_bits(&mut self, link: Link, bits: u32) {
        self.offer(link, Obj::from_bits(bits));
    }
}

/// The class that an object stands for, if it is a mirror.
fn mirrored(object: Obj) -> Option<&'static Class> {
    (object.class() == CLASS.get()).then(|| Class::of_mirror(object))
}

/// A class's own static fields, or all the fields of its instances.
///
/// The numbers go through the fields of all the class's interfaces, and then through its own and
/// its superclasses', from `Object` down. Static and instance fields count alike.
fn numbered_fields(class: &'static Class, are_static: bool) -> Vec<NumberedField> {
    let count = |class: &Class| class.file().map_or(0, |file| file.fields.len() as i32);
    let all = class.all_interfaces.iter().copied().chain(class.lineage());
    let (mut first, mut fields): (i32, _) = (all.map(count).sum(), Vec::new());
    for holder in class.lineage() {
        first -= count(holder);
        for (field, number) in holder.declared_fields().zip(first..) {
            match (are_static, field.is_static()) {
                (false, false) => fields.push((Link::Field(number), field)),
                (true, true) if holder == class => fields.push((Link::StaticField(number), field)),
                _ => {}
            }
        }
    }
    fields
}

fn class_references(class: &'static Class, visitor: &mut Visitor<'_>) {
    let parent = class.superclass().filter(|it| it.superclass().is_some());
    visitor.offer(Link::Superclass, parent.map(Class::mirror));
    visitor.offer(Link::Loader, class.loader.object());
    visitor.offer(Link::Domain, DOMAIN.get_raw(class.mirror()));
    visitor.offer(Link::Signers, SIGNERS.get_raw(class.mirror()));
    for (index, constant) in class.resolved_constants() {
        visitor.offer(Link::Constant(index.into()), Some(constant));
    }
    for interface in &class.interfaces {
        visitor.offer(Link::Interface, Some(interface.mirror()));
    }
}

fn is_system(class: &Class) -> bool {
    class.loader.is_boot() && class.stays_with_loader()
}

/// Offers the class as a root. JVMTI has no link for a mirror's own fields, so they are roots too.
fn class_roots(class: &'static Class, visitor: &mut Visitor<'_>) {
    let mirror = class.mirror().obj();
    visitor.offer(Link::SystemClass, Some(mirror));
    for field in CLASS.get().declared_fields() {
        if field.kind == Kind::Reference && !field.is_static() {
            // SAFETY: a mirror is an instance of `Class`.
            visitor.offer_bits(Link::Other, unsafe { field.load_bits(mirror) } as u32);
        }
    }
}

fn thread_roots(state: &State, visitor: &mut Visitor<'_>) {
    let thread = state.object();
    visitor.offer(Link::Thread, thread);
    visitor.offer_bits(Link::Other, state.exception.get());
    visitor.offer_bits(Link::Other, state.scoped_value_cache.get());
    visitor.offer_bits(Link::Monitor, state.awaited.get());
    let monitors = state.monitors();
    for held in &monitors {
        visitor.offer_bits(Link::Monitor, held.object);
    }

    let root_frame = |depth: i32, frame: Option<&Activation>| RootFrame {
        thread: thread.map(id_of),
        thread_id: thread.map_or(0, |thread| THREAD_ID.get(thread)),
        depth,
        method: frame.map_or(ptr::null_mut(), |frame| method_id(frame.method())),
    };
    let frames: Vec<_> = debug::visible_frames(state).collect();
    let running = state.stack.activations().map(|it| it.method().holder());
    for class in running.filter(|class| !class.owner.is_permanent()) {
        visitor.offer(Link::Other, Some(class.mirror()));
    }
    let youngest = root_frame(0, frames.first());
    for slot in state.locals.slots() {
        // SAFETY: it is a root of a thread that stands still.
        visitor.offer_bits(Link::JniLocal(youngest), unsafe { slot.read() });
    }
    let local = |index: usize, slot: u32| {
        let frame = &frames[index];
        Link::StackLocal(
            root_frame(index as i32, Some(frame)),
            frame.bci.into(),
            slot as i32,
        )
    };
    // Compiled code numbers its slots in its own way, so its frames are read as a debugger's locals.
    let is_compiled = |frame: &Activation| frame.compiled.is_some_and(|it| !it.has(Frame::REBUILT));
    let mut named: FxHashSet<u32> = monitors.iter().map(|held| held.object).collect();
    for (index, frame) in frames.iter().enumerate().filter(|(_, it)| is_compiled(it)) {
        for slot in frame.code.references_at(frame.at) {
            let bits = state.read_slots(frame, slot as u16, 1) as u32;
            visitor.offer_bits(local(index, slot), bits);
            named.insert(bits);
        }
    }
    state.for_each_frame_root(|place, depth, slot| {
        // SAFETY: as above.
        let bits = unsafe { place.read() };
        let index = frames.partition_point(|frame| frame.depth > depth);
        match frames.get(index).zip(slot) {
            Some((frame, slot)) if !is_compiled(frame) => {
                visitor.offer_bits(local(index, slot), bits)
            }
            _ if named.contains(&bits) => {}
            _ => visitor.offer_bits(Link::Other, bits),
        }
    });
}

impl Graph for Stopped<'_> {
    fn roots(&self, visit: &mut dyn FnMut(Link, ObjectId)) {
        let visitor = &mut Visitor(visit);
        GLOBALS.for_each(|_, object| visitor.offer(Link::Global, Some(object)));
        for class in self.classes.iter().filter(|class| is_system(class)) {
            class_roots(class, visitor);
        }
        self.world
            .for_each_guest(|guest| thread_roots(guest, visitor));
    }

    fn unlinked(&self, visit: &mut dyn FnMut(ObjectId)) {
        crate::unloading::for_each_kept(|object| visit(id_of(object)));
        for class in self.classes.iter().filter(|class| !is_system(class)) {
            class_roots(class, &mut Visitor(&mut |_, object| visit(object)));
        }
    }

    fn references(&self, object: ObjectId, visit: &mut dyn FnMut(Link, ObjectId)) {
        let (object, visitor) = (object_at(object), &mut Visitor(visit));
        match mirrored(object) {
            Some(class) if class.file().is_some() => class_references(class, visitor),
            Some(_) => {}
            None => visitor.offer(Link::Class, Some(object.class().mirror())),
        }
        self.loader_references(object, visitor);
        match object.class().element_kind {
            None => self.for_each_field(object, |link, kind, bits| {
                if kind == Kind::Reference {
                    visitor.offer_bits(link, bits as u32);
                }
            }),
            Some(Kind::Reference) => (0..object.length()).for_each(|index| {
                visitor.offer_bits(Link::Element(index as i32), object.get(index));
            }),
            Some(_) => {}
        }
    }

    fn primitive_fields(&self, object: ObjectId, visit: &mut dyn FnMut(Link, u8, u64)) {
        self.for_each_field(object_at(object), |link, kind, bits| {
            if kind != Kind::Reference {
                visit(link, kind.letter(), bits);
            }
        });
    }

    fn class_of(&self, object: ObjectId) -> ObjectId {
        id_of(object_at(object).class().mirror())
    }

    fn is_instance(&self, object: ObjectId, class: ObjectId) -> bool {
        object_at(object).is_instance_of(Class::of_mirror(object_at(class)))
    }

    fn length(&self, object: ObjectId) -> Option<usize> {
        let object = object_at(object);
        object.class().element_kind.map(|_| object.length())
    }

    fn elements(&self, object: ObjectId) -> Option<(u8, *const c_void)> {
        let object = object_at(object);
        let kind = object.class().element_kind?;
        let first = object.at(ELEMENTS_OFFSET).cast_const().cast();
        (kind != Kind::Reference).then(|| (kind.letter(), first))
    }

    fn text(&self, object: ObjectId) -> Option<Vec<u16>> {
        let object = object_at(object);
        string::is_constructed(object).then(|| string::to_utf16(object))
    }
}
