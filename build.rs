//! Rebuilds the program when a folder that it embeds changes, and computes `SOURCE_HASH`.
//!
//! The server reuses what a data folder has cached only if the same source code wrote it.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::Path,
};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=registry-layout");
    let mut hasher = DefaultHasher::new();
    // A published package has no `crates/`. There, the exact version identifies each library.
    for folder in ["src", "crates"].map(Path::new) {
        if folder.is_dir() {
            println!("cargo::rerun-if-changed={}", folder.display());
            hash_folder(folder, &mut hasher)?;
        }
    }
    println!("cargo::rustc-env=SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}

fn hash_folder(folder: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        match path.is_dir() {
            true => hash_folder(&path, hasher)?,
            false => fs::read(path)?.hash(hasher),
        }
    }
    Ok(())
}
