//! The executable and libraries that code addresses belong to, and their unwind tables.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use framehop::{ExplicitModuleSectionInfo, Module};
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry, LittleEndian,
    Register, UnwindContext, UnwindSection,
};
use parking_lot::Mutex;

use crate::os::{self, MappedObject};

const ADDRESS_BYTES: u8 = size_of::<usize>() as u8;

pub(super) type Bytes = Arc<[u8]>;
type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// The executable, or a shared library.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LoadedObject {
    /// The file that it was loaded from.
    pub path: PathBuf,
    /// What the loader added to the addresses in that file.
    pub bias: usize,
}

impl LoadedObject {
    /// The object in which `address` lies.
    pub fn containing(address: usize) -> Option<Self> {
        os::with_object_at(address, |object| Some(Self::of(object)))
    }

    fn of(object: &MappedObject<'_>) -> Self {
        let is_executable = object.path.as_os_str().is_empty();
        // The link still opens if the executable was replaced on disk.
        let path = if is_executable {
            "/proc/self/exe".into()
        } else {
            object.path.into()
        };
        Self {
            path,
            bias: object.bias,
        }
    }
}

/// One object's unwind table. It is a copy, because a library may be unloaded during a walk.
pub(super) struct UnwindTable {
    object: LoadedObject,
    pub(super) code: Range<usize>,
    index: Section,
    entries: Section,
}

struct Section {
    address: u64,
    bytes: Bytes,
}

impl Section {
    fn range_in_file(&self, bias: u64) -> Option<Range<u64>> {
        let start = self.address.wrapping_sub(bias);
        Some(start..start + self.bytes.len() as u64)
    }
}

static TABLES: Mutex<Vec<Arc<UnwindTable>>> = Mutex::new(Vec::new());

impl UnwindTable {
    /// The table of the object that is loaded at `address` now.
    pub(super) fn covering(address: usize) -> Option<Arc<Self>> {
        os::with_object_at(address, |object| {
            let (identity, code) = (
                LoadedObject::of(object),
                object.segment_containing(address)?,
            );
            let mut tables = TABLES.lock();
            tables.retain(|table| !table.overlaps(&code) || table.object == identity);
            if let Some(table) = tables.iter().find(|table| table.code == code) {
                return Some(Arc::clone(table));
            }
            tables.push(Arc::new(Self::copy(object, identity, code)?));
            tables.last().cloned()
        })
    }

    fn copy(mapped: &MappedObject<'_>, object: LoadedObject, code: Range<usize>) -> Option<Self> {
        let range = mapped.eh_frame_hdr()?;
        let bytes = mapped.bytes_from(range.start)?.get(..range.len())?;
        let index = Section {
            address: range.start as u64,
            bytes: bytes.into(),
        };
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.address);
        let header = EhFrameHdr::new(bytes, LittleEndian)
            .parse(&bases, ADDRESS_BYTES)
            .ok()?;
        let address = header.eh_frame_ptr().direct().ok()?;
        // Program headers do not say where the entries end.
        let entries = Section {
            address,
            bytes: mapped.bytes_from(address as usize)?.into(),
        };
        Some(Self {
            object,
            code,
            index,
            entries,
        })
    }

    pub(super) fn overlaps(&self, code: &Range<usize>) -> bool {
        self.code.start < code.end && code.start < self.code.end
    }

    /// The start of the function that contains `address`. It needs no symbols.
    pub(super) fn function_containing(&self, address: usize) -> Option<usize> {
        let (function, ..) = self.entry_for(address)?;
        Some(function.initial_address() as usize)
    }

    /// The register from which the frame that is executing `address` is found, if it is just one.
    pub(super) fn frame_base(&self, address: usize) -> Option<Register> {
        let (function, entries, bases) = self.entry_for(address)?;
        let mut context = UnwindContext::new();
        let row = function.unwind_info_for_address(&entries, &bases, &mut context, address as u64);
        match row.ok()?.cfa() {
            CfaRule::RegisterAndOffset { register, .. } => Some(*register),
            CfaRule::Expression(_) => None,
        }
    }

    /// The entry of the function that contains `address`, and what it takes to read that.
    fn entry_for(
        &self,
        address: usize,
    ) -> Option<(
        FrameDescriptionEntry<Reader<'_>>,
        EhFrame<Reader<'_>>,
        BaseAddresses,
    )> {
        let bases = BaseAddresses::default()
            .set_eh_frame_hdr(self.index.address)
            .set_eh_frame(self.entries.address);
        let header = EhFrameHdr::new(&self.index.bytes, LittleEndian);
        let header = header.parse(&bases, ADDRESS_BYTES).ok()?;
        let entries = EhFrame::new(&self.entries.bytes, LittleEndian);
        let function = header.table()?.fde_for_address(
            &entries,
            &bases,
            address as u64,
            EhFrame::cie_from_offset,
        );
        Some((function.ok()?, entries, bases))
    }

    pub(super) fn to_module(&self) -> Module<Bytes> {
        let bias = self.object.bias as u64;
        let sections = ExplicitModuleSectionInfo {
            eh_frame_svma: self.entries.range_in_file(bias),
            eh_frame: Some(self.entries.bytes.clone()),
            eh_frame_hdr_svma: self.index.range_in_file(bias),
            eh_frame_hdr: Some(self.index.bytes.clone()),
            ..Default::default()
        };
        Module::new(
            String::new(),
            self.code.start as u64..self.code.end as u64,
            bias,
            sections,
        )
    }
}
