//! Where the boot loader finds classes: `--patch-module`, the JDK's image, `-Xbootclasspath/a:`.

use std::ffi::{CString, OsStr, c_char, c_void};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use libloading::Library;
use parking_lot::Mutex;
use zip::ZipArchive;

use super::Module;
use crate::boot;
use crate::prelude::*;

pub(crate) struct BootPath {
    image: Image,
    patches: Vec<(&'static str, Place)>,
    appended: boxcar::Vec<Place>,
}

pub(super) struct Found {
    pub(super) bytes: Vec<u8>,
    pub(super) source: String,
    pub(super) is_in_image: bool,
}

impl BootPath {
    pub(crate) fn get() -> &'static Self {
        static PATH: LazyLock<BootPath> = LazyLock::new(|| {
            let options = boot::options();
            let patches = options.patched_modules.iter();
            BootPath {
                image: Image::open(&boot::jdk().home.join("lib"))
                    .unwrap_or_else(|error| boot::fail(error)),
                patches: patches
                    .flat_map(|(module, paths)| {
                        paths.iter().map(|path| (module.as_str(), Place::new(path)))
                    })
                    .collect(),
                appended: options
                    .boot_class_path
                    .iter()
                    .map(|path| Place::new(path))
                    .collect(),
            }
        });
        &PATH
    }

    /// Adds a folder or a jar, after all the others.
    pub(crate) fn append(&self, path: &Path) {
        self.appended.push(Place::new(path));
    }

    /// `module` is the one that has the class's package, if any has.
    pub(super) fn find(&self, class: Name<'_>, module: Option<&Module>) -> Option<Found> {
        let file = [class.0, b".class"].concat();
        let early = Some(Module::base()).filter(|base| base.object().is_none());
        let in_module = module.or(early).and_then(|module| {
            let name = module.name.as_deref()?;
            let mut patches = self.patches.iter().filter(|(patched, _)| *patched == name);
            patches
                .find_map(|(_, place)| place.read(&file))
                .or_else(|| {
                    let bytes = self.image.read(name, &file)?;
                    Some(Found {
                        bytes,
                        source: format!("jrt:/{name}"),
                        is_in_image: true,
                    })
                })
        });
        in_module.or_else(|| {
            self.appended
                .iter()
                .filter(|_| module.is_none())
                .find_map(|(_, place)| place.read(&file))
        })
    }

    /// The appended folder or jar that has `class`.
    pub(crate) fn appended_place_of(&self, class: Name<'_>) -> Option<String> {
        self.find(class, None).map(|found| found.source)
    }
}

/// A folder or a jar. As with `java`, one that cannot be read has no classes.
struct Place {
    path: PathBuf,
    jar: OnceLock<Option<Mutex<ZipArchive<File>>>>,
}

impl Place {
    fn new(path: &Path) -> Self {
        Self {
            path: path.into(),
            jar: OnceLock::new(),
        }
    }

    fn read(&self, file: &[u8]) -> Option<Found> {
        let open = || {
            Some(Mutex::new(
                ZipArchive::new(File::open(&self.path).ok()?).ok()?,
            ))
        };
        let mut bytes = Vec::new();
        match self.jar.get_or_init(open) {
            Some(jar) => {
                _ = jar
                    .lock()
                    .by_name(&Name(file).to_string())
                    .ok()?
                    .read_to_end(&mut bytes)
                    .ok()?
            }
            None => bytes = fs::read(self.path.join(OsStr::from_bytes(file))).ok()?,
        }
        Some(Found {
            bytes,
            source: self.path.display().to_string(),
            is_in_image: false,
        })
    }
}

type Handle = *mut c_void;
type Open = unsafe extern "C" fn(*const c_char, *mut i32) -> Handle;
type FindResource =
    unsafe extern "C" fn(Handle, *const c_char, *const c_char, *const c_char, *mut i64) -> i64;
type GetResource = unsafe extern "C" fn(Handle, i64, *mut u8, i64) -> i64;

/// `lib/modules`, read through the JDK's own libjimage.
struct Image {
    handle: Handle,
    find: FindResource,
    get: GetResource,
    _library: Library,
}

// SAFETY: an open image is only read, and HotSpot too shares one among threads.
unsafe impl Send for Image {}
// SAFETY: as above.
unsafe impl Sync for Image {}

impl Image {
    fn open(folder: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let (path, mut code) = (folder.join("modules"), 0);
        // SAFETY: the library is the JDK's, and these are the types that its header declares.
        unsafe {
            let library = Library::new(folder.join("libjimage.so"))?;
            let open = *library.get::<Open>(b"JIMAGE_Open")?;
            let handle = open(
                CString::new(path.as_os_str().as_bytes())?.as_ptr(),
                &raw mut code,
            );
            if handle.is_null() {
                return Err(format!("{} is no module image (error {code})", path.display()).into());
            }
            let (find, get) = (
                *library.get(b"JIMAGE_FindResource")?,
                *library.get(b"JIMAGE_GetResource")?,
            );
            Ok(Self {
                handle,
                find,
                get,
                _library: library,
            })
        }
    }

    fn read(&self, module: &str, file: &[u8]) -> Option<Vec<u8>> {
        let (module, file, mut size) = (CString::new(module).ok()?, CString::new(file).ok()?, 0);
        // SAFETY: the strings end in NUL, and the buffer has the size that the image gave.
        unsafe {
            let location = (self.find)(
                self.handle,
                module.as_ptr(),
                c"25".as_ptr(),
                file.as_ptr(),
                &raw mut size,
            );
            (location != 0).then(|| {
                let mut bytes = vec![0; size as usize];
                (self.get)(self.handle, location, bytes.as_mut_ptr(), size);
                bytes
            })
        }
    }
}
