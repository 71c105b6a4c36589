"""The UDF server: C plug-ins, Lua, their faults, the sandbox, and deploying."""

import functools
import os
import re
import secrets
import select
import shlex
import socket
import subprocess
import unittest

from support import REPOSITORY, SHASTA, Project, Server
from support.command import PATIENCE_SECONDS, environment, require_clean_exit
from support.udf_samples import check_round_trips
from support.waiting import wait_until

UDFSERVER = SHASTA.with_name("shasta-udfserver")
INCLUDE = REPOSITORY / "udfserver/include"
HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in "shasta_udf arpa/inet errno signal stdio stdlib string sys/mman sys/stat sys/time unistd".split()
)
MODEL = """
source s = 'csv:.';
source fn = 'udf:udfs?{options}';
table t from s.t global;
"""


def run(*command, env=None, cwd=None):
    options = {"capture_output": True, "encoding": "utf-8", "timeout": PATIENCE_SECONDS}
    done = subprocess.run(command, env=environment(env), cwd=cwd, check=False, **options)
    require_clean_exit(done.returncode, done.stderr)
    return done


@functools.cache
def compiled(source, *flags, compiler="cc", suffix="c"):
    with Project() as folder:
        path = folder.write(f"plugin.{suffix}", source)
        command = [compiler, "-shared", "-fPIC", "-I", REPOSITORY, "-I", INCLUDE, path, *flags]
        subprocess.run([*command, "-o", folder.path / "plugin.so"], check=True)
        return (folder.path / "plugin.so").read_bytes()


def plugin(bodies, top="", flags=()):
    """A scalar of one text for each `"name TYPE": C`. The C has the first row's text in `word`, and fills `result`."""
    source, entries = HEADERS + top, []
    for signature, body in bodies.items():
        name, result = signature.split()
        source += f"""
        static const char *run_{name}(const ShastaColumn *arguments, size_t row_count, ShastaOutput *result) {{
            const char *word = strndup(shasta_text(arguments, 0).bytes, shasta_text(arguments, 0).length);
            {body};
            return NULL;
        }}"""
        entries.append(f'{{"{name}", {{SHASTA_TEXT}}, SHASTA_{result}, .scalar = run_{name}}}')
    return compiled(f"{source}\nSHASTA_FUNCTIONS({', '.join(entries)});", *flags)


def lua(body, result="int", name="f"):
    return f'shasta.scalar("{name}", {{"text"}}, "{result}", function(word) {body} end)\n'


class ServerCase(unittest.TestCase):
    def make(self, files, rvl="", options="timeout=1m"):
        model = {"model.rvl": MODEL.format(options=options) + rvl, "t.csv": "word\na\n"}
        self.project = self.enterContext(Project(model | {f"udfs/{name}": data for name, data in files.items()}))
        self.folder = self.project.path / "udfs"

    def call(self, *words, flags=(), **options):
        return run(UDFSERVER, "call", *flags, self.folder, *words, **options)

    def answer(self, *words, **options):
        done = self.call(*words, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.removesuffix("\n")

    def complaint(self, *words, **options):
        done = self.call(*words, **options)
        self.assertNotEqual(done.returncode, 0, done.stdout)
        return done.stderr


class Plugins(ServerCase):
    def rows(self, query):
        self.make({"kinds.so": compiled('#include "tests/plugins/kinds.c"')}, f"main q = {query};")
        return self.project.query("q")["rows"]

    def test_every_type_crosses_intact(self):
        check_round_trips(self, self.rows, "t")

    def test_text_is_appended_and_nulls_are_skipped(self):
        query = "SELECT n, fn.joined(word, CASE WHEN n <> 2 THEN CAST(n AS TEXT) END) AS j FROM fn.repeated('é', 3)"
        self.assertEqual(self.rows(query), [[1, "é1"], [2, None], [3, "é3"]])
        self.assertEqual(self.rows("SELECT n FROM fn.repeated(NULL, 3)"), [])

    def test_a_long_table_and_an_aggregate_that_adds_and_merges(self):
        query = "SELECT word, n AGGREGATE fn.total AS a, n % 3 AGGREGATE fn.total AS b FROM fn.repeated('w', 30000)"
        self.assertEqual(self.rows(query), [["w", 450015000, 30000]])

    def test_cxx_with_its_library_and_exceptions(self):
        source = """#include <shasta_udf.h>
        #include <math.h>
        #include <stdexcept>
        static const char *root(const ShastaColumn *arguments, size_t, ShastaOutput *result) {
            try { throw std::runtime_error("caught"); }
            catch (std::exception &) { result->floats[0] = cbrt(arguments->floats[0]); }
            return nullptr;
        }
        SHASTA_FUNCTIONS({.name = "root", .arguments = {SHASTA_FLOAT}, .result = SHASTA_FLOAT, .scalar = root});"""
        self.make({"root.so": compiled(source, "-Wall", "-Werror", compiler="c++", suffix="cc")})
        self.assertEqual(self.answer("root", "-8"), "-2")


class Lua(ServerCase):
    def test_results_are_converted_only_without_loss(self):
        accepted = [
            ("int", "6 / 2", "3"),
            ("int", "nil + 1", "NULL"),
            ("decimal", "0.25", "0.25"),
            ("decimal", "shasta.decimal('0.1') * 3 - 1", "-0.7"),
            ("decimal", "shasta.decimal('2.345'):round(2)", "2.35"),
            ("float", "shasta.decimal('1.5') / 2", "0.75"),
            ("text", "shasta.decimal('1.50') .. word", "1.50x"),
            ("date", "os.date('%Y-%m-%d', 86400)", "1970-01-02"),
        ]
        refused = [
            ("int", "1.5", "returned the float 1.5, but its result is declared int"),
            ("decimal", "0.1", "the float 0.1"),
            ("float", "math.maxinteger", "the integer"),
            ("bool", "1", "the integer 1"),
            ("text", "{}", "a table"),
            ("text", "'\\xff'", "not UTF-8"),
            ("date", "'soon'", '"soon"'),
            ("int", "wrod", 'there is no global "wrod"'),
            ("int", "(function() local function f() return 1 + f() end return f() end)()", "stack overflow"),
        ]
        cases = accepted + refused
        self.make({"f.lua": "".join(lua(f"return {code}", type, f"f{n}") for n, (type, code, _) in enumerate(cases))})
        for n, (_, code, expected) in enumerate(cases):
            with self.subTest(code):
                if n < len(accepted):
                    self.assertEqual(self.answer(f"f{n}", "x"), expected)
                else:
                    self.assertIn(expected, self.complaint(f"f{n}", "x"))

    def test_tables_by_emit_or_yield(self):
        table = 'shasta.table("{}", {{}}, {{{{"a", "int"}}, {{"b", "text"}}}}, function() {} end)\n'.format
        bodies = {
            "good": "shasta.emit(1, 'x') coroutine.yield(2)",
            "wide": "shasta.emit(1, 'x', 3)",
            "list": "return {}",
        }
        self.make({"f.lua": "".join(table(name, body) for name, body in bodies.items())})
        self.assertEqual(self.answer("good"), "a\tb\n1\tx\n2\tNULL")
        self.assertIn("f.lua:2: gave a row of 3 values", self.complaint("wide"))
        self.assertIn("shasta.emit", self.complaint("list"))

    def test_an_aggregate_whose_merge_keeps_or_cannot_copy_its_state(self):
        source = """
        shasta.aggregate("kept", {"int"}, "int", {
          start = function() return {} end,
          add = function(list, x) list[#list + 1] = {x} return list end,
          merge = function(a, b) table.move(a, 1, #a, #b + 1, b) return b end,
          finish = function(list) return #list end})
        shasta.aggregate("closed", {"int"}, "int", {
          start = function() return function() return 0 end end,
          add = function(get) local n = get() + 1 return function() return n end end,
          merge = function(a, b) local n = a() + b() return function() return n end end,
          finish = function(get) return get() end})
        shasta.table("rows", {}, {{"n", "int"}}, function() for n = 1, 1001 do shasta.emit(n) end end)"""
        query = "SELECT n % 2 AGGREGATE fn.kept AS a, n % 2 AGGREGATE fn.closed AS b FROM fn.rows()"
        self.make({"f.lua": source}, f"main q = {query};")
        self.assertEqual(self.project.query("q")["rows"], [[1001, 1001]])


class Faults(ServerCase):
    def check(self, faults, status, code, options):
        """Each fault fails its own request, and the next works."""
        views = "".join(f"main {name.split()[0]} = SELECT fn.{name.split()[0]}(word) AS y FROM t;" for name in faults)
        bodies = {name: body for name, (body, _) in faults.items()} | {"fine INT": "result->ints[0] = 7"}
        self.make({"faults.so": plugin(bodies)}, views + "main fine = SELECT fn.fine(word) AS y FROM t;", options)
        client = self.enterContext(Server(self.project)).client
        for signature, (_, words) in faults.items():
            name = signature.split()[0]
            with self.subTest(name):
                found, answer = client.post(f"/v1/views/{name}", {})
                self.assertEqual((found, answer["error"]["code"]), (status, code), answer)
                self.assertRegex(answer["error"]["message"], rf"fn\.{name}: .*{words}")
                self.assertEqual(client.view("fine")["rows"], [[7]])

    def test_crashes_memory_hogs_and_bad_output(self):
        faults = {
            "wild INT": ("*(volatile int *)8 = 1", "SIGSEGV"),
            "deep INT": ("return run_deep(arguments, row_count, result)", "SIGSEGV|out of memory"),
            "aborts INT": ("abort()", "SIGABRT"),
            "traps INT": ("__builtin_trap()", "SIGILL|SIGTRAP"),
            "exits INT": ("exit(0)", "called exit"),
            "refuses INT": ('return "not today"', "not today"),
            "hog INT": ("for (;;) *(volatile char *)malloc(1 << 24) = 1", "out of memory .*64 MiB"),
            "two BOOL": ("result->bools[0] = 2", "a bool other than"),
            "flag INT": ("result->nulls[0] = 2", "a NULL flag"),
            "latin TEXT": ('shasta_set_text(result, 0, "caf\\xe9", 4)', "not UTF-8"),
            "nul TEXT": ('shasta_set_text(result, 0, "a", 2)', "has a NUL"),
            "beyond TEXT": ('shasta_set_text(result, row_count, "a", 1)', "out of order"),
            "mistyped INT": ('shasta_set_text(result, 0, "a", 1)', "another type"),
            "fine_grained DECIMAL": ("result->scales[0] = 39", "38 digits"),
            "distant DATE": ("result->ints[0] = 1LL << 40", "a time outside"),
        }
        self.check(faults, 502, "udf_failed", "timeout=1m&memory=64M")

    def test_a_worker_that_ends_with_no_word(self):
        self.check({"vanishes INT": ("_exit(0)", "closed the connection")}, 502, "udf_unreachable", "timeout=1m")

    def test_endless_loops(self):
        faults = {
            "spins INT": ("for (;;)", "time"),
            "sleeps INT": ("for (;;) sleep(100)", "time"),
            "untimed INT": ("setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL); for (;;)", "in time"),
        }
        self.check(faults, 504, "udf_timeout", "timeout=500ms")

    def test_a_worker_that_has_stopped_its_timer_ends_with_its_connection(self):
        body = 'printf("pid %d\\n", getpid()); setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL); for (;;)'
        self.make({"f.so": plugin({"f INT": body})}, "main q = SELECT fn.f(word) AS y FROM t;", "timeout=500ms")
        server = self.enterContext(Server(self.project))
        self.assertEqual(server.client.post("/v1/views/q", {})[0], 504)
        pid = re.search(r"pid (\d+)", server.log())[1]
        wait_until("the worker has gone", lambda: not os.path.exists(f"/proc/{pid}"))

    def test_lua_can_catch_neither_limit_for_ever(self):
        hog = "local kept = {} while true do kept[#kept + 1] = ('x'):rep(1 << 24) end"
        self.make({"f.lua": lua(hog, name="hog") + lua("while true do pcall(function() while true do end end) end")})
        self.assertIn("out of memory", self.complaint("hog", "", flags=["--memory=64M"]))
        self.assertIn("time limit", self.complaint("f", "", flags=["--timeout=0.3"]))


class Loading(ServerCase):
    def problems(self, files, *flags):
        """Why each file did not load. A good one beside them must."""
        self.make(files | {"a.lua": lua("return 1", name="good")})
        done = run(UDFSERVER, "list", *flags, self.folder)
        self.assertEqual((done.returncode, done.stdout), (1, "scalar good(text) -> int\n"), done.stderr)
        return {line.split(":")[0]: line for line in done.stderr.splitlines()}

    def test_each_broken_file_says_why(self):
        whole = plugin({"f INT": ""})
        starting = "__attribute__((constructor)) static void begin(void) { abort(); }"
        faults = {
            "abi.so": (compiled(HEADERS + "const ShastaPlugin shasta_plugin = {99};"), "ABI version 99"),
            "library.so": (compiled("int answer = 42;"), "no SHASTA_FUNCTIONS"),
            "bodiless.so": (compiled(HEADERS + 'SHASTA_FUNCTIONS({"f"});'), "exactly one of"),
            "unlinked.so": (plugin({"f INT": "missing()"}, "void missing(void);"), "undefined symbol: missing"),
            "needy.so": (plugin({"f INT": ""}, flags=("-Wl,--no-as-needed", "-lsqlite3")), "libsqlite3.*statically"),
            "crashing.so": (plugin({"f INT": ""}, starting), "SIGABRT"),
            "half.so": (whole[: len(whole) // 2], "cut short"),
            "nearly.so": (whole[:-1], "cut short"),
            "empty.so": (b"", "too short"),
            "text.so": ("no object " * 100, "invalid ELF header"),
            "syntax.lua": ("\nshasta.scalar(", "syntax.lua:2:"),
            "empty.lua": ("", "defines no function"),
            "type.lua": (lua("", "number"), 'no type "number"'),
            "name.lua": (lua("", name="a b"), "letters, digits"),
            "twice.lua": (lua("") + lua("", name="F"), "defined twice"),
            "clash.lua": (lua("", name="GOOD"), "defined in a.lua already"),
            "steps.lua": ('shasta.aggregate("f", {"int"}, "int", {})', 'needs a function "start"'),
            "bytecode.lua": (b"\x1bLua", "binary chunk"),
        }
        problems = self.problems({name: content for name, (content, _) in faults.items()})
        for name, (_, words) in faults.items():
            with self.subTest(name):
                self.assertRegex(problems[name], words)

    def test_a_file_that_never_finishes_loading(self):
        self.assertIn("time limit", self.problems({"f.lua": "while true do end"}, "--timeout=0.5")["f.lua"])

    def test_what_editors_leave(self):
        litter = dict.fromkeys([".f.lua.swp", "f.lua~", "#f.lua#", ".hidden.lua", "f.so.part", "old.lua/f.lua"], "(")
        self.make(litter | {"f.lua": "\ufeff-- From Windows\r\n" + lua("\r\nreturn 1\r\n")})
        (self.folder / ".#f.lua").symlink_to("nowhere")
        os.mkfifo(self.folder / "pipe.lua")
        done = run(UDFSERVER, "list", self.folder)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "scalar f(text) -> int\n", ""))

    def test_many_files(self):
        self.make({f"f{n}.lua": lua(f"return {n}", name=f"f{n}") for n in range(40)})
        self.assertEqual(self.answer("f39", ""), "39")

    def test_wrong_usage(self):
        self.make({"f.lua": lua("return 1", name="price")})
        self.assertIn('did you mean "price"', self.complaint("prise"))
        self.assertIn("scalar price(text) -> int", self.complaint("price"))
        self.assertIn("cannot read the folder", run(UDFSERVER, "list", self.folder / "missing").stderr)
        for words in ([], ["call", self.folder], ["list", "--timeout=0", self.folder], ["--listen=80", self.folder]):
            with self.subTest(words):
                self.assertEqual(run(UDFSERVER, *words).returncode, 2)


class Sandbox(ServerCase):
    """Each attempt is made without the sandbox too, to show that nothing else stops it."""

    ATTEMPTS = {
        "reads": 'fopen(word, "r")',
        "creates": 'fopen(word, "w")',
        "examines": "stat(word, &(struct stat){0}) == 0",
        "removes": "unlink(word) == 0",
        "connects": """connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&(struct sockaddr_in){
            AF_INET, htons(atoi(word)), {htonl(INADDR_LOOPBACK)}}, sizeof(struct sockaddr_in)) == 0""",
        "forks": "({ pid_t child = fork(); if (!child) _exit(0); child > 0; })",
        "runs": "system(word) == 0",
        "signals": "kill(getppid(), 0) == 0",
        "maps_log": "mmap(NULL, 1, PROT_READ, MAP_PRIVATE, STDERR_FILENO, 0) != MAP_FAILED || errno != EPERM",
        "has": "getenv(word)",
    }

    def setUp(self):
        bodies = {f"{name} BOOL": f"result->bools[0] = !!({code})" for name, code in self.ATTEMPTS.items()}
        self.make({"attempts.so": plugin(bodies)})
        self.file = self.project.write("private.txt", "return 1")

    def check(self, name, word, has_happened=None):
        for flags, is_allowed in (([], False), (["--no-sandbox"], True)):
            self.assertEqual(self.answer(name, word, flags=flags), str(is_allowed).lower(), name)
            if has_happened:
                self.assertEqual(has_happened(), is_allowed, name)

    def test_c_has_no_files(self):
        new = self.project.path / "new.txt"
        self.check("reads", self.file)
        self.check("examines", self.file)
        self.check("maps_log", "")
        self.check("creates", new, new.exists)
        self.check("removes", self.file, lambda: not self.file.exists())

    def test_c_has_no_network(self):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.check("connects", str(listener.getsockname()[1]), lambda: bool(select.select([listener], [], [], 0)[0]))

    def test_c_has_no_processes(self):
        new = self.project.path / "new.txt"
        self.check("forks", "")
        self.check("signals", "")
        self.check("runs", f": > {shlex.quote(str(new))}", new.exists)

    def test_a_constructor_is_confined_too(self):
        top = (
            f'static FILE *file; __attribute__((constructor)) void begin(void) {{ file = fopen("{self.file}", "r"); }}'
        )
        self.project.write("udfs/early.so", plugin({"early BOOL": "result->bools[0] = !!file"}, top))
        self.check("early", "")

    def test_a_gateway_s_own_server_is_confined(self):
        done = self.project.run("query", "-e", f"SELECT fn.reads('{self.file}') AS y FROM t")
        self.assertEqual(done.stdout.split(), ["y", "false"])

    def test_of_the_environment_only_the_library_path_is_passed_on(self):
        env = {"SHASTA_UDF_SECRET": "sesame", "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", str(self.folder))}
        self.assertEqual([self.answer("has", name, env=env) for name in env], ["false", "true"])

    def test_lua_has_no_way_out(self):
        attempts = ["io.open(word)", "dofile(word)", "loadfile(word)", "require(word)", "package.loadlib(word, '*')"]
        attempts += ["os.remove(word)", "os.execute()", "os.getenv('TZ')", "debug.getregistry()", "string.dump(print)"]
        self.project.write("udfs/f.lua", "".join(lua(code, name=f"f{n}") for n, code in enumerate(attempts)))
        for n, code in enumerate(attempts):
            with self.subTest(code):
                self.assertRegex(self.complaint(f"f{n}", self.file), "there is no global|attempt to call a nil")


class Listening(ServerCase):
    def setUp(self):
        self.make({"f.lua": lua("return 1")}, "main q = SELECT fn.f(word) AS y FROM t;")

    def start(self, host, *flags, env=None):
        command = [UDFSERVER, "--listen", f"{host}:0", *flags, self.folder]
        self.process = subprocess.Popen(command, env=environment(env), stderr=subprocess.PIPE, text=True)
        self.addCleanup(self.stop)
        self.port = int(re.search(r"listening on .*:(\d+)", self.process.stderr.readline())[1])

    def stop(self):
        self.process.terminate()
        log = self.process.communicate(timeout=PATIENCE_SECONDS)[1]
        require_clean_exit(self.process.returncode, log)

    def query(self, env=None):
        return self.project.run("query", "q", "--source", f"fn=udf://127.0.0.1:{self.port}", env=env)

    def test_beyond_loopback_needs_a_secret(self):
        for env in ({}, {"SHASTA_UDF_SECRET": ""}):
            done = run(UDFSERVER, "--listen", "0.0.0.0:0", self.folder, env=env)
            self.assertEqual(done.returncode, 2)
            self.assertIn("needs a secret", done.stderr)
        env = {"SHASTA_UDF_SECRET": secrets.token_hex()}
        self.start("0.0.0.0", env=env)
        self.assertIn("the secret is wrong", self.query().stderr)
        self.assertEqual(self.query(env).stdout.split(), ["y", "1"])

    def test_peers_that_are_no_gateway_do_no_harm_and_leave_nothing_open(self):
        self.start("127.0.0.1", "--workers=1")

        def count_open():
            return len(os.listdir(f"/proc/{self.process.pid}/fd"))

        before = count_open()
        for greeting in (b"", b"GET / HTTP/1.1\r\n" * 9, b"\xff" * 48, bytes(48)):
            with socket.create_connection(("127.0.0.1", self.port)) as peer:
                peer.sendall(greeting)
                self.assertEqual(self.query().stdout.split(), ["y", "1"])
            wait_until("all is closed", lambda: count_open() == before)


class Deploying(ServerCase):
    def serve(self, files):
        self.make(files, "main q = SELECT fn.f(word) AS y FROM t;")
        self.server = self.enterContext(Server(self.project))

    def version(self):
        return self.server.client.view("q")["rows"][0][0]

    def wait_for_log(self, words):
        wait_until(f"the log says {words}", lambda: words in self.server.log())

    def test_a_plugin_is_copied_over_slowly_and_badly(self):
        first, second = (plugin({"f INT": f"result->ints[0] = {n}"}) for n in (1, 2))
        self.serve({"f.so": first})
        self.assertEqual(self.version(), 1)
        with open(self.folder / "f.so", "wb", buffering=0) as copy:
            copy.write(second[:5000])
            self.wait_for_log("f.so: is open for writing")
            self.assertEqual(self.version(), 1)
        self.wait_for_log("f.so: is cut short")
        self.assertEqual(self.version(), 1)
        self.project.write("udfs/f.so", second)
        wait_until("the new version", lambda: self.version() == 2)

    def test_a_broken_script_leaves_the_old_one_until_it_is_renamed_over(self):
        self.serve({"f.lua": lua("return 1")})
        self.project.write("udfs/f.lua", lua("return 2") + "error('half way')")
        self.wait_for_log("f.lua:2: half way")
        self.assertEqual(self.version(), 1)
        self.project.write("udfs/.f.lua.tmp", lua("return 3")).rename(self.folder / "f.lua")
        wait_until("the new version", lambda: self.version() == 3)

    def test_a_function_moves_to_another_file_and_is_deleted(self):
        self.serve({"old.lua": lua("return 1")})
        self.project.write("udfs/new.lua", lua("return 2"))
        self.wait_for_log('new.lua: function "f" is defined in old.lua already')
        self.assertEqual(self.version(), 1)
        (self.folder / "old.lua").unlink()
        wait_until("the new file", lambda: self.version() == 2)
        (self.folder / "new.lua").unlink()
        wait_until("the function has gone", lambda: self.server.client.post("/v1/views/q", {})[0] == 500)
