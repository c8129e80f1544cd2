//! Finds the running processes that `-p` names, and waits for their end.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    INFINITE, OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

/// The pid and the name of each.
pub(super) fn running() -> io::Result<Vec<(u32, String)>> {
    // SAFETY: the handle is new, and nothing else closes it.
    let snapshot = unsafe {
        match CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0) {
            INVALID_HANDLE_VALUE => return Err(io::Error::last_os_error()),
            handle => OwnedHandle::from_raw_handle(handle),
        }
    };
    let mut entry = PROCESSENTRY32W {
        dwSize: size_of::<PROCESSENTRY32W>() as u32,
        ..Default::default()
    };
    let mut processes = Vec::new();
    loop {
        let read = if processes.is_empty() {
            Process32FirstW
        } else {
            Process32NextW
        };
        // SAFETY: the entry states its own size.
        if unsafe { read(snapshot.as_raw_handle(), &raw mut entry) } == 0 {
            return Ok(processes);
        }
        let name = entry
            .szExeFile
            .split(|&unit| unit == 0)
            .next()
            .unwrap_or_default();
        processes.push((entry.th32ProcessID, String::from_utf16_lossy(name)));
    }
}

/// Calls `then` from another thread. If one of them may not be waited for, it is never called.
pub(super) fn when_all_have_ended(pids: &[u32], then: impl FnOnce() + Send + 'static) {
    // SAFETY: each handle is new, and nothing else closes it.
    let open = |&pid: &u32| unsafe {
        let handle = OpenProcess(PROCESS_SYNCHRONIZE, false.into(), pid);
        (!handle.is_null()).then(|| OwnedHandle::from_raw_handle(handle))
    };
    if let Some(processes) = pids.iter().map(open).collect::<Option<Vec<_>>>() {
        std::thread::spawn(move || {
            for process in processes {
                // SAFETY: the handle is open.
                unsafe { WaitForSingleObject(process.as_raw_handle(), INFINITE) };
            }
            then();
        });
    }
}
