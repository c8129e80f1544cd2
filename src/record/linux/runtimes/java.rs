//! Asks a JVM for its threads' stacks, through `jcmd`.

use super::helper;
use super::runtime::{MOST_FRAMES, RuntimeStack};
use crate::record::linux::tasks::Home;
use crate::record::linux::tasks::procfs::Status;
use crate::symbols::SymbolFrame;

/// These keep jcmd's own JVM small and quiet.
const JCMD_OPTIONS: [&str; 3] = ["-J-Xint", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData"];

pub(super) fn dump(home: &Home) -> Result<Vec<RuntimeStack>, String> {
    if !catches_quit(home.pid) {
        return Err("it does not take the signal that jcmd sends, as with -Xrs".to_owned());
    }
    let pid = home.pid.to_string();
    let arguments = [&JCMD_OPTIONS[..], &[&pid, "Thread.print"]].concat();
    let printed = helper::run("jcmd", &arguments, home, false)
        .map_err(|cause| format!("jcmd, which comes with the JDK, {cause}"))?;
    if !printed.contains("nid=") {
        return Err("jcmd could not attach to it".to_owned());
    }
    Ok(parse(&printed))
}

/// jcmd knocks with SIGQUIT, which would end a JVM that is not ready for it.
fn catches_quit(pid: u32) -> bool {
    let status = Status::of(pid, pid);
    let caught = status
        .words("SigCgt")
        .next()
        .and_then(|mask| u64::from_str_radix(mask, 16).ok());
    caught.is_some_and(|caught| caught >> (libc::SIGQUIT - 1) & 1 == 1)
}

/// The threads that are waiting. Only those have a native method on top.
fn parse(dump: &str) -> Vec<RuntimeStack> {
    let thread = |text: &str| {
        let id = text
            .lines()
            .find_map(|line| line.rsplit_once(" nid="))?
            .1
            .split(' ')
            .next()?;
        let inner_tid = match id.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok()?,
            None => id.parse().ok()?,
        };
        let mut calls = text
            .lines()
            .filter_map(|line| line.strip_prefix("\tat "))
            .peekable();
        calls
            .peek()
            .filter(|call| call.ends_with("Native Method)"))?;
        Some(RuntimeStack {
            inner_tid,
            frames: calls.filter_map(frame).take(MOST_FRAMES).collect(),
        })
    };
    dump.split("\n\n").filter_map(thread).collect()
}

/// `java.util.concurrent.locks.LockSupport.parkNanos(java.base@17.0.9/LockSupport.java:252)`
fn frame(call: &str) -> Option<SymbolFrame> {
    let (method, source) = call.strip_suffix(')')?.split_once('(')?;
    let (file, line) = source
        .rsplit('/')
        .next()?
        .split_once(':')
        .unwrap_or_default();
    Some(SymbolFrame {
        symbol: method.to_owned(),
        file: file.to_owned(),
        line: line.parse().unwrap_or(0),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_gives_the_waiting_threads_in_either_spelling_of_their_ids() {
        let dump = "\"old\" #12 tid=0x7f nid=0x1f waiting on condition\n\tat \
                    java.lang.Thread.sleep(java.base@17/Native Method)\n\t- locked <0x1> (a \
                    java.lang.Object)\n\tat App.poll(App.java:7)\n\n\"busy\" #13 tid=0x7f \
                    nid=0x20 runnable\n\tat App.spin(App.java:9)\n\n\"new\" #14 [33] tid=0x7f \
                    nid=33 waiting on condition\n\tat \
                    jdk.internal.misc.Unsafe.park(java.base@21/Native Method)\n";
        let threads = parse(dump);
        assert_eq!(
            threads
                .iter()
                .map(|thread| thread.inner_tid)
                .collect::<Vec<_>>(),
            [31, 33]
        );
        let poll = SymbolFrame {
            symbol: "App.poll".into(),
            file: "App.java".into(),
            line: 7,
        };
        assert_eq!(
            threads[0].frames,
            [SymbolFrame::named("java.lang.Thread.sleep"), poll]
        );
    }
}
