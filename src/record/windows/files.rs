//! The path, the rights and the room of the file that ETW writes.

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetTokenInformation, PROTECTED_DACL_SECURITY_INFORMATION,
    SetFileSecurityW, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::core::BOOL;

/// With a zero at its end.
pub(super) fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

pub(super) fn check(has_worked: BOOL) -> io::Result<()> {
    match has_worked {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// The absolute path without `\\?\`, a form that ETW does not take.
pub(super) fn plain_path(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let rest = path.to_str().and_then(|path| path.strip_prefix(r"\\?\"));
    Ok(match rest.map(|rest| (rest, rest.strip_prefix(r"UNC\"))) {
        Some((_, Some(share))) => format!(r"\\{share}").into(),
        Some((local, None)) => local.into(),
        None => path,
    })
}

/// The room on a file's drive.
pub(super) fn free_bytes(file: &Path) -> io::Result<u64> {
    let folder = wide(file.with_file_name(""));
    let mut bytes = 0;
    // SAFETY: the path ends in a zero, and the figures that are not wanted may be null.
    check(unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &raw mut bytes, null_mut(), null_mut()) })?;
    Ok(bytes)
}

/// The id of the user, which is the same whether or not the process is elevated.
fn user_sid() -> io::Result<String> {
    let mut token = null_mut();
    // Room for the struct, and for the longest id after it.
    let mut user = [0_u64; 16];
    let mut length = 0;
    let mut text = null_mut();
    // SAFETY: the buffer is aligned and has the size that is stated for it. The text ends in a
    // zero, and it and the token are freed once.
    unsafe {
        check(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_QUERY,
            &raw mut token,
        ))?;
        let token = OwnedHandle::from_raw_handle(token);
        let size = size_of_val(&user) as u32;
        check(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            user.as_mut_ptr().cast(),
            size,
            &raw mut length,
        ))?;
        check(ConvertSidToStringSidW(
            (*user.as_ptr().cast::<TOKEN_USER>()).User.Sid,
            &raw mut text,
        ))?;
        let units = (0..)
            .map(|index| *text.add(index))
            .take_while(|&unit| unit != 0);
        let sid = String::from_utf16_lossy(&units.collect::<Vec<_>>());
        LocalFree(text.cast());
        Ok(sid)
    }
}

/// Lets only the user, the administrators and the system open a file, or a folder and what is put in
/// it.
pub(super) fn make_private(path: &Path) -> io::Result<()> {
    let rules = [&user_sid()?, "BA", "SY"].map(|who| format!("(A;OICI;FA;;;{who})"));
    let rules = wide(format!("D:P{}", rules.concat()));
    let mut descriptor = null_mut();
    // SAFETY: the texts end in zeros, and the descriptor is freed once.
    unsafe {
        check(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rules.as_ptr(),
            SDDL_REVISION_1,
            &raw mut descriptor,
            null_mut(),
        ))?;
        let parts = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
        let result = check(SetFileSecurityW(wide(path).as_ptr(), parts, descriptor));
        LocalFree(descriptor);
        result
    }
}
