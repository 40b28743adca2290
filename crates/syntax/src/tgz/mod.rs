//! Writes and reads `.tgz` archives.

mod layout;
mod pack;
mod unpack;

pub use layout::Layout;
pub use pack::pack;
pub use unpack::{UnpackError, unpack, unpack_any, unpack_verified};
