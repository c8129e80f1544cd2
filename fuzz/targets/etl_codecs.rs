//! One compressed ETL buffer: a byte picks the codec, and two give the expanded size.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [codec, low, high, stream @ ..] = data else { return };
    let mut file = [0; 72 + 328 + 72];
    let mut set = |offset: usize, value: u32| file[offset..][..4].copy_from_slice(&value.to_le_bytes());
    // The first buffer, with a logfile header whose clock is system time.
    for (offset, value) in
        [(0, 400), (44, 2 + u32::from(codec % 3)), (48, 400), (72, 0xc002_0002), (76, 328), (104 + 272, 2)]
    {
        set(offset, value);
    }
    set(400, 72 + stream.len() as u32);
    set(400 + 48, 72 + u32::from(u16::from_le_bytes([*low, *high])));
    set(400 + 52, 0x40);
    wakegraph_fuzz::analyse(&[&file, stream].concat());
});
