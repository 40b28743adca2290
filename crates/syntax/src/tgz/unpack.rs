//! Unpacks an untrusted `.tgz` archive into memory.

use std::io::{self, Read};

use charthouse_core::{Blob, Digest, Files, PathError, files, limits, shorten};
use flate2::bufread::GzDecoder;
use tar::EntryType;

use super::Layout;

/// The reason why an archive is rejected.
#[derive(Debug, thiserror::Error)]
pub enum UnpackError {
    #[error("it is not a whole .tgz ({0})")]
    Corrupt(#[from] io::Error),
    #[error("the path {path:?} {reason}")]
    UnsafePath { path: String, reason: PathError },
    #[error("{0:?} is not a regular file")]
    NotAFile(String),
    #[error("{0:?} is not in a top folder")]
    NoTopFolder(String),
    #[error(
        "it unpacks to more than the limit of {}",
        limits::format_size(limits::VERSION_BYTES)
    )]
    TooLarge,
    #[error("it contains more than the limit of {} files", limits::VERSION_FILES)]
    TooManyFiles,
    #[error("it does not have the SHA-256 {0}; download it again")]
    ChecksumMismatch(Digest),
    #[error("its files do not have the digest {0}; download it again")]
    ContentDigestMismatch(Digest),
}

/// Unpacks a version's archive, and verifies `sha256` against its bytes and `digest` against its
/// files.
pub fn unpack_verified(
    archive: &[u8],
    layout: Layout,
    sha256: Digest,
    digest: Digest,
) -> Result<Files, UnpackError> {
    if Digest::of(archive) != sha256 {
        return Err(UnpackError::ChecksumMismatch(sha256));
    }
    let files = unpack(archive, layout)?;
    match files::content_digest(&files) == digest {
        true => Ok(files),
        false => Err(UnpackError::ContentDigestMismatch(digest)),
    }
}

/// Unpacks an archive of either layout.
pub fn unpack_any(archive: &[u8]) -> Result<Files, UnpackError> {
    match unpack(archive, Layout::TopFolder) {
        Err(UnpackError::NoTopFolder(_)) => unpack(archive, Layout::Flat),
        other => other,
    }
}

pub fn unpack(archive: &[u8], layout: Layout) -> Result<Files, UnpackError> {
    // Headers and long names are also read into memory, so the whole stream is limited.
    let max_stream_bytes = limits::VERSION_BYTES + limits::VERSION_FILES * 4 * limits::PATH_BYTES;
    let mut tar = tar::Archive::new(Members(GzDecoder::new(archive)).take(max_stream_bytes as u64));
    let files = read_entries(&mut tar, layout);
    let mut rest = tar.into_inner();
    // The gzip checksum comes after the last entry, so the stream must be read to its end.
    let files = files.and_then(|files| Ok(io::copy(&mut rest, &mut io::sink()).map(|_| files)?));
    match rest.limit() {
        0 => Err(UnpackError::TooLarge),
        _ => files,
    }
}

/// Decompresses each member of a gzip file. Zeros may follow the last one, because some versions of
/// `tar` pad their output.
struct Members<'a>(GzDecoder<&'a [u8]>);

impl Read for Members<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            let rest = *self.0.get_ref();
            if count > 0 || buffer.is_empty() || rest.iter().all(|&byte| byte == 0) {
                return Ok(count);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}

/// Returns an entry's path below its top folder as Helm reads it, or `None` if it has no top folder.
///
/// The top folder may be `.`, and a path with no slash at all may have backslashes in their place.
fn below_top_folder(full_path: &str) -> Option<String> {
    let separator = if full_path.contains('/') { '/' } else { '\\' };
    let (top, path) = full_path.split_once(separator)?;
    if matches!(top, "" | "..") {
        return None;
    }
    // A separator at either end is kept, so that the path is refused.
    let last = path.matches(separator).count();
    let kept = (path.split(separator).enumerate()).filter(|(index, segment)| match *segment {
        "." => *index == last,
        "" => *index == 0 || *index == last,
        _ => true,
    });
    Some(
        kept.map(|(_, segment)| segment)
            .collect::<Vec<_>>()
            .join("/"),
    )
}

fn read_entries(tar: &mut tar::Archive<impl Read>, layout: Layout) -> Result<Files, UnpackError> {
    let mut files = Files::new();
    let mut remaining_bytes = limits::VERSION_BYTES;
    for (index, entry) in tar.entries()?.enumerate() {
        let mut entry = entry?;
        let raw_path = entry.path_bytes().into_owned();
        let display_path = || shorten(&String::from_utf8_lossy(&raw_path), 200);
        if index >= limits::VERSION_FILES {
            return Err(UnpackError::TooManyFiles);
        }
        match entry.header().entry_type() {
            EntryType::Regular => {}
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            _ => return Err(UnpackError::NotAFile(display_path())),
        }
        let unsafe_path = |reason| UnpackError::UnsafePath {
            path: display_path(),
            reason,
        };
        let full_path = str::from_utf8(&raw_path).map_err(|_| unsafe_path(PathError::NotUtf8))?;
        let path = match layout {
            Layout::Flat => full_path.to_owned(),
            Layout::TopFolder => below_top_folder(full_path)
                .ok_or_else(|| UnpackError::NoTopFolder(display_path()))?,
        };
        let path = path.parse().map_err(unsafe_path)?;
        let size = usize::try_from(entry.size()).map_err(|_| UnpackError::TooLarge)?;
        remaining_bytes = remaining_bytes
            .checked_sub(size)
            .ok_or(UnpackError::TooLarge)?;
        let mut bytes = vec![0; size];
        entry.read_exact(&mut bytes)?;
        files.insert(path, Blob::new(bytes));
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};
    use tar::{Builder, EntryType, Header};

    use super::{Layout, unpack};

    fn entry_error(path: &str, kind: EntryType, size: u64) -> String {
        let mut header = Header::new_old();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        unpack_error(&gzip(header.as_bytes()))
    }

    #[test]
    fn each_error_gives_its_reason() {
        assert!(entry_error("x/../../y", EntryType::Regular, 0).contains("does not stay inside"));
        assert!(entry_error("/etc/y", EntryType::Regular, 0).contains("top folder"));
        assert!(entry_error("x/link", EntryType::Symlink, 0).contains("not a regular file"));
        assert!(entry_error("x/bomb", EntryType::Regular, 1 << 32).contains("limit of 100 MiB"));
        assert!(entry_error("x/cut", EntryType::Regular, 10).contains("not a whole .tgz"));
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

    fn unpack_error(archive: &[u8]) -> String {
        unpack(archive, Layout::TopFolder).unwrap_err().to_string()
    }

    #[test]
    fn errors_truncate_long_paths() {
        for kind in [EntryType::Regular, EntryType::Symlink] {
            assert!(unpack_error(&gzip(&entry(&"a".repeat(100_000), kind))).len() < 300);
        }
    }

    #[test]
    fn limits_also_apply_to_folders_and_padding() {
        let folder = gzip(&entry("x/a", EntryType::Directory));
        assert!(unpack_error(&folder.repeat(20_001)).contains("limit of 20000 files"));
        let padding = gzip(&vec![0; 1 << 20]).repeat(200);
        assert!(unpack_error(&[folder, padding].concat()).contains("limit of 100 MiB"));
    }
}
