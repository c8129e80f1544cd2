"""Real programs, and what is known to wake each when it is idle."""

from dataclasses import dataclass, field


@dataclass
class Case:
    """Commands are for `sh`. They run in an empty folder, with the installed programs in `$REAL` and
    the project's small ones in `$SMALL`."""

    name: str
    command: str
    # A pattern for the function that the first finding must name, alone or on its path.
    cause: str
    # The periods that it may state. With none, any will do.
    periods_ms: list[float] = field(default_factory=list)
    # The program is stripped, or its language cannot be read. Then a finding must name no other.
    lacks_names: bool = False
    # A pattern that the first finding's sentence must hold.
    says: str = ""
    setup: str = ""
    files: dict[str, str] = field(default_factory=dict)
    # It is started first, and then recorded with -p.
    is_running: bool = False
    seconds: int = 8


ASGI = {"app.py": "async def app(scope, receive, send):\n    pass\n"}
UVICORN = "$REAL/venv/bin/uvicorn app:app --uds socket --lifespan off"
ON_SCREEN = "env GSETTINGS_BACKEND=memory NO_AT_BRIDGE=1 HOME=$PWD"
# A caret blinks only in the window that has the focus.
FOCUS = "xdotool search --sync --onlyvisible --class pad windowfocus &"
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
POSTGRES = "/usr/lib/postgresql/15/bin"
ETCD = (
    "--listen-client-urls http://127.0.0.1:23790 --advertise-client-urls http://127.0.0.1:23790 "
    "--listen-peer-urls http://127.0.0.1:23800"
)
ETCD_TICKERS = r"raftNode\)\.start|backend\)\.run|syncWatchersLoop|syncVictimsLoop|node\)\.run"
NGINX = """daemon off; pid pid; error_log stderr; timer_resolution 100ms; events {}
http { access_log off; server { listen 127.0.0.1:18080; } }
"""
POLL_PHP = """<?php
function poll_jobs() { while (true) { file_exists("no-such-file"); usleep(50000); } }
poll_jobs();
"""
POLL_PERL = 'sub poll_jobs { while (1) { -e "no-such-file"; select(undef, undef, undef, 0.05) } } poll_jobs();\n'
POLL_ERLANG = """#!/usr/bin/env escript
main(_) -> poll_jobs().
poll_jobs() -> timer:sleep(50), poll_jobs().
"""
TOMCAT = """<Server port="-1"><Service name="Catalina"><Connector address="127.0.0.1" port="18081"/>
<Engine name="Catalina" defaultHost="localhost"><Host name="localhost"/></Engine></Service></Server>
"""
SCHEDULED = """from apscheduler.schedulers.blocking import BlockingScheduler
def sync_mail():
    pass
scheduler = BlockingScheduler()
scheduler.add_job(sync_mail, "interval", seconds=0.2)
scheduler.start()
"""

CASES = [
    Case("uvicorn", f"{UVICORN} --loop asyncio", r"Server\.main_loop", [100], files=ASGI),
    Case("uvicorn-uvloop", f"{UVICORN} --loop uvloop", r"Server\.main_loop", [100], files=ASGI),
    Case("uvicorn-running", f"{UVICORN} --loop asyncio", r"Server\.main_loop", [100], files=ASGI, is_running=True),
    Case("uvicorn-reload", f"{UVICORN} --reload", r"BaseReload\.pause|Server\.main_loop", [100, 250], files=ASGI),
    Case(
        "gunicorn",
        "$REAL/venv/bin/gunicorn app:app --bind unix:socket",
        r"Arbiter\.(wait_for_signals|sleep)",
        [1000],
        files={"app.py": "def app(environment, respond):\n    return []\n"},
        seconds=12,
    ),
    Case("tornado", "$REAL/venv/bin/python $SMALL/tornado_periodic.py", "check_queue", [50]),
    Case("tokio", "$REAL/tokio/target/release/tokio_interval", "poll_config", [50]),
    Case("java", "java -cp . App", "flushMetrics", [25], setup="javac -d . $SMALL/App.java"),
    Case("java-running", "java -cp . App", "flushMetrics", [25], setup="javac -d . $SMALL/App.java", is_running=True),
    Case("ruby", "ruby $SMALL/poll.rb", "poll_jobs", [50]),
    Case(
        "puma",
        "puma --bind unix://socket config.ru",
        r"start!|reap",
        [1000],
        files={"config.ru": "run ->(_) { [200, {}, []] }\n"},
        seconds=12,
    ),
    Case("php", "php poll.php", "poll_jobs", [50], True, "PHP", files={"poll.php": POLL_PHP}),
    Case("perl", "perl poll.pl", "poll_jobs", [50], True, "Perl", files={"poll.pl": POLL_PERL}),
    Case("erlang", "escript poll.erl", "poll_jobs", [50], True, "Erlang", files={"poll.erl": POLL_ERLANG}),
    Case(
        "tsc",
        "$REAL/node_modules/.bin/tsc --watch",
        r"pollPollingIntervalQueue|fs\.watchFile",
        files={"tsconfig.json": '{"compilerOptions": {"lib": ["es5"], "types": []}}', "a.ts": "export {};\n"},
        seconds=20,
    ),
    Case(
        "nodemon",
        "$REAL/node_modules/.bin/nodemon --legacy-watch a.js",
        r"fs\.watchFile",
        [100],
        files={"a.js": "\n"},
    ),
    Case(
        "vite",
        "$REAL/node_modules/.bin/vite --host 127.0.0.1 --port 15173",
        r"fs\.watchFile",
        [100],
        files={"index.html": "<p>", "vite.config.mjs": "export default { server: { watch: { usePolling: true } } };\n"},
        seconds=12,
    ),
    Case(
        "chromium",
        "chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --user-data-dir=$PWD/profile --remote-debugging-port=0 "
        "--js-flags='--perf-basic-prof --interpreted-frames-native-stack' file://$SMALL/interval.html",
        "pollInbox",
        [40],
        seconds=20,
    ),
    Case("etcd", f"$REAL/etcd/bin/etcd {ETCD}", ETCD_TICKERS, [100]),
    Case("etcd-debian", f"/usr/bin/etcd {ETCD}", ETCD_TICKERS, [100]),
    Case(
        "postgres",
        f"{AS_NOBODY} {POSTGRES}/postgres -D data -k $PWD -h ''",
        "BackgroundWriterMain|WalWriterMain",
        [200],
        says="(background |wal)writer",
        setup=f"{AS_NOBODY} {POSTGRES}/initdb --no-sync -D data",
    ),
    Case(
        "mariadb",
        "mariadbd --no-defaults --user=root --datadir=$PWD/data --socket=$PWD/socket --skip-networking",
        r"timer_generic::execute|timer_handler",
        lacks_names=True,
        setup="mariadb-install-db --no-defaults --user=root --datadir=$PWD/data",
        seconds=14,
    ),
    Case(
        "nginx",
        "nginx -p $PWD -c nginx.conf",
        "ngx_process_events_and_timers",
        [100],
        says="signal",
        files={"nginx.conf": NGINX},
    ),
    Case("mosquitto", "mosquitto -p 18830", "mux_epoll__handle", [100], lacks_names=True),
    Case("memcached", "memcached -u root -s socket", "lru_maintainer_thread", lacks_names=True),
    Case("htop", "script -qc 'htop -d 2' /dev/null", "Panel_getCh|ScreenManager_run", [200], lacks_names=True),
    Case("shell", "sh -c 'while :; do sleep 0.1; done'", "", says="short-lived"),
    Case("mousepad", f"{ON_SCREEN} mousepad --disable-server", "blink", [1200], True, "in turn", FOCUS, seconds=10),
    Case("featherpad", f"{ON_SCREEN} featherpad --standalone", "timerEvent|[Bb]link|TextEdit::paintEvent", [500], setup=FOCUS),
    Case(
        "supervisord",
        "supervisord -n -c conf",
        r"Supervisor\.runforever",
        [1000],
        files={"conf": "[supervisord]\n"},
        seconds=12,
    ),
    Case(
        "lighttpd",
        "lighttpd -D -f conf",
        "fdevent_poll|server_main_loop",
        [1000],
        lacks_names=True,
        files={"conf": 'server.document-root = "/nonexistent"\nserver.bind = "127.0.0.1"\nserver.port = 18082\n'},
        seconds=12,
    ),
    Case(
        "tomcat",
        "env CATALINA_BASE=$PWD /usr/share/tomcat10/bin/catalina.sh run",
        "the JVM's periodic task",
        [50],
        setup="mkdir conf logs temp && mv server.xml conf",
        files={"server.xml": TOMCAT},
        seconds=20,
    ),
    Case(
        "prometheus",
        "prometheus --config.file=conf --storage.tsdb.path=data --web.listen-address=127.0.0.1:19090",
        r"Manager\)\.(sender|reloader)|rateLimited|DB\)\.run",
        files={"conf": "global: {}\n"},
        seconds=60,
    ),
    Case(
        "watchmedo",
        "$REAL/venv/bin/watchmedo log --debug-force-polling --interval 0.25 .",
        r"PollingEmitter\.queue_events",
        [250],
    ),
    Case("apscheduler", "$REAL/venv/bin/python app.py", r"_main_loop|sync_mail", [200], files={"app.py": SCHEDULED}),
]
