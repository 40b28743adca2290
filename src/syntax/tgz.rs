//! Reading a `.tgz` into memory, whoever made it.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use tar::EntryType;

use crate::domain::{Blob, Digest, Files, Kind, files, limits, shorten};

/// Whether an archive's files are under one folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    TopFolder,
    Flat,
}

impl From<Kind> for Layout {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Helm | Kind::Dm => Self::TopFolder,
            // kpm looks for `kcl.mod` at the top.
            Kind::Kcl => Self::Flat,
        }
    }
}

/// Why an archive is refused.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("it is not a whole .tgz ({0})")]
    Damaged(#[from] io::Error),
    #[error("the path {path:?} {fault}")]
    UnsafePath { path: String, fault: String },
    #[error("{0:?} is not a regular file")]
    NotAFile(String),
    #[error("{0:?} is not in a top folder")]
    NoTopFolder(String),
    #[error(
        "it unpacks to more than the limit of {}",
        limits::size(limits::VERSION_BYTES)
    )]
    TooLarge,
    #[error("it holds more than the limit of {} files", limits::VERSION_FILES)]
    TooManyFiles,
    #[error("it does not have the SHA-256 {0}; get it again")]
    OtherBytes(Digest),
    #[error("its files do not have the digest {0}; get it again")]
    OtherFiles(Digest),
}

/// Unpacks a version's archive, if its bytes have `sha256` and its files have `digest`.
pub(crate) fn unpack_verified(
    archive: &[u8],
    kind: Kind,
    sha256: Digest,
    digest: Digest,
) -> Result<Files, Refusal> {
    if Digest::of(archive) != sha256 {
        return Err(Refusal::OtherBytes(sha256));
    }
    let files = unpack(archive, kind.into())?;
    match files::content_digest(&files) == digest {
        true => Ok(files),
        false => Err(Refusal::OtherFiles(digest)),
    }
}

/// Unpacks an archive of either layout.
pub(crate) fn unpack_any(archive: &[u8]) -> Result<Files, Refusal> {
    match unpack(archive, Layout::TopFolder) {
        Err(Refusal::NoTopFolder(_)) => unpack(archive, Layout::Flat),
        other => other,
    }
}

pub(crate) fn unpack(archive: &[u8], layout: Layout) -> Result<Files, Refusal> {
    // Headers and long names are read into memory too, so the stream is capped as a whole.
    let most = limits::VERSION_BYTES + limits::VERSION_FILES * 4 * limits::PATH_BYTES;
    let mut tar = tar::Archive::new(MultiGzDecoder::new(archive).take(most as u64));
    let files = entries(&mut tar, layout);
    let mut rest = tar.into_inner();
    // The checksum comes after the last entry.
    let files = files.and_then(|files| Ok(io::copy(&mut rest, &mut io::sink()).map(|_| files)?));
    match rest.limit() {
        0 => Err(Refusal::TooLarge),
        _ => files,
    }
}

fn entries(tar: &mut tar::Archive<impl Read>, layout: Layout) -> Result<Files, Refusal> {
    let mut files = Files::new();
    let mut room = limits::VERSION_BYTES;
    for (index, entry) in tar.entries()?.enumerate() {
        let mut entry = entry?;
        let full = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let shown = || shorten(&full, 200);
        if index >= limits::VERSION_FILES {
            return Err(Refusal::TooManyFiles);
        }
        match entry.header().entry_type() {
            EntryType::Regular => {}
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            _ => return Err(Refusal::NotAFile(shown())),
        }
        let path = match (layout, full.split_once('/')) {
            (Layout::Flat, _) => full.as_str(),
            (Layout::TopFolder, Some((top, path))) if !matches!(top, "" | "." | "..") => path,
            (Layout::TopFolder, _) => return Err(Refusal::NoTopFolder(shown())),
        };
        let is_text = std::str::from_utf8(&entry.path_bytes()).is_ok();
        let fault = if is_text {
            files::path_fault(path)
        } else {
            Some("is not UTF-8".to_owned())
        };
        if let Some(fault) = fault {
            return Err(Refusal::UnsafePath {
                path: shown(),
                fault,
            });
        }
        let size = usize::try_from(entry.size()).map_err(|_| Refusal::TooLarge)?;
        room = room.checked_sub(size).ok_or(Refusal::TooLarge)?;
        let mut bytes = vec![0; size];
        entry.read_exact(&mut bytes)?;
        files.insert(path.to_owned(), Blob::new(bytes));
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};
    use tar::{Builder, EntryType, Header};

    use super::{Layout, unpack};

    fn refusal(path: &str, kind: EntryType, size: u64) -> String {
        let mut header = Header::new_old();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        why(&gzip(header.as_bytes()))
    }

    #[test]
    fn each_refusal_says_why() {
        assert!(refusal("x/../../y", EntryType::Regular, 0).contains("does not stay inside"));
        assert!(refusal("/etc/y", EntryType::Regular, 0).contains("top folder"));
        assert!(refusal("x/link", EntryType::Symlink, 0).contains("not a regular file"));
        assert!(refusal("x/bomb", EntryType::Regular, 1 << 32).contains("limit of 100 MiB"));
        assert!(refusal("x/cut", EntryType::Regular, 10).contains("not a whole .tgz"));
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(bytes).unwrap();
        gzip.finish().unwrap()
    }

    fn entry(path: &str, kind: EntryType) -> Vec<u8> {
        let (mut tar, mut header) = (Builder::new(Vec::new()), Header::new_gnu());
        header.set_entry_type(kind);
        header.set_size(0);
        tar.append_data(&mut header, path, &[][..]).unwrap();
        tar.get_ref().clone()
    }

    fn why(archive: &[u8]) -> String {
        unpack(archive, Layout::TopFolder).unwrap_err().to_string()
    }

    #[test]
    fn a_refusal_quotes_little_of_a_long_path() {
        for kind in [EntryType::Regular, EntryType::Symlink] {
            assert!(why(&gzip(&entry(&"a".repeat(100_000), kind))).len() < 300);
        }
    }

    #[test]
    fn the_limits_hold_for_what_is_no_file() {
        let folder = gzip(&entry("x/a", EntryType::Directory));
        assert!(why(&folder.repeat(20_001)).contains("limit of 20000 files"));
        let padding = gzip(&vec![0; 1 << 20]).repeat(200);
        assert!(why(&[folder, padding].concat()).contains("limit of 100 MiB"));
    }
}
