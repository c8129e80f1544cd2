//! The text of ftrace, trace-cmd and systrace.
#![no_main]

use wakegraph_fuzz::seeds::tracer::{rounds, text};
use wakegraph_fuzz::{analyse, seeds};

const RARER_LINES: &str = "\
# entries-in-buffer/entries-written: 5/9   #P:2
USER PID PPID VSZ RSS WCHAN PC S NAME COMM
root 100 1 5 5 0 0 S /opt/app app
USER PID TID CMD
root 100 101 poller
CPU:0 [LOST 52 EVENTS]
one: app-100 [001] 100.5000: task_newtask: pid=7 comm=sh clone_flags=1200011 oom_score_adj=0
app-100 1d.s2. 100.6000: sched_wakeup_new: sh:7 [120] CPU:001
app-100 [001] 100.7000: sched_switch: app:100 [120] D ==> sh:7 [120]
app-100 [001] 100.7000: <user stack trace>
 => /opt/app[+0x1234]
 => <00007f0012345678>
sh-7 [001] 100.8000: softirq_entry: vec=3
";

fn texts() -> [String; 2] {
    [text(&rounds(0..2)), text(&rounds(0..1)) + RARER_LINES]
}

libfuzzer_sys::fuzz_target!(init: seeds::plant("ftrace_text", texts()), |data: &[u8]| {
    analyse(&[b"# tracer: nop\n", data].concat());
});
