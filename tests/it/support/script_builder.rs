//! Makes `perf script` text.

/// Makes `perf script` text for one thread at a time. Times are in microseconds.
#[derive(Default)]
pub struct Script(pub String);

pub type Task<'a> = (&'a str, u32);
pub const IDLE: Task<'_> = ("swapper", 0);
pub const TIMER: &[&str] = &[
    "try_to_wake_up",
    "hrtimer_wakeup",
    "asm_sysvec_apic_timer_interrupt",
];

impl Script {
    /// Frames are innermost first. Those that start with `app_` are the program's, `name@path` is in
    /// that module, and the rest are the kernel's.
    pub fn event(
        &mut self,
        (name, tid): Task<'_>,
        cpu: u32,
        time_us: u64,
        event: &str,
        frames: &[&str],
    ) -> &mut Self {
        self.0 += &format!(
            "{name} {tid}/{tid} [{cpu:03}] {}.{:06}: {event}\n",
            100 + time_us / 1_000_000,
            time_us % 1_000_000
        );
        for frame in frames {
            let (address, name, module) = match frame.split_once('@') {
                Some((name, module)) => ("1234", name, module),
                None if frame.starts_with("app_") => ("1234", *frame, "/opt/app"),
                None => ("ffffffff81001234", *frame, "[kernel.kallsyms]"),
            };
            self.0 += &format!("\t{address:>16} {name}+0x10 ({module})\n");
        }
        self.0 += "\n";
        self
    }

    pub fn switch(
        &mut self,
        cpu: u32,
        time_us: u64,
        from: Task<'_>,
        state: &str,
        to: Task<'_>,
        frames: &[&str],
    ) -> &mut Self {
        let fields = format!(
            "prev_comm={} prev_pid={} prev_prio=120 prev_state={state} ==> next_comm={} \
             next_pid={} next_prio=120",
            from.0, from.1, to.0, to.1
        );
        self.event(
            from,
            cpu,
            time_us,
            &format!("sched:sched_switch: {fields}"),
            frames,
        )
    }

    pub fn waking(
        &mut self,
        cpu: u32,
        time_us: u64,
        by: Task<'_>,
        (name, tid): Task<'_>,
        frames: &[&str],
    ) -> &mut Self {
        self.event(
            by,
            cpu,
            time_us,
            &format!("sched:sched_waking: comm={name} pid={tid} prio=120 target_cpu=000"),
            frames,
        )
    }

    /// A timer wakes the thread on an idle CPU 0, and it runs for 50 µs.
    pub fn nap(&mut self, time_us: u64, task: Task<'_>) -> &mut Self {
        self.waking(0, time_us, IDLE, task, TIMER)
            .switch(0, time_us + 10, IDLE, "R", task, &[]);
        self.switch(
            0,
            time_us + 60,
            task,
            "S",
            IDLE,
            &["__schedule", "app_sleep", "app_main"],
        )
    }
}
