//! Reads inputs of any format, through any compression.

mod archive;
mod foreign;
mod formats;
mod gzip;
mod live;
mod opened;
mod reader;
mod stream;
mod traces;
mod unpack;
mod zstd;

pub use live::Live;
pub(crate) use opened::Contents;
pub use opened::Input;
pub use reader::Reader;
