//! Records with a kernel session of ETW. This is type-checked, and has never run on Windows.

use std::io;
use std::path::Path;
use std::ptr::{null, null_mut};

use ferrisetw::provider::{Provider, kernel_providers};
use ferrisetw::trace::{
    DumpFileLoggingMode, DumpFileParams, KernelTrace, LoggingMode, TraceProperties,
};
use windows_sys::Win32::Foundation::CloseHandle;
use windows_sys::Win32::Security::{
    AdjustTokenPrivileges, LookupPrivilegeValueW, SE_PRIVILEGE_ENABLED, SE_SYSTEM_PROFILE_NAME,
    TOKEN_ADJUST_PRIVILEGES, TOKEN_PRIVILEGES,
};
use windows_sys::Win32::System::Diagnostics::Etw::{
    CLASSIC_EVENT_ID, CONTROLTRACE_HANDLE, ControlTraceW, EVENT_TRACE_CONTROL_QUERY,
    EVENT_TRACE_PROPERTIES, ThreadGuid, TraceSetInformation, TraceStackTracingInfo,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{Plan, Stop};
use crate::messages::Result;

const SESSION_NAME: &str = "wakegraph";
const CONTEXT_SWITCH: u8 = 36;
const READY_THREAD: u8 = 50;

pub(super) struct Session(KernelTrace);

impl Session {
    pub fn start(plan: &Plan, file: &Path, _stop: &Stop) -> Result<Self> {
        if plan.copies_stacks {
            return Err(Error::Invalid(
                "--call-graph dwarf is for Linux; Windows unwinds stacks itself, so leave it out"
                    .into(),
            ));
        }
        let properties = TraceProperties {
            buffer_size: 1024,
            min_buffer: 64,
            max_buffer: 256,
            // The default also shares buffers among CPUs, and a switch's CPU is that of its buffer.
            log_file_mode: LoggingMode::EVENT_TRACE_REAL_TIME_MODE,
            ..TraceProperties::default()
        };
        let file_logging_mode = DumpFileLoggingMode::EVENT_TRACE_FILE_MODE_SEQUENTIAL;
        let dump = DumpFileParams {
            file_path: file.to_owned(),
            file_logging_mode,
            max_size: None,
        };
        let mut builder = KernelTrace::new()
            .named(SESSION_NAME.into())
            .set_trace_properties(properties);
        for provider in [
            &kernel_providers::PROCESS_PROVIDER,
            &kernel_providers::THREAD_PROVIDER,
            &kernel_providers::IMAGE_LOAD_PROVIDER,
            &kernel_providers::CONTEXT_SWITCH_PROVIDER,
            &kernel_providers::THREAD_DISPATCHER_PROVIDER,
        ] {
            builder = builder.enable(Provider::kernel(provider).build());
        }
        let advice = format!(
            "run as administrator, after `logman stop {SESSION_NAME} -ets` if a recording was \
             killed"
        );
        enable_profile_privilege();
        let trace = builder.set_etl_dump_file(dump).start_and_process();
        let session = Self(trace.map_err(|cause| {
            Error::Invalid(format!("cannot start an ETW session ({cause:?}); {advice}"))
        })?);
        enable_stacks()
            .map_err(|cause| Error::Invalid(format!("cannot record stacks ({cause}); {advice}")))?;
        Ok(session)
    }

    pub fn finish(self, _say: fn(&str)) -> Result<()> {
        self.0.stop().map_err(|cause| {
            Error::Invalid(format!(
                "cannot stop recording ({cause:?}); run `logman stop {SESSION_NAME} -ets`"
            ))
        })
    }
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

/// ferrisetw cannot ask for stacks and hides its handle, so the session is looked up by name.
fn enable_stacks() -> io::Result<()> {
    /// A query writes the names of the session and its file after the properties.
    #[repr(C)]
    struct Query(EVENT_TRACE_PROPERTIES, [u16; 2048]);

    let check = |code: u32| {
        if code == 0 {
            Ok(())
        } else {
            Err(io::Error::from_raw_os_error(code.cast_signed()))
        }
    };
    let name: Vec<u16> = SESSION_NAME.encode_utf16().chain([0]).collect();
    let mut query = Query(EVENT_TRACE_PROPERTIES::default(), [0; 2048]);
    query.0.Wnode.BufferSize = size_of::<Query>() as u32;
    let events = [CONTEXT_SWITCH, READY_THREAD].map(|opcode| CLASSIC_EVENT_ID {
        EventGuid: ThreadGuid,
        Type: opcode,
        Reserved: [0; 7],
    });
    // SAFETY: the name ends in a zero, both buffers have the sizes stated for them, and a query
    // that succeeds leaves the session's handle in `HistoricalContext`.
    unsafe {
        let by_name = CONTROLTRACE_HANDLE::default();
        check(ControlTraceW(
            by_name,
            name.as_ptr(),
            (&raw mut query).cast(),
            EVENT_TRACE_CONTROL_QUERY,
        ))?;
        let session = CONTROLTRACE_HANDLE {
            Value: query.0.Wnode.Anonymous1.HistoricalContext,
        };
        check(TraceSetInformation(
            session,
            TraceStackTracingInfo,
            events.as_ptr().cast(),
            size_of_val(&events) as u32,
        ))
    }
}
