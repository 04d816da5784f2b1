//! Installs conda-forge packages in the user's cache folder.
//!
//! A conda prefix cannot be moved once it is filled, so renaming cannot publish it. It is filled
//! under `<cache>/pirn/store/`, and the link `<cache>/pirn/<name>` is made last: whoever finds
//! that name finds a whole install.

use std::env;
use std::fs::File;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// Returns the prefix called `name`, first installing `packages` there if it is missing.
pub(crate) fn prefix(sh: &Shell, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let link = cache_dir()?.join(name);
    if !link.exists() {
        install(sh, name, packages, &link)
            .with_context(|| format!("cannot install {}", packages.join(" ")))?;
    }
    Ok(link)
}

fn install(sh: &Shell, name: &str, packages: &[&str], link: &Path) -> Result<()> {
    let conda = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(|program| on_path(program).next())
        .context("install micromamba, mamba or conda, and put it on PATH")?;

    let store = sh.create_dir(link.with_file_name("store"))?;
    let lock = File::create(store.join("lock"))?;
    lock.lock()?;
    if link.exists() {
        // Another xtask installed it while this one waited.
        return Ok(());
    }

    eprintln!("Installing {}", link.display());
    let prefix = store.join(name);
    sh.remove_path(&prefix)?;
    if link.is_symlink() {
        std::fs::remove_file(link)?;
    }
    let options = ["--yes", "--quiet", "--override-channels"];
    cmd!(sh, "{conda} create {options...} -c conda-forge -p {prefix}")
        .args(packages)
        .run()?;
    Ok(symlink(prefix, link)?)
}

fn cache_dir() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no cache folder: set XDG_CACHE_HOME or HOME")?;
    Ok(cache.join("pirn"))
}

/// Every file called `program` on `PATH`, in order.
pub(crate) fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    search_path()
        .into_iter()
        .map(move |folder| folder.join(program))
        .filter(|file| file.is_file())
}

/// The folders of `PATH`.
pub(crate) fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}
