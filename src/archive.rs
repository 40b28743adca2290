//! Writing a `.tgz`. The same files give the same bytes on every machine and in every release.

use std::io;

use tar::{Builder, EntryType, Header};

use crate::{
    domain::{Files, Name, files},
    syntax::tgz::Layout,
};

/// 2000-01-01. GNU tar warns about a time of zero.
const MODIFIED: u64 = 946_684_800;
const LEVEL: u8 = 4;
/// Deflate, no flags, no time, unknown system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];

pub(crate) fn pack(name: &Name, layout: Layout, files: &Files) -> io::Result<Vec<u8>> {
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
            Layout::Flat => path.clone(),
        };
        tar.append_data(&mut header, path, &blob.bytes()[..])?;
    }
    Ok(gzip(&tar.into_inner()?))
}

/// The compressor is called directly, since any crate in a build can switch flate2's back end.
fn gzip(bytes: &[u8]) -> Vec<u8> {
    let deflated = miniz_oxide::deflate::compress_to_vec(bytes, LEVEL);
    let checksum = crc32fast::hash(bytes).to_le_bytes();
    let length = (bytes.len() as u32).to_le_bytes();
    [&GZIP_HEADER[..], &deflated, &checksum, &length].concat()
}

#[cfg(test)]
mod tests {
    use super::{Layout, pack};
    use crate::{
        domain::{Blob, Digest, Files, files},
        syntax::tgz::unpack,
    };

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
        .map(|(path, text)| (path.to_owned(), Blob::new(text.to_owned())))
        .into()
    }

    /// If this fails, published digests would change. Fix the cause, never these values.
    #[test]
    fn the_bytes_are_frozen() {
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
    fn what_is_packed_unpacks() {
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
