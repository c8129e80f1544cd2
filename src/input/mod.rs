//! Reads inputs of any format, through any compression.

mod archive;
#[cfg(feature = "cli")]
mod check_result;
mod chrome_json;
mod contents;
mod foreign;
mod formats;
mod gzip;
mod live;
mod reader;
mod running_sum;
mod stream;
mod traces;
mod unpack;
mod zstd;

#[cfg(feature = "cli")]
pub(crate) use check_result::{CHECK_RESULT_KEY, read_check_result};
pub(crate) use contents::Contents;
pub use contents::Input;
pub use formats::Format;
pub use live::Live;
pub use reader::Reader;
