//! The table of code that is not the user's own: systems, runtimes, libraries and event loops.

/// What code is to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Whose {
    Own,
    /// A package that the program uses, or perhaps the installed program itself.
    Package,
    /// The system's libraries, and helpers that only sleep.
    System,
    /// A language's runtime or standard library.
    Runtime,
    /// It waits for events, and calls back.
    Loop,
    /// The same, on whichever of several threads is free.
    SharedLoop,
}

/// What a pattern is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sign {
    Function,
    /// The same, unless the code is known to be in another language.
    GoFunction,
    RustFunction,
    /// The path of the source file.
    File,
    /// The file name of the binary.
    Module,
    /// Its whole path.
    ModulePath,
    /// The folder that holds a shared library.
    LibraryFolder,
}

/// The first row that fits decides. Patterns are parted by spaces, and `*` stands for any text.
const PLUMBING: &[(Whose, Sign, &str)] = &[
    // Event loops
    (
        Whose::SharedLoop,
        Sign::Function,
        "runtime.findRunnable runtime.findrunnable runtime.schedule runtime.stopm",
    ),
    (
        Whose::SharedLoop,
        Sign::Function,
        "tokio::runtime::scheduler::multi_thread::*",
    ),
    (
        Whose::Loop,
        Sign::Function,
        "g_main_* uv_run uv__io_poll uv__run_timers ev_run event_base_loop sd_event_*",
    ),
    (
        Whose::Loop,
        Sign::Function,
        "aeMain aeProcessEvents aeApiPoll processTimeEvents",
    ),
    (
        Whose::Loop,
        Sign::Function,
        "QEventLoop::* QEventDispatcher* boost::asio::* asio::* base::MessagePump*",
    ),
    (
        Whose::Loop,
        Sign::Function,
        "tokio::runtime::scheduler::* io.netty.channel.*",
    ),
    (
        Whose::Loop,
        Sign::Function,
        "java.util.concurrent.ThreadPoolExecutor.getTask java.util.TimerThread.mainLoop",
    ),
    (
        Whose::Loop,
        Sign::Module,
        "libglib-2.0.so* libuv.so* libev.so* libevent*.so* libQt*Core.so*",
    ),
    (Whose::Loop, Sign::File, "*/asyncio/base_events.py"),
    // C and C++
    (
        Whose::System,
        Sign::Function,
        "_start sleep_ms sleep_us sleep_for msleep sleepMs SleepMs delay_ms nap nap_ms",
    ),
    (
        Whose::Runtime,
        Sign::Function,
        "std::* __gnu_cxx::* __gthread* base::internal::* base::WaitableEvent* \
         base::ConditionVariable* base::PlatformThread* base::RunLoop* base::sequence_manager::* \
         base::TaskAnnotator*",
    ),
    (Whose::Runtime, Sign::File, "/usr/include/* */include/c++/*"),
    // Rust
    (
        Whose::Runtime,
        Sign::RustFunction,
        "core::* alloc::* <std::* <core::* <alloc::* <*core::ops::function::* __rust_*",
    ),
    (
        Whose::Runtime,
        Sign::Function,
        "tokio::* <tokio::* mio::* parking_lot* crossbeam* futures_*",
    ),
    (
        Whose::Runtime,
        Sign::File,
        "/rustc/* */rustlib/src/* library/std/* library/core/*",
    ),
    (Whose::Package, Sign::File, "*/.cargo/registry/*"),
    // Go
    (
        Whose::Runtime,
        Sign::GoFunction,
        "runtime.* runtime/* internal/* syscall.* time.* os.* os/* sync.* sync/* net.* net/*",
    ),
    (
        Whose::Runtime,
        Sign::GoFunction,
        "io.* io/* bufio.* bytes.* context.* crypto/* encoding/* errors.* fmt.* log.* log/*",
    ),
    (
        Whose::Runtime,
        Sign::GoFunction,
        "math.* math/* path/* reflect.* slices.* sort.* strconv.* strings.* golang.org/x/*",
    ),
    (Whose::Runtime, Sign::File, "*_amd64.s *_arm64.s"),
    (Whose::Package, Sign::File, "*/pkg/mod/*"),
    // Node
    (Whose::Runtime, Sign::Module, "node nodejs libnode.so*"),
    (
        Whose::Runtime,
        Sign::Function,
        "Builtin:* BytecodeHandler:* Stub:* Handler:* RegExp:* *:~*node:* *:^*node:*",
    ),
    (Whose::Runtime, Sign::File, "node:*"),
    (Whose::Package, Sign::File, "*/node_modules/*"),
    // Python
    (
        Whose::Runtime,
        Sign::Module,
        "python python2* python3* libpython*",
    ),
    (
        Whose::Package,
        Sign::ModulePath,
        "*/site-packages/* */dist-packages/*",
    ),
    (Whose::Runtime, Sign::ModulePath, "*/lib-dynload/*"),
    (
        Whose::Runtime,
        Sign::File,
        "<frozen* */wakegraph_asyncio.py",
    ),
    (
        Whose::Package,
        Sign::File,
        "*/site-packages/* */dist-packages/*",
    ),
    (
        Whose::Runtime,
        Sign::File,
        "*/lib/python3* */lib64/python3*",
    ),
    (
        Whose::Runtime,
        Sign::Function,
        "py::*/lib/python3* py::*<frozen*",
    ),
    // Java
    (
        Whose::Runtime,
        Sign::Module,
        "libjvm.so libjli.so libjava.so libnio.so libnet.so java",
    ),
    (
        Whose::Runtime,
        Sign::Function,
        "java.* javax.* jdk.* sun.* com.sun.* kotlin.* scala.* *$$Lambda* Interpreter",
    ),
    // Whatever the system ships
    (
        Whose::System,
        Sign::LibraryFolder,
        "/lib /lib64 /usr/lib /usr/lib64 *-linux-gnu *-linux-musl /system/lib64",
    ),
    (
        Whose::System,
        Sign::ModulePath,
        "*\\Windows\\* *\\WINDOWS\\* *\\windows\\*",
    ),
];

/// Whose a piece of code is, given its text for each sign. That is empty where it is unknown.
pub(super) fn whose<'a>(text_for: impl Fn(Sign) -> &'a str) -> Whose {
    let fits = |&&(_, sign, patterns): &&(Whose, Sign, &str)| fits_any(text_for(sign), patterns);
    PLUMBING.iter().find(fits).map_or(Whose::Own, |row| row.0)
}

pub(super) fn fits_any(text: &str, patterns: &str) -> bool {
    !text.is_empty() && patterns.split(' ').any(|pattern| fits(text, pattern))
}

fn fits(text: &str, pattern: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else {
        return false;
    };
    let Some(end) = pieces.next_back() else {
        return rest.is_empty();
    };
    let after = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    after.is_some_and(|rest| rest.ends_with(end))
}
