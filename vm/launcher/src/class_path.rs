//! What the launcher itself knows about class paths and jars.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::Exit;

/// Replaces each `FOLDER/*` by the folder's jars, if it has any.
pub(crate) fn expand_wildcards(class_path: &OsStr) -> OsString {
    let mut entries = Vec::new();
    for entry in env::split_paths(class_path) {
        match jars_meant_by(&entry).filter(|jars| !jars.is_empty()) {
            Some(jars) => entries.extend(jars),
            None => entries.push(entry.into_os_string()),
        }
    }
    entries.join(OsStr::new(":"))
}

fn jars_meant_by(entry: &Path) -> Option<Vec<OsString>> {
    let prefix = entry.as_os_str().as_bytes().strip_suffix(b"*")?;
    if prefix.last().is_some_and(|&last| last != b'/') || entry.exists() {
        return None;
    }
    let folder = Path::new(OsStr::from_bytes(prefix));
    let is_jar = |name: &OsString| {
        let name = name.as_bytes();
        (name.ends_with(b".jar") || name.ends_with(b".JAR")) && !name.contains(&b':')
    };
    let mut jars: Vec<OsString> = fs::read_dir(folder.join("."))
        .ok()?
        .filter_map(|file| Some(file.ok()?.file_name()))
        .filter(is_jar)
        .map(|name| folder.join(name).into())
        .collect();
    // `java` promises no order. This one is at least the same on every machine.
    jars.sort();
    Some(jars)
}

/// The entries of a path in which an empty one means nothing.
pub(crate) fn entries(path: &OsStr) -> impl Iterator<Item = PathBuf> {
    env::split_paths(path).filter(|entry| !entry.as_os_str().is_empty())
}

/// Gives `java`'s two errors for a `-jar` that is no zip file. The JDK finds every other fault.
pub(crate) fn check_jar(jar: &OsStr) -> Result<(), Exit> {
    let error = |what: &str| Exit::error(format_args!("Error: {what} jarfile {}", jar.display()));
    let file = File::open(jar).map_err(|_| error("Unable to access"))?;
    match has_end_record(file) {
        Ok(true) => Ok(()),
        Ok(false) | Err(_) => Err(error("Invalid or corrupt")),
    }
}

fn has_end_record(mut zip: File) -> io::Result<bool> {
    // The record has 22 bytes, and only a comment can follow it.
    const REACH: u64 = 22 + u16::MAX as u64;
    zip.seek(SeekFrom::Start(zip.metadata()?.len().saturating_sub(REACH)))?;
    let mut tail = Vec::new();
    zip.take(REACH).read_to_end(&mut tail)?;
    Ok(tail.windows(4).any(|bytes| bytes == b"PK\x05\x06"))
}
