//! A safe layer over `perf_event_open`.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::time::ClockId;
use perf_event_open_sys::bindings::{self, perf_event_attr};
use perf_event_open_sys::{ioctls, perf_event_open};

const SAMPLE_FIELDS: u32 = bindings::PERF_SAMPLE_IDENTIFIER
    | bindings::PERF_SAMPLE_IP
    | bindings::PERF_SAMPLE_TID
    | bindings::PERF_SAMPLE_TIME
    | bindings::PERF_SAMPLE_CPU
    | bindings::PERF_SAMPLE_CALLCHAIN
    | bindings::PERF_SAMPLE_RAW;

/// The present, on the clock of all events.
pub fn monotonic_ns() -> u64 {
    let now = ClockId::CLOCK_MONOTONIC.now().map(Duration::from);
    now.unwrap_or_default().as_nanos() as u64
}

/// Those of an event that is not yet enabled, and gives a sample each time that it happens.
pub fn base_attributes(kind: u32, config: u64) -> perf_event_attr {
    let mut attributes = perf_event_attr {
        type_: kind,
        size: bindings::PERF_ATTR_SIZE_VER5,
        config,
        sample_type: SAMPLE_FIELDS.into(),
        clockid: libc::CLOCK_MONOTONIC,
        ..perf_event_attr::default()
    };
    attributes.sample_period = 1;
    attributes.set_disabled(1);
    attributes.set_use_clockid(1);
    attributes.set_sample_id_all(1);
    attributes
}

/// As a perf.data has them.
pub fn attribute_bytes(attributes: &perf_event_attr) -> &[u8] {
    let size = size_of_val(attributes).min(attributes.size as usize);
    // SAFETY: the struct is at least that long, and is all integers with no padding.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(attributes).cast(), size) }
}

#[derive(Debug)]
pub struct KernelEvent(OwnedFd);

impl KernelEvent {
    /// Without a tid, it is of every thread on the CPU.
    pub fn open(mut attributes: perf_event_attr, tid: Option<u32>, cpu: u16) -> io::Result<Self> {
        const NONE: i32 = -1;
        let tid = tid.map_or(NONE, u32::cast_signed);
        // SAFETY: the attributes state their own size, and nothing else has the new descriptor.
        unsafe {
            let fd = perf_event_open(
                &raw mut attributes,
                tid,
                cpu.into(),
                NONE,
                bindings::PERF_FLAG_FD_CLOEXEC.into(),
            );
            Ok(Self(OwnedFd::from_raw_fd(Errno::result(fd)?)))
        }
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    /// Applies to the copies that child threads have inherited too.
    pub fn set_enabled(&self, is_enabled: bool) {
        let request = if is_enabled {
            ioctls::ENABLE
        } else {
            ioctls::DISABLE
        };
        // SAFETY: these requests take no pointer, and cannot fail on an event.
        unsafe { request(self.0.as_raw_fd(), 0) };
    }

    /// Sends its records to the buffer of another event on the same CPU.
    pub fn send_to(&self, owner: &Self) -> io::Result<()> {
        // SAFETY: the request takes a descriptor.
        Errno::result(unsafe { ioctls::SET_OUTPUT(self.0.as_raw_fd(), owner.0.as_raw_fd()) })?;
        Ok(())
    }

    /// Keeps only the samples of a tracepoint for which a condition on its fields holds.
    pub fn set_filter(&self, condition: &str) -> io::Result<()> {
        let condition = CString::new(condition)?;
        // SAFETY: the request only reads the text, which ends in a zero.
        Errno::result(unsafe {
            ioctls::SET_FILTER(self.0.as_raw_fd(), condition.as_ptr().cast_mut())
        })?;
        Ok(())
    }
}

impl AsFd for KernelEvent {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
