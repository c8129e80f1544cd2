//! The table of code that is not the user's own: systems, runtimes, libraries and event loops.

/// What code is to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum CodeOwner {
    Own,
    /// A package that the program uses, or perhaps the installed program itself.
    Package,
    /// The system's libraries, and helpers that only sleep.
    System,
    /// A language's runtime or standard library.
    Runtime,
    /// The code waits for events, and calls back.
    Loop,
    /// The code waits for events, and calls back on whichever of several threads is free.
    SharedLoop,
}

/// What a pattern is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Function,
    /// The function's name, unless the code is known to be in another language.
    GoFunction,
    RustFunction,
    /// The path of the source file.
    File,
    /// The file name of the binary.
    Module,
    /// The module's whole path.
    ModulePath,
    /// The folder that holds a shared library.
    LibraryFolder,
}

/// The first row that fits decides. Patterns are parted by spaces, and `*` stands for any text.
const KNOWN_CODE: &[(CodeOwner, Sign, &str)] = &[
    // The plain calls of the libraries that also have event loops
    (
        CodeOwner::System,
        Sign::Function,
        "g_usleep g_cond_* g_mutex_* g_rec_mutex_* g_async_queue_* g_thread_join uv_sleep uv_cond_* \
         uv_mutex_* uv_sem_* QThread::*sleep QThread::wait QWaitCondition::* QBasicMutex::* QMutex::* \
         QSemaphore::*",
    ),
    // Event loops
    (
        CodeOwner::SharedLoop,
        Sign::Function,
        "runtime.findRunnable runtime.findrunnable runtime.schedule runtime.stopm \
         runtime.notetsleep_internal runtime.timerproc",
    ),
    (
        CodeOwner::SharedLoop,
        Sign::Function,
        "tokio::runtime::scheduler::multi_thread::* java.util.concurrent.ThreadPoolExecutor.getTask \
         java.util.concurrent.ForkJoinPool.awaitWork",
    ),
    (
        CodeOwner::Loop,
        Sign::Function,
        "g_main_* uv_run uv__io_poll uv__run_timers ev_run event_base_loop sd_event_*",
    ),
    (
        CodeOwner::Loop,
        Sign::Function,
        "aeMain aeProcessEvents aeApiPoll processTimeEvents",
    ),
    (
        CodeOwner::Loop,
        Sign::Function,
        "QEventLoop::* QEventDispatcher* boost::asio::* asio::* base::MessagePump*",
    ),
    (
        CodeOwner::Loop,
        Sign::Function,
        "tokio::runtime::scheduler::* io.netty.channel.*",
    ),
    (
        CodeOwner::Loop,
        Sign::Function,
        "java.util.TimerThread.mainLoop QApplication*::notify* QGuiApplication::notify Q*::event",
    ),
    (
        CodeOwner::Loop,
        Sign::Module,
        "libglib-2.0.so* libuv.so* libev.so* libevent*.so* libQt*Core.so*",
    ),
    (
        CodeOwner::Loop,
        Sign::File,
        "*/asyncio/base_events.py */asyncio/runners.py */uvloop/__init__.py",
    ),
    (CodeOwner::Loop, Sign::ModulePath, "*/uvloop/*"),
    // C and C++
    (
        CodeOwner::System,
        Sign::Function,
        "_start sleep_ms sleep_us sleep_for msleep sleepMs SleepMs delay_ms nap nap_ms",
    ),
    (
        CodeOwner::Runtime,
        Sign::Function,
        "std::* __gnu_cxx::* __gthread* base::internal::* base::WaitableEvent* \
         base::ConditionVariable* base::PlatformThread* base::RunLoop* base::sequence_manager::* \
         base::TaskAnnotator*",
    ),
    (
        CodeOwner::Runtime,
        Sign::File,
        "/usr/include/* */include/c++/*",
    ),
    // Rust
    (
        CodeOwner::Runtime,
        Sign::RustFunction,
        "core::* alloc::* <std::* <core::* <alloc::* <*core::ops::function::* __rust_*",
    ),
    (
        CodeOwner::Runtime,
        Sign::Function,
        "tokio::* <tokio::* mio::* parking_lot* crossbeam* futures_*",
    ),
    (
        CodeOwner::Runtime,
        Sign::File,
        "/rustc/* */rustlib/src/* library/std/* library/core/*",
    ),
    (CodeOwner::Package, Sign::File, "*/.cargo/registry/*"),
    // Go
    (
        CodeOwner::Runtime,
        Sign::GoFunction,
        "runtime.* runtime/* internal/* syscall.* time.* os.* os/* sync.* sync/* net.* net/*",
    ),
    (
        CodeOwner::Runtime,
        Sign::GoFunction,
        "io.* io/* bufio.* bytes.* context.* crypto/* encoding/* errors.* fmt.* log.* log/*",
    ),
    (
        CodeOwner::Runtime,
        Sign::GoFunction,
        "math.* math/* path/* reflect.* slices.* sort.* strconv.* strings.* golang.org/x/*",
    ),
    (CodeOwner::Runtime, Sign::File, "*_amd64.s *_arm64.s"),
    (CodeOwner::Package, Sign::File, "*/pkg/mod/*"),
    // Node
    (CodeOwner::Runtime, Sign::Module, "node nodejs libnode.so*"),
    (
        CodeOwner::Runtime,
        Sign::Function,
        "Builtin:* BytecodeHandler:* Stub:* Handler:* RegExp:* *:~*node:* *:^*node:*",
    ),
    (CodeOwner::Runtime, Sign::File, "node:*"),
    (CodeOwner::Package, Sign::File, "*/node_modules/*"),
    // Python
    (
        CodeOwner::Package,
        Sign::ModulePath,
        "*/site-packages/* */dist-packages/*",
    ),
    (CodeOwner::Runtime, Sign::ModulePath, "*/lib-dynload/*"),
    (
        CodeOwner::Runtime,
        Sign::File,
        "<frozen* */wakegraph_asyncio.py",
    ),
    (
        CodeOwner::Package,
        Sign::File,
        "*/site-packages/* */dist-packages/*",
    ),
    (
        CodeOwner::Runtime,
        Sign::File,
        "*/lib/python3* */lib64/python3*",
    ),
    (
        CodeOwner::Runtime,
        Sign::Function,
        "py::*/lib/python3* py::*<frozen*",
    ),
    // Ruby, and the extensions of other interpreters
    (CodeOwner::Package, Sign::File, "*/gems/* */vendor_ruby/*"),
    (CodeOwner::Runtime, Sign::File, "*/lib/ruby/* <internal:*"),
    (
        CodeOwner::Runtime,
        Sign::ModulePath,
        "*/ruby/* */perl*/auto/* */php/* */lua/*",
    ),
    // Java
    (
        CodeOwner::Runtime,
        Sign::Module,
        "libjvm.so libjli.so libjava.so libnio.so libnet.so java",
    ),
    (
        CodeOwner::Runtime,
        Sign::Function,
        "java.* javax.* jdk.* sun.* com.sun.* kotlin.* scala.* *$$Lambda* Interpreter",
    ),
    // Whatever the system ships
    (
        CodeOwner::System,
        Sign::LibraryFolder,
        "/lib /lib64 /usr/lib /usr/lib64 *-linux-gnu *-linux-musl /system/lib64",
    ),
    (
        CodeOwner::System,
        Sign::ModulePath,
        "*\\Windows\\* *\\WINDOWS\\* *\\windows\\*",
    ),
];

/// Whose a piece of code is, given its text for each sign. That is empty where it is unknown.
pub(crate) fn code_owner<'a>(text_for: impl Fn(Sign) -> &'a str) -> CodeOwner {
    let fits =
        |&&(_, sign, patterns): &&(CodeOwner, Sign, &str)| fits_any(text_for(sign), patterns);
    KNOWN_CODE
        .iter()
        .find(fits)
        .map_or(CodeOwner::Own, |row| row.0)
}

/// Whether it is the top level of a script that a package has installed to start its program.
pub(super) fn is_launcher(function: &str, file: &str) -> bool {
    is_top_level(function) && fits_any(file, "*/bin/* */sbin/*")
}

/// Whether it is the code of a script that is in no function.
pub(crate) fn is_top_level(function: &str) -> bool {
    ["<module>", "<main>", "<top (required)>"].contains(&function)
}

/// Whose an interpreted function is, going by its source file.
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) fn owner_of_file(file: &str) -> CodeOwner {
    code_owner(|sign| if sign == Sign::File { file } else { "" })
}

pub(crate) fn fits_any(text: &str, patterns: &str) -> bool {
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
