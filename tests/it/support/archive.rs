//! Reads and builds `.tgz` files without using any of the program's own code.

use std::{collections::BTreeMap, io::Read};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use sha2::{Digest, Sha256};

/// Returns an archive's files as text, by path.
pub(crate) fn unpack(archive: &[u8]) -> BTreeMap<String, String> {
    let as_text =
        |(path, bytes): (_, Vec<u8>)| (path, String::from_utf8_lossy(&bytes).into_owned());
    entries(archive).into_iter().map(as_text).collect()
}

/// Checks whether `bytes` contain `secret`, also inside nested archives.
pub(crate) fn reveals(bytes: &[u8], secret: &str) -> bool {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return String::from_utf8_lossy(bytes).contains(secret);
    }
    entries(bytes)
        .iter()
        .any(|(_, bytes)| reveals(bytes, secret))
}

fn entries(archive: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut tar = tar::Archive::new(GzDecoder::new(archive));
    let files = tar.entries().unwrap().map(|entry| {
        let (mut entry, mut bytes) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (entry.path().unwrap().display().to_string(), bytes)
    });
    files.collect()
}

/// Builds an archive from `(path, text)` pairs.
pub(crate) fn pack(files: &[(&str, &str)]) -> Vec<u8> {
    pack_bytes(&Vec::from_iter(
        files.iter().map(|(path, text)| (*path, text.as_bytes())),
    ))
}

/// Builds an archive from `(path, content)` pairs.
pub(crate) fn pack_bytes(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        // The library would normalize the path, and some tests need an irregular one.
        match header.as_old_mut().name.get_mut(..path.len()) {
            Some(name) => {
                name.copy_from_slice(path.as_bytes());
                header.set_cksum();
                tar.append(&header, *content).unwrap();
            }
            None => tar.append_data(&mut header, path, *content).unwrap(),
        }
    }
    tar.into_inner().unwrap().finish().unwrap()
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
