//! Records with a kernel session of ETW. This is type-checked, and has never run on Windows.
//!
//! ferrisetw starts only sessions that also flush to a listener every second, and cuts their file's
//! path at 200 letters. So the session is started here.

use std::ffi::OsString;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::ptr::{null, null_mut};
use std::{fs, io};

use ferrisetw::provider::kernel_providers;
use windows_sys::Win32::Foundation::{CloseHandle, MAX_PATH};
use windows_sys::Win32::Security::{
    AdjustTokenPrivileges, LookupPrivilegeValueW, SE_PRIVILEGE_ENABLED, SE_SYSTEM_PROFILE_NAME,
    TOKEN_ADJUST_PRIVILEGES, TOKEN_PRIVILEGES,
};
use windows_sys::Win32::System::Diagnostics::Etw::{
    CLASSIC_EVENT_ID, CONTROLTRACE_HANDLE, EVENT_TRACE_FILE_MODE_SEQUENTIAL,
    EVENT_TRACE_PROPERTIES, EVENT_TRACE_SYSTEM_LOGGER_MODE, StartTraceW, ThreadGuid,
    TraceSetInformation, TraceStackTracingInfo, WNODE_FLAG_TRACED_GUID,
};
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::core::GUID;

use super::plan::{Plan, Unwinding};
use super::stop::Stop;
use crate::{Error, Result};

const SESSION_NAME: &str = "wakegraph";
const SESSION_GUID: GUID = GUID::from_u128(0x7c1f_52a4_9e0b_4d63_8a55_3b6e_d0c9_41f7);
const CONTEXT_SWITCH: u8 = 36;
const READY_THREAD: u8 = 50;
const PERFORMANCE_COUNTER_CLOCK: u32 = 1;
/// The session ends by itself at this size, and so cannot fill the disk.
const MAX_FILE_MEGABYTES: u32 = 4096;
/// ETW's own limit on a name or a path.
const MAX_NAME_UNITS: usize = 1024;

/// ETW wants the two names right after the properties.
#[repr(C)]
struct SessionProperties {
    header: EVENT_TRACE_PROPERTIES,
    name: [u16; MAX_NAME_UNITS],
    file: [u16; MAX_NAME_UNITS],
}

pub(super) struct Session {
    file: PathBuf,
    processes: Vec<String>,
}

impl Session {
    pub fn start(plan: &Plan, opened: fs::File, file: &Path, _stop: &Stop) -> Result<Self> {
        // ETW opens the file itself.
        drop(opened);
        if plan.user.is_some() {
            return Err(Error::Invalid(
                "--user is for Linux; start the program yourself, and name it with -p".into(),
            ));
        } else if plan.unwinding == Unwinding::Dwarf {
            return Err(Error::Invalid(
                "--call-graph dwarf is for Linux; Windows unwinds stacks itself, so leave it out"
                    .into(),
            ));
        }
        let advice = format!(
            "run as administrator, after `logman stop {SESSION_NAME} -ets` if a recording was \
             killed"
        );
        enable_profile_privilege();
        let handle = start_session(&mut properties(file)?).map_err(|cause| {
            Error::Invalid(format!("cannot start an ETW session ({cause}); {advice}"))
        })?;
        let session = Self {
            file: file.to_owned(),
            processes: plan.processes.clone(),
        };
        enable_stacks(handle)
            .map_err(|cause| Error::Invalid(format!("cannot record stacks ({cause}); {advice}")))?;
        Ok(session)
    }

    pub fn followed(&self) -> Vec<String> {
        self.processes.clone()
    }

    /// A command needs nothing here, as ETW traces all programs alike.
    pub fn command(&self, program: &std::ffi::OsStr) -> Result<Command> {
        Ok(Command::new(program))
    }

    pub fn finish(self, say: fn(&str)) -> Result<()> {
        let stopped = ferrisetw::trace::stop_trace_by_name(SESSION_NAME);
        let megabytes = fs::metadata(&self.file)?.len() >> 20;
        if megabytes + 1 >= MAX_FILE_MEGABYTES.into() {
            say(&format!(
                "warning: the recording ended early, at its limit of {MAX_FILE_MEGABYTES} MiB"
            ));
        } else if let Err(cause) = stopped {
            return Err(Error::Invalid(format!(
                "cannot stop recording ({cause:?}); run `logman stop {SESSION_NAME} -ets`"
            )));
        }
        if let Err(cause) = merge(&self.file) {
            say(&format!(
                "warning: the trace lacks its PDB identities, as wpr could not merge it \
                 ({cause}); run `xperf -merge IN OUT` on this machine"
            ));
        }
        Ok(())
    }
}

/// A session outlives its process, so a failure must not leave it running.
impl Drop for Session {
    fn drop(&mut self) {
        let _ = ferrisetw::trace::stop_trace_by_name(SESSION_NAME);
    }
}

fn properties(file: &Path) -> Result<SessionProperties> {
    // The form with `\\?\` may be longer than other paths.
    let folder = file.parent().unwrap_or(file).canonicalize()?;
    let path: Vec<u16> = folder
        .join(file.file_name().unwrap_or_default())
        .as_os_str()
        .encode_wide()
        .collect();
    if path.len() >= MAX_NAME_UNITS {
        return Err(Error::Invalid(format!(
            "ETW takes no path of over {MAX_NAME_UNITS} letters; give -o a shorter one"
        )));
    }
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
            MaximumFileSize: MAX_FILE_MEGABYTES,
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
    properties.file[..path.len()].copy_from_slice(&path);
    let node = &mut properties.header.Wnode;
    node.BufferSize = size_of::<SessionProperties>() as u32;
    node.Guid = SESSION_GUID;
    node.Flags = WNODE_FLAG_TRACED_GUID;
    node.ClientContext = PERFORMANCE_COUNTER_CLOCK;
    Ok(properties)
}

fn check(code: u32) -> io::Result<()> {
    if code == 0 {
        Ok(())
    } else {
        Err(io::Error::from_raw_os_error(code.cast_signed()))
    }
}

fn start_session(properties: &mut SessionProperties) -> io::Result<CONTROLTRACE_HANDLE> {
    let name: Vec<u16> = SESSION_NAME.encode_utf16().chain([0]).collect();
    let mut handle = CONTROLTRACE_HANDLE::default();
    // SAFETY: the name ends in a zero, and the properties state their own size and layout.
    check(unsafe {
        StartTraceW(
            &raw mut handle,
            name.as_ptr(),
            (&raw mut *properties).cast(),
        )
    })?;
    Ok(handle)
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

fn enable_stacks(session: CONTROLTRACE_HANDLE) -> io::Result<()> {
    let events = [CONTEXT_SWITCH, READY_THREAD].map(|opcode| CLASSIC_EVENT_ID {
        EventGuid: ThreadGuid,
        Type: opcode,
        Reserved: [0; 7],
    });
    // SAFETY: the buffer has the size that is stated for it.
    check(unsafe {
        TraceSetInformation(
            session,
            TraceStackTracingInfo,
            events.as_ptr().cast(),
            size_of_val(&events) as u32,
        )
    })
}

/// Adds the identities of the images' PDBs, with the recorder that comes with Windows.
fn merge(file: &Path) -> io::Result<()> {
    let mut folder = [0; MAX_PATH as usize];
    // SAFETY: the buffer has the length that is stated for it.
    let length = unsafe { GetSystemDirectoryW(folder.as_mut_ptr(), MAX_PATH) };
    let folder = OsString::from_wide(
        folder
            .get(..length as usize)
            .ok_or(io::ErrorKind::NotFound)?,
    );
    let merged = file.with_added_extension("merged.etl");
    let mut wpr = Command::new(Path::new(&folder).join("wpr.exe"));
    let status = wpr
        .arg("-merge")
        .arg(file)
        .arg(&merged)
        .stdout(Stdio::null())
        .status()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    fs::rename(merged, file)
}
