//! Catches Ctrl-C, and the closing of the console.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

static HANDLER: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

extern "system" fn on_event(event: u32) -> BOOL {
    // The session would outlive the process, which may now end at any moment.
    let _ = super::etw::stop();
    HANDLER.get().inspect(|handler| handler());
    if ![CTRL_C_EVENT, CTRL_BREAK_EVENT].contains(&event) {
        // Windows ends the process when this returns, and else after a few seconds. The main
        // thread needs those to name the file.
        std::thread::sleep(Duration::MAX);
    }
    true.into()
}

/// Calls `handler`, on a thread of its own, whenever the process is asked to end.
pub(in crate::record) fn on_interrupt(
    handler: impl Fn() + Send + Sync + 'static,
) -> io::Result<()> {
    HANDLER.get_or_init(|| Box::new(handler));
    // SAFETY: the function lasts as long as the process.
    super::files::check(unsafe { SetConsoleCtrlHandler(Some(on_event), true.into()) })
}
