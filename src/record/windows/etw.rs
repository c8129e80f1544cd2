//! Starts and stops the kernel session.
//!
//! ferrisetw starts only sessions that also flush to a listener every second, and cuts their file's
//! path at 200 letters. So the session is started here, with ferrisetw's flags.

use std::io;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

use ferrisetw::provider::kernel_providers;
use windows_sys::Win32::Foundation::{
    CloseHandle, ERROR_ACCESS_DENIED, ERROR_ALREADY_EXISTS, ERROR_BAD_PATHNAME, ERROR_DISK_FULL,
    ERROR_MORE_DATA, ERROR_NO_SYSTEM_RESOURCES, ERROR_PRIVILEGE_NOT_HELD, ERROR_SUCCESS,
    ERROR_WMI_INSTANCE_NOT_FOUND,
};
use windows_sys::Win32::Security::{
    AdjustTokenPrivileges, LookupPrivilegeValueW, SE_PRIVILEGE_ENABLED, SE_SYSTEM_PROFILE_NAME,
    TOKEN_ADJUST_PRIVILEGES, TOKEN_PRIVILEGES,
};
use windows_sys::Win32::System::Diagnostics::Etw::{
    CLASSIC_EVENT_ID, CONTROLTRACE_HANDLE, ControlTraceW, EVENT_TRACE_CONTROL_STOP,
    EVENT_TRACE_FILE_MODE_SEQUENTIAL, EVENT_TRACE_PROPERTIES, EVENT_TRACE_SYSTEM_LOGGER_MODE,
    StartTraceW, ThreadGuid, TraceSetInformation, TraceStackTracingInfo, WNODE_FLAG_TRACED_GUID,
};

use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::core::GUID;

use super::files::wide;
use crate::{Error, ErrorKind, Result};

const SESSION_NAME: &str = "wakegraph";
const SESSION_GUID: GUID = GUID::from_u128(0x7c1f_52a4_9e0b_4d63_8a55_3b6e_d0c9_41f7);
const CONTEXT_SWITCH: u8 = 36;
const READY_THREAD: u8 = 50;
const PERFORMANCE_COUNTER_CLOCK: u32 = 1;
/// ETW's own limit on a name or a path.
const MAX_NAME_UNITS: usize = 1024;

/// ETW wants the two names right after the properties.
#[repr(C)]
struct SessionProperties {
    header: EVENT_TRACE_PROPERTIES,
    name: [u16; MAX_NAME_UNITS],
    file: [u16; MAX_NAME_UNITS],
}

/// Whether this process has started the session, and not yet stopped it.
static IS_RUNNING: Mutex<bool> = Mutex::new(false);

/// Starts to write to a file, which has a plain path.
pub(super) fn start(file: &Path, max_megabytes: u32) -> Result<()> {
    let path = wide(file);
    let mut properties = properties(max_megabytes);
    let Some(room) = properties.file.get_mut(..path.len()) else {
        let text =
            format!("ETW takes no path of over {MAX_NAME_UNITS} letters; give -o a shorter one");
        return Err(Error::new(ErrorKind::InvalidOption, text));
    };
    room.copy_from_slice(&path);
    enable_profile_privilege();
    let mut handle = CONTROLTRACE_HANDLE::default();
    // SAFETY: the name ends in a zero, and the properties state their own size and layout.
    let code = unsafe {
        StartTraceW(
            &raw mut handle,
            wide(SESSION_NAME).as_ptr(),
            (&raw mut properties).cast(),
        )
    };
    check(code, "start an ETW session")?;
    *IS_RUNNING.lock().unwrap_or_else(PoisonError::into_inner) = true;
    check(enable_stacks(handle), "record stacks").inspect_err(|_| _ = stop())
}

/// Returns once the file is whole, whichever thread was the first to call it.
pub(super) fn stop() -> Result<()> {
    let mut is_running = IS_RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    if !std::mem::take(&mut *is_running) {
        return Ok(());
    }
    let mut properties = properties(0);
    // SAFETY: the name ends in a zero, and the properties state their own size and layout.
    let code = unsafe {
        ControlTraceW(
            CONTROLTRACE_HANDLE::default(),
            wide(SESSION_NAME).as_ptr(),
            (&raw mut properties).cast(),
            EVENT_TRACE_CONTROL_STOP,
        )
    };
    match code {
        // The first means that it has stopped, and that its last figures did not fit. With the
        // second it had ended by itself, at the limit of its file.
        ERROR_MORE_DATA | ERROR_WMI_INSTANCE_NOT_FOUND => Ok(()),
        _ => check(
            code,
            &format!("stop recording, which `logman stop {SESSION_NAME} -ets` also does"),
        ),
    }
}

fn check(code: u32, step: &str) -> Result<()> {
    let advice = match code {
        ERROR_SUCCESS => return Ok(()),
        ERROR_ACCESS_DENIED | ERROR_PRIVILEGE_NOT_HELD => "; run as administrator",
        ERROR_ALREADY_EXISTS => {
            "; another recording is running. If it was killed, run `logman stop wakegraph -ets`"
        }
        ERROR_BAD_PATHNAME => "; another session may be writing that file, so give -o another",
        ERROR_DISK_FULL => "; give -o a file on a drive with more room",
        ERROR_NO_SYSTEM_RESOURCES => {
            "; too many sessions are running, which `logman query -ets` lists"
        }
        _ => "",
    };
    let cause = io::Error::from_raw_os_error(code.cast_signed());
    Err(Error::new(
        ErrorKind::Io(cause.kind()),
        format!("cannot {step} ({cause}){advice}"),
    ))
}

fn properties(max_megabytes: u32) -> SessionProperties {
    let providers = [
        &kernel_providers::PROCESS_PROVIDER,
        &kernel_providers::THREAD_PROVIDER,
        &kernel_providers::IMAGE_LOAD_PROVIDER,
        &kernel_providers::CONTEXT_SWITCH_PROVIDER,
        &kernel_providers::THREAD_DISPATCHER_PROVIDER,
        &kernel_providers::DPC_PROVIDER,
        &kernel_providers::INTERRUPT_PROVIDER,
    ];
    let mut properties = SessionProperties {
        // With no flush timer, a buffer is written only when it is full.
        header: EVENT_TRACE_PROPERTIES {
            BufferSize: 1024,
            MinimumBuffers: 64,
            MaximumBuffers: 256,
            MaximumFileSize: max_megabytes,
            LogFileMode: EVENT_TRACE_FILE_MODE_SEQUENTIAL | EVENT_TRACE_SYSTEM_LOGGER_MODE,
            EnableFlags: providers
                .iter()
                .fold(0, |flags, provider| flags | provider.flags),
            LoggerNameOffset: std::mem::offset_of!(SessionProperties, name) as u32,
            LogFileNameOffset: std::mem::offset_of!(SessionProperties, file) as u32,
            ..EVENT_TRACE_PROPERTIES::default()
        },
        name: [0; MAX_NAME_UNITS],
        file: [0; MAX_NAME_UNITS],
    };

    let node = &mut properties.header.Wnode;
    node.BufferSize = size_of::<SessionProperties>() as u32;
    node.Guid = SESSION_GUID;
    node.Flags = WNODE_FLAG_TRACED_GUID;
    node.ClientContext = PERFORMANCE_COUNTER_CLOCK;
    properties
}

/// If this fails, so does [`enable_stacks`], which says why.
fn enable_profile_privilege() {
    let mut token = null_mut();
    let mut privileges = TOKEN_PRIVILEGES {
        PrivilegeCount: 1,
        ..Default::default()
    };
    privileges.Privileges[0].Attributes = SE_PRIVILEGE_ENABLED;
    // SAFETY: each pointer is to a local of the type asked for, and the token is closed once.
    unsafe {
        if LookupPrivilegeValueW(
            null(),
            SE_SYSTEM_PROFILE_NAME,
            &raw mut privileges.Privileges[0].Luid,
        ) != 0
            && OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &raw mut token) != 0
        {
            AdjustTokenPrivileges(token, 0, &raw const privileges, 0, null_mut(), null_mut());
            CloseHandle(token);
        }
    }
}

/// Returns the system's error code.
fn enable_stacks(session: CONTROLTRACE_HANDLE) -> u32 {
    let events = [CONTEXT_SWITCH, READY_THREAD].map(|opcode| CLASSIC_EVENT_ID {
        EventGuid: ThreadGuid,
        Type: opcode,
        Reserved: [0; 7],
    });
    // SAFETY: the buffer has the size that is stated for it.
    unsafe {
        TraceSetInformation(
            session,
            TraceStackTracingInfo,
            events.as_ptr().cast(),
            size_of_val(&events) as u32,
        )
    }
}
