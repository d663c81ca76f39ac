"""Runs small programs against the libhpclog beside the hpclog on PATH, as make test sets it."""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import textwrap
import unittest
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
HPCLOG = shutil.which("hpclog")
START = """import hpclog, logging, os, sys
logging.basicConfig(level=1, handlers=[hpclog.Handler()])
log = logging.getLogger("test")
"""
FIRST_LINE = START.count("\n") + 1


class Case(unittest.TestCase):
    def setUp(self):
        self.assertIsNotNone(HPCLOG, "hpclog is not on PATH")
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.env = {
            "PATH": str(Path(HPCLOG).parent),
            "PYTHONPATH": str(PACKAGE),
            "PYTHONDONTWRITEBYTECODE": "1",
            "HPCLOG_TRACE": "test,root",
            "HPCLOG_OUTPUT": "logs/run.jsonl",
        }

    def command(self, *words, status=0):
        # With pipes, this also waits for a drain that outlives its process.
        done = subprocess.run(
            words, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=60, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def python(self, program, start=START, before=(), status=0):
        (self.folder / "app.py").write_text(start + textwrap.dedent(program).lstrip("\n"), encoding="utf-8")
        return self.command(*before, sys.executable, "app.py", status=status)

    def records(self):
        lines = self.command(HPCLOG, "cat", "logs", "--format", "json").stdout.splitlines()
        return [record for record in map(json.loads, lines) if record["channel"] != "hpclog"]

    def column(self, key):
        return [record.get(key) for record in self.records()]


class ContextTest(Case):
    def test_fields_last_until_they_are_cleared_or_their_block_ends(self):
        self.python("""
            hpclog.context_set(step=7, by="cg", shape=[1, 2])
            with hpclog.context(by=None, dt=0.5):
                log.info("inside", extra={"step": 1})
            log.info("after")
            hpclog.context_clear("by", "shape")
            log.info("one")
            try:
                with hpclog.context(**{f"k{n}": n for n in range(16)}): sys.exit(1)
            except ValueError:
                log.info("refused")
            hpclog.context_clear()
            log.info("none")
        """)
        outer = {"step": 7, "by": "cg", "shape": [1, 2]}
        inner = {**outer, "step": 1, "by": None, "dt": 0.5}
        self.assertEqual(self.column("fields"), [inner, outer, {"step": 7}, {"step": 7}, None])

    def test_blocks_may_overlap_and_leave_an_exception_as_it_is(self):
        self.python("""
            import dataclasses, pickle, threading
            @dataclasses.dataclass(frozen=True)
            class Frozen(Exception): pass
            hpclog.context_set(n="x" + "é" * 200)
            log.info("before")
            first, second = hpclog.context(n=1), hpclog.context(n=2)
            first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
            log.info("second")
            second.__exit__(None, None, None)
            try:
                with hpclog.context(n=threading.Lock()): raise Frozen
            except Frozen as error:
                log.info("after %d", len(pickle.dumps(vars(error))))
        """)
        cut = {"n": "x" + "é" * 127 + " [cut]"}
        self.assertEqual(self.column("fields"), [cut, {"n": 2}, cut])

    def test_uncaught_exception_has_the_context_in_which_it_was_raised(self):
        program = """
            hpclog.abort_on_exception()
            with hpclog.context(step=7, by="cg"), hpclog.context(step=8): 1 / 0
        """
        self.python(program, status=1)
        self.assertEqual(self.column("fields"), [{"step": 8, "by": "cg"}])


class HandlerTest(Case):
    def test_loggers_are_channels_and_the_place_is_the_line(self):
        self.python("""
            for level in (5, 10, 20, 30, 40, 50, 99): log.log(level, "step %d of 100%%", 7)
            logging.getLogger("test.part").info("child")
            logging.getLogger("off").info("%d", "not even formatted")
            logging.info("root")
            """)
        self.assertEqual(self.column("level")[:7], ["trace", "debug", "info", "warn", "error", "error", "error"])
        self.assertEqual(
            [(r["channel"], r["file"], r["line"] - FIRST_LINE, r["msg"]) for r in self.records()[6:]],
            [
                ("test", "app.py", 0, "step 7 of 100%"),
                ("test.part", "app.py", 1, "child"),
                ("root", "app.py", 3, "root"),
            ],
        )

    def test_extra_becomes_typed_fields(self):
        cases = {
            "-7": -7,
            "2**64 - 1": 2**64 - 1,
            "10**30": 10**30,
            "0.5": 0.5,
            "float('nan')": "NaN",
            "True": True,
            "None": None,
            "'größe\\0!'": "größe\0!",
            "os.fsdecode(b'a\\xff')": "a\\xff",
            "'\\ud800'": "\\ud800",
            "[1, (2.5, None), {3: float('inf')}]": [1, [2.5, None], {"3": "inf"}],
            "array.array('d', [1, 2])": [1.0, 2.0],
            "1 + 2j": "(1+2j)",
            "Bad()": "[Bad that raises ZeroDivisionError]",
            "loop": "[list that raises RecursionError]",
        }
        self.python(f"""
            import array
            class Bad:
                def __str__(self): return 1 / 0
            loop = []; loop.append(loop)
            for value in 2 * [{", ".join(cases)}]:
                log.info("one line, many types", extra={{"v": value, "a key": 1}})
            """)
        self.assertEqual(self.column("fields"), 2 * [{"v": want, "a key": 1} for want in cases.values()])

    def test_exceptions_keep_their_traceback(self):
        self.python("""
            try: {}["mesh"]
            except KeyError: log.exception("no mesh")
            """)
        (message,) = self.column("msg")
        self.assertRegex(message, rf'(?s)^no mesh\nTraceback.*app.py", line {FIRST_LINE}.*KeyError: .mesh.$')

    def test_a_wrong_format_is_reported_as_logging_does(self):
        self.assertIn("--- Logging error ---", self.python('log.info("%d", "x"); log.info("next")').stderr)
        self.assertEqual(self.column("msg"), ["next"])

    def test_a_formatter_of_the_users_applies(self):
        self.python(
            'logging.root.handlers[0].setFormatter(logging.Formatter("%(asctime).2s|%(message)s")); log.info("x")'
        )
        self.assertEqual([(r["msg"], r.get("fields")) for r in self.records()], [("20|x", None)])

    def test_keys_beyond_the_room_for_sites(self):
        self.python('for i in range(20000): log.info("a\\0b", extra={f"key{i}": f"text{i}"})')
        self.assertEqual(self.column("fields"), [{f"key{i}": f"text{i}"} for i in range(20000)])

    def test_threads_have_their_own_ids_and_order(self):
        self.python("""
            import threading
            def work():
                for i in range(500): log.info("%d", i, extra={"id": threading.get_native_id()})
            for _ in range(4): threading.Thread(target=work).start()
            """)
        threads = {}
        for record in self.records():
            self.assertEqual(record["tid"], record["fields"]["id"])
            threads.setdefault(record["tid"], []).append(int(record["msg"]))
        self.assertEqual(list(threads.values()), 4 * [list(range(500))])

    def test_children_of_multiprocessing_log_and_are_no_fault(self):
        del self.env["HPCLOG_TRACE"], self.env["HPCLOG_OUTPUT"]
        for method in ("fork", "spawn", "forkserver"):
            for before in ([], [HPCLOG, "run", "--"]):
                with self.subTest(method=method, before=before):
                    shutil.rmtree(self.folder / "logs", ignore_errors=True)
                    program = f"""
                        import multiprocessing
                        hpclog.configure("output", "logs/%n.log"); hpclog.configure("trace", "test")
                        def work(i): log.info("%d", i, extra={{"pid": os.getpid()}})
                        if __name__ == "__main__":
                            work(0)
                            with multiprocessing.get_context("{method}").Pool(2) as pool:
                                pool.map(work, range(1, 200), 1)
                            work(200)
                        """
                    self.assertEqual(self.python(program, before=before).stderr, "")
                    records = [r for r in self.records() if r["channel"] == "test"]
                    self.assertEqual(sorted(int(r["msg"]) for r in records), list(range(201)))
                    self.assertEqual([r["pid"] for r in records], [r["fields"]["pid"] for r in records])
                    # Only hpclog run sees the status that a success needs.
                    verdict = self.command(HPCLOG, "why", "--format=json", "logs", status=0 if before else 3)
                    self.assertIn('"findings":[]', verdict.stdout)

    def test_a_worker_that_is_killed_is_reported(self):
        self.python("""
            import multiprocessing, time
            def work(): log.info("working"); os.kill(os.getpid(), 9)
            worker = multiprocessing.get_context("fork").Process(target=work)
            worker.start()
            os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT)
            time.sleep(0.5)  # on older kernels, the drain learns of the signal only until the worker is joined
            """)
        self.assertRegex(self.column("msg")[-1], "killed by SIGKILL")

    def test_a_script_that_python_starts_is_no_worker(self):
        (self.folder / "sim.py").write_text(START + 'log.info("working"); os.kill(os.getpid(), 15)')
        self.python('import subprocess, sys; subprocess.run([sys.executable, "sim.py"])', "")
        self.assertRegex(self.column("msg")[-1], "ended without exit")


class ConfigureTest(Case):
    def test_errors_are_exceptions(self):
        done = self.python("""
            for name, value in [("trace", "a=loud"), ("color", "on"), ("trace", "a\\0"),
                                ("trace", "a" * 200000), ("capture", "all")]:
                try: hpclog.configure(name, value)
                except (ValueError, OSError) as error: print(type(error).__name__)
            """)
        self.assertEqual(done.stdout.split(), 4 * ["ValueError"] + ["OSError"])
        for message in ('unknown level "loud"', '"color" is no setting', "longer than", "hpclog run --capture"):
            self.assertIn(message, done.stderr)


class UncaughtTest(Case):
    def test_the_record_has_the_programs_innermost_line(self):
        program = """
            import json
            def read(): return eval('json.loads("{")')
            hpclog.abort_on_exception(); hpclog.abort_on_exception()
            read()
            """
        self.assertEqual(self.python(program, status=1).stderr.count("Traceback (most recent"), 1)
        (record,) = self.records()
        self.assertEqual((record["level"], record["file"], record["line"]), ("fatal", "app.py", FIRST_LINE + 1))
        self.assertRegex(record["msg"], r"(?s)^uncaught json.decoder.JSONDecodeError: Expecting.*\nTraceback")

    def test_a_thread_gets_an_error_and_the_program_goes_on(self):
        self.python("""
            import threading
            hpclog.abort_on_exception()
            for work in (sys.exit, lambda: 1 / 0): threading.Thread(target=work).start()
            """)
        self.assertEqual(self.column("level"), ["error"])


class InstallTest(Case):
    def test_the_library_is_found_under_hpclog_run(self):
        self.env["PATH"] = "/nowhere"
        for signals in ("default", "none"):  # without signals, nothing is preloaded
            self.python('log.info("found")', before=[HPCLOG, "run", "--signals", signals, "--"])
        self.assertEqual(self.column("msg"), ["found", "found"])

    def test_a_missing_library_is_named(self):
        self.env["PATH"] = "."
        (self.folder / "hpclog").symlink_to(HPCLOG)
        self.assertRegex(self.python("", status=1).stderr, "OSError: hpclog: cannot load libhpclog.so.0 .* on PATH")

    def test_pip_installs_it_without_an_index(self):
        self.command(sys.executable, "-m", "venv", "venv")
        build = "import os, sys, build_backend as b; os.chdir(sys.argv[1]); print(b.build_sdist(sys.argv[2]))"
        name = self.command(sys.executable, "-c", build, PACKAGE, self.folder).stdout.strip()
        with tarfile.open(self.folder / name) as archive:
            self.assertTrue(any(name.endswith("/PKG-INFO") for name in archive.getnames()))
        del self.env["PYTHONPATH"]
        self.command("venv/bin/pip", "install", "--no-index", "--no-cache-dir", archive.name)
        version = (
            "import importlib.metadata as m; print(m.version('hpclog'), *m.files('hpclog')); log.info('installed')"
        )
        printed = self.command("venv/bin/python", "-c", START + version).stdout.split()
        self.assertIn(printed[0], self.command(HPCLOG, "--version").stdout)
        self.assertIn("hpclog/py.typed", printed)
        self.assertEqual(self.column("msg"), ["installed"])
        self.command("venv/bin/pip", "install", "--no-index", "--no-cache-dir", "--editable", PACKAGE)
        self.assertIn(str(PACKAGE), self.command("venv/bin/python", "-c", "import hpclog; print(hpclog)").stdout)
