//! Writes `.tgz` archives. The same files give the same bytes on every machine and in every
//! release.

use std::io;

use charthouse_core::{Files, Name, files};
use tar::{Builder, EntryType, Header};

use crate::tgz::Layout;

/// The modification time of every file, 2000-01-01. It isn't zero, because GNU tar warns about
/// that.
const MODIFIED: u64 = 946_684_800;
const COMPRESSION_LEVEL: u8 = 4;
/// A gzip header for deflate, with no flags, no time and an unknown operating system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];

pub fn pack(name: &Name, layout: Layout, files: &Files) -> io::Result<Vec<u8>> {
    let mut tar = Builder::new(Vec::with_capacity(
        files::total_bytes(files) + 1024 * (files.len() + 1),
    ));
    for (path, blob) in files {
        let mut header = Header::new_gnu();
        header.set_entry_type(EntryType::Regular);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(MODIFIED);
        header.set_size(blob.bytes().len() as u64);
        let path = match layout {
            Layout::TopFolder => format!("{name}/{path}"),
            Layout::Flat => path.to_string(),
        };
        tar.append_data(&mut header, path, &blob.bytes()[..])?;
    }
    Ok(gzip(&tar.into_inner()?))
}

/// Calls the compressor directly, because any crate in the build can switch flate2's backend.
fn gzip(bytes: &[u8]) -> Vec<u8> {
    let deflated = miniz_oxide::deflate::compress_to_vec(bytes, COMPRESSION_LEVEL);
    let checksum = crc32fast::hash(bytes).to_le_bytes();
    let length = (bytes.len() as u32).to_le_bytes();
    [&GZIP_HEADER[..], &deflated, &checksum, &length].concat()
}

#[cfg(test)]
mod tests {
    use charthouse_core::{Blob, Digest, Files, files};

    use super::{Layout, pack};
    use crate::tgz::unpack;

    fn sample() -> Files {
        let long = format!("{}/é.yaml", "long".repeat(40));
        let varied: String = (0..40_000_u64)
            .map(|n| format!("key{}: {}\n", n % 97, n * n))
            .collect();
        [
            ("Chart.yaml", "name: x\n"),
            ("a/b", ""),
            ("a.b", &varied),
            (&long, "x"),
        ]
        .map(|(path, text)| (path.parse().unwrap(), Blob::new(text.to_owned())))
        .into()
    }

    /// If this test fails, published digests would change. Fix the cause, and never update these
    /// values.
    #[test]
    fn archive_bytes_never_change() {
        let digest = |layout| Digest::of(pack(&"x".parse().unwrap(), layout, &sample()).unwrap());
        assert_eq!(
            [
                digest(Layout::TopFolder),
                digest(Layout::Flat),
                files::content_digest(&sample())
            ]
            .map(|digest| digest.to_string()),
            [
                "798cee7748d399bded893f7083a160bbd930e632a472bd25f9bd73dea65b7057",
                "550671477fa559b034f95154314e6a7526b5396ba7df0b5263bbcd93649781ce",
                "ceb04794c2c3bcc05982f4e33c765eb9a53a513b009071510d2103564363cf9e"
            ]
        );
    }

    #[test]
    fn packed_files_unpack_unchanged() {
        for layout in [Layout::TopFolder, Layout::Flat] {
            let archive = pack(&"x".parse().unwrap(), layout, &sample()).unwrap();
            let files = unpack(&archive, layout).unwrap();
            assert_eq!(
                files::content_digest(&files),
                files::content_digest(&sample())
            );
        }
    }
}
