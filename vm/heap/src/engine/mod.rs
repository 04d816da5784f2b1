//! All that touches MMTk, which supplies the blocks, the tracing and the collector threads.

mod allocator;
mod blocks;
mod collector;
mod object_model;
mod pages;
mod tracing;

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use mmtk::util::constants::BYTES_IN_PAGE;
use mmtk::util::heap::vm_layout::VMLayout;
use mmtk::util::heap::{GCTriggerPolicy, SpaceStats};
use mmtk::util::options::{GCTriggerSelector, NurserySize, PlanSelector};
use mmtk::util::{Address, VMMutatorThread, VMThread};
use mmtk::vm::VMBinding;
use mmtk::vm::slot::UnimplementedMemorySlice;
use mmtk::{MMTK, MMTKBuilder, memory_manager};
use parking_lot::Mutex;

pub(crate) use allocator::Allocator;
pub(crate) use pages::{discard_free_pages, resident_bytes};
pub(crate) use tracing::survivor;

use crate::addresses::{ENGINE, GIB, MAX_HEAP_APART, REACH, SPACE_BYTES};
use crate::heap::heap;
use crate::object::{ALIGNMENT, Slot};
use crate::os;
use crate::sizing::Plan;

/// At least the addresses that MMTk reserves for its side tables, which span 47 bits of heap.
pub(crate) const METADATA_BYTES: usize = 16 << 40;

/// The addresses at the end of a space that are left to allocations already under way.
const MARGIN_BYTES: usize = GIB / 2;

/// Every collector wakes at each step of a collection, which outweighs what more of them gain.
const MAX_COLLECTORS: usize = 8;

/// MMTk tells its callers apart by a pointer. Only collectors have one.
const MUTATOR_THREAD: VMMutatorThread = VMMutatorThread(VMThread::UNINITIALIZED);

#[derive(Default)]
struct Java;

impl VMBinding for Java {
    type VMObjectModel = Java;
    type VMScanning = Java;
    type VMCollection = Java;
    type VMActivePlan = Java;
    type VMReferenceGlue = Java;
    type VMSlot = Slot;
    type VMMemorySlice = UnimplementedMemorySlice<Slot>;

    const MIN_ALIGNMENT: usize = ALIGNMENT;
    const MAX_ALIGNMENT: usize = ALIGNMENT;
    const ALIGNMENT_VALUE: u8 = 0;
    const USE_ALLOCATION_OFFSET: bool = false;
}

pub(crate) struct Engine {
    mmtk: Box<MMTK<Java>>,
}

/// What has become of the collector threads.
#[derive(PartialEq, Eq)]
enum Crew {
    Unstarted,
    Working,
    Dismissed,
}

static CREW: Mutex<Crew> = Mutex::new(Crew::Unstarted);

static INSTANCE: OnceLock<Engine> = OnceLock::new();

/// What MMTk takes for the heap's size, which it needs only to bound a full collection's copying.
static COPY_LIMIT_BYTES: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn has_started() -> bool {
    INSTANCE.get().is_some()
}

/// Starts MMTk if need be.
fn engine() -> &'static Engine {
    INSTANCE.get_or_init(Engine::new)
}

/// Starts MMTk and its threads if need be.
pub(crate) fn with_collectors() -> &'static Engine {
    let (engine, mut crew) = (engine(), CREW.lock());
    match mem::replace(&mut *crew, Crew::Working) {
        Crew::Unstarted => engine.mmtk.initialize_collection(MUTATOR_THREAD.0),
        Crew::Dismissed => engine.mmtk.after_fork(MUTATOR_THREAD.0),
        Crew::Working => {}
    }
    engine
}

/// Asks the [collector threads](crate::Host::spawn_thread) to end, as they must before a fork. The
/// host joins them, and asks for no collection until it has. The next one starts new threads.
pub fn dismiss_collectors() {
    let mut crew = CREW.lock();
    if *crew == Crew::Working {
        engine().mmtk.prepare_to_fork();
        *crew = Crew::Dismissed;
    }
}

fn spaces_lie_apart() -> bool {
    heap().sizing.max() <= MAX_HEAP_APART
}

fn address(value: usize) -> Address {
    Address::ZERO + value
}

impl Engine {
    fn new() -> Engine {
        let apart = spaces_lie_apart();
        let mut builder = MMTKBuilder::new_no_env_vars();
        builder.set_vm_layout(VMLayout {
            log_address_space: VMLayout::LOG_ARCH_ADDRESS_SPACE,
            heap_start: address(ENGINE.start),
            heap_end: address(if apart { ENGINE.end } else { REACH }),
            log_space_extent: SPACE_BYTES.ilog2() as usize,
            force_use_contiguous_spaces: apart,
        });
        let options = &mut builder.options;
        let wanted = (*options.threads).min(MAX_COLLECTORS);
        let collectors = heap().host.reserve_threads(wanted).clamp(1, wanted);
        let accepted = [
            options.plan.set(PlanSelector::StickyImmix),
            options.gc_trigger.set(GCTriggerSelector::Delegated),
            // With no least nursery, MMTk never makes a young collection a full one.
            options.nursery.set(NurserySize::Fixed(0)),
            options.threads.set(collectors),
            options.no_reference_types.set(true),
            options.no_finalizer.set(true),
            options.immix_always_defrag.set(true),
            options.immix_defrag_headroom_percent.set(0),
            options.transparent_hugepages.set(heap().has_huge_pages),
        ];
        assert!(!accepted.contains(&false), "MMTk's options: {accepted:?}");
        // SAFETY: `start` reserved the range for this moment. MMTk maps only where nothing is.
        unsafe { os::unmap(ENGINE) };
        Engine {
            mmtk: memory_manager::mmtk_init(&builder),
        }
    }

    /// Has the collectors start a collection, while none is under way. It does not wait.
    pub(crate) fn request(&self, plan: Plan) {
        let requested =
            self.mmtk
                .handle_user_collection_request(MUTATOR_THREAD, true, plan.is_full());
        assert!(requested, "MMTk refused to collect");
    }

    /// The bytes of the blocks and pages in use, with their share of the side tables.
    fn occupied(&self) -> usize {
        memory_manager::used_bytes(&self.mmtk)
    }

    /// Readies a collection, and sets how much it may move.
    ///
    /// # Safety
    /// The world is stopped, and the other collectors are idle.
    unsafe fn prepare(&self, plan: Plan) {
        let addresses = if spaces_lie_apart() {
            SPACE_BYTES
        } else {
            REACH - ENGINE.start
        };
        // MMTk does not check that a space stays within its addresses.
        let ceiling = addresses - MARGIN_BYTES;
        let occupied = self.occupied();
        let (sizing, unmoved) = (&heap().sizing, heap().unmoved.lock().occupied());
        let young = sizing.allocated();
        // Copies may leave a third of their blocks unused.
        let room = (sizing.room_for_copies(plan, unmoved, resident_bytes))
            .min(ceiling.saturating_sub(occupied) * 2 / 3);
        let compacts = plan.compacts;
        blocks::ration_copies((compacts || !plan.is_full() && room < young).then_some(room));
        if compacts && !sizing.is_stressed() {
            blocks::choose_sparsest(room - young.min(room / 2));
        }
        if plan.is_full() {
            pages::forget_large_survivors();
            blocks::forget_survivors();
        }
        let limit = if compacts {
            ceiling
        } else {
            ceiling.min(occupied + occupied / 16)
        };
        COPY_LIMIT_BYTES.store(limit, Relaxed);
        let options = Arc::as_ptr(&self.mmtk.get_plan().base().options).cast_mut();
        // SAFETY: by the caller's promise nobody is reading the options. MMTk reads this one anew
        // for each block of each full collection, and keeps no reference to it.
        unsafe { (*options).immix_defrag_every_block.set(compacts) };
    }
}

/// Leaves every decision to `sizing.rs`.
struct NeverTrigger;

impl GCTriggerPolicy<Java> for NeverTrigger {
    fn is_gc_required(
        &self,
        _space_full: bool,
        _space: Option<SpaceStats<Java>>,
        _plan: &dyn mmtk::Plan<VM = Java>,
    ) -> bool {
        false
    }

    fn is_heap_full(&self, _plan: &dyn mmtk::Plan<VM = Java>) -> bool {
        false
    }

    fn get_current_heap_size_in_pages(&self) -> usize {
        COPY_LIMIT_BYTES.load(Relaxed) / BYTES_IN_PAGE
    }

    /// MMTk refuses any larger object, and gives each space that lies apart twice this much.
    fn get_max_heap_size_in_pages(&self) -> usize {
        let bytes = if spaces_lie_apart() {
            SPACE_BYTES / 2
        } else {
            heap().sizing.max()
        };
        bytes / BYTES_IN_PAGE
    }

    fn can_heap_size_grow(&self) -> bool {
        true
    }
}
