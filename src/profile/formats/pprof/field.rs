//! The numbers of the fields that are walked on the wire, because decoding them whole would
//! allocate for every sample.

pub const SAMPLE: u64 = 2;
pub const MAPPING: u64 = 3;
pub const LOCATION: u64 = 4;
pub const FUNCTION: u64 = 5;
pub const STRING: u64 = 6;

pub const SAMPLE_LOCATION: u64 = 1;
pub const SAMPLE_VALUE: u64 = 2;
pub const SAMPLE_LABEL: u64 = 3;

/// The fields of a profile by their kind of value. Comments, 13, may be packed or not.
pub const OF_BYTES: [u64; 8] = [1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, 11, 13];
pub const OF_NUMBERS: [u64; 8] = [7, 8, 9, 10, 12, 13, 14, 15];
