//! Properties of unpacking and packing archives.

use std::{
    io::Write,
    path::{Component, Path},
};

use charthouse_core::{Files, files, limits};
use charthouse_syntax::tgz::{Layout, pack, unpack};
use flate2::{Compression, write::GzEncoder};
use tar::Header;

use crate::assert_readable;

/// Unpacks `input`. If it is not gzip data, it is treated as a tar file whose checksums need
/// repairing, since nearly every mutation would otherwise fail on a checksum.
pub fn archive(input: &[u8]) {
    let archive = match input {
        [0x1f, 0x8b, ..] => input.to_vec(),
        tar => gzip_with_checksums(tar),
    };
    for layout in [Layout::TopFolder, Layout::Flat] {
        match unpack(&archive, layout) {
            Ok(files) => assert_safe_and_repacks(&files, layout),
            Err(error) => assert_readable(&error.to_string()),
        }
    }
}

fn gzip_with_checksums(tar: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    for block in tar.chunks(512) {
        let mut header = Header::new_old();
        header.as_mut_bytes().fill(0);
        header.as_mut_bytes()[..block.len()].copy_from_slice(block);
        if header.cksum().is_ok() {
            header.set_cksum();
        }
        gzip.write_all(header.as_bytes()).expect("it is in memory");
    }
    gzip.finish().expect("it is in memory")
}

fn assert_safe_and_repacks(files: &Files, layout: Layout) {
    assert!(files.len() <= limits::VERSION_FILES);
    assert!(files::total_bytes(files) <= limits::VERSION_BYTES);
    for path in files.keys() {
        let segments: Vec<_> = Path::new(path.as_str()).components().collect();
        assert!(
            segments
                .iter()
                .all(|segment| matches!(segment, Component::Normal(_)))
        );
        assert!((1..=limits::PATH_DEPTH + 1).contains(&segments.len()));
        assert!(path.len() <= limits::PATH_BYTES && !path.contains(['\\', '\0', '\n']));
    }
    let name = "x".parse().expect("a name");
    let packed = pack(&name, layout, files).expect("what was unpacked packs");
    let again = unpack(&packed, layout).expect("what was packed unpacks");
    assert!(again.keys().eq(files.keys()));
    assert_eq!(files::content_digest(&again), files::content_digest(files));
}
