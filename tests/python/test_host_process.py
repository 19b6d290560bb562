"""Perch in a Python program that exits, forks or gets a signal while a call is under way."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import perch
import pytest

# With LONG, the pipeline `cube` would run for hours.
PROLOGUE = """
import atexit, os, signal, sys, threading, time, warnings
import numpy as np
import perch

def load(formula, more="", **options):
    text = f'pipeline.outputs = ["y"]\\ninputs.x = "f64"\\nnodes.y = "{formula}"\\n{more}'
    return perch.loads(text, device="cpu", **options)

def forever(action):
    started = threading.Event()
    def repeat():
        started.set()
        while True:
            action()
    threading.Thread(target=repeat, daemon=True).start()
    started.wait()

def in_child(action):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        action()
        sys.stdout.flush()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

CUBE = "gain * sum(x[:, None, None] * x[None, :, None] * x[None, None, :])"
cube = load(CUBE, "uniforms.gain = 1.0", threads=2)
SHORT, LONG = np.arange(4.0), np.ones(50_000)
warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
"""


def output_of(script, first=""):
    done = subprocess.run(
        [sys.executable, "-c", first + PROLOGUE + textwrap.dedent(script)],
        env={**os.environ, "PYTHONPATH": str(Path(perch.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


# Its end gives the other threads time to wake while Python is being taken down.
SLOW_EXIT = """
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
sys.slow = Slow()
time.sleep(0.2)
"""


def test_exit_while_daemon_threads_are_in_calls():
    script = """
    class Sleepy:
        def __array__(self, dtype=None, copy=None):
            time.sleep(0.001)
            return SHORT
    busy, other = cube.copy(), cube.copy()
    forever(lambda: busy(x=LONG))
    forever(lambda: busy(x=SHORT))
    forever(lambda: cube(x=SHORT))
    forever(lambda: other(x=Sleepy()))
    forever(lambda: other.bind(x=SHORT))
    forever(lambda: str(load("sort(x)").plan("sm_90")))
    """
    assert output_of(textwrap.dedent(script) + SLOW_EXIT) == ""


def test_exit_while_a_callback_never_returns():
    script = """
    class Stuck:
        def __dlpack__(self, **_):
            while True:
                time.sleep(0.001)
        def __dlpack_device__(self):
            return 1, 0
    forever(lambda: cube(x=Stuck()))
    """
    assert output_of(textwrap.dedent(script) + SLOW_EXIT) == ""


def test_exit_while_a_daemon_thread_is_in_pytorch():
    """The thread keeps its results: PyTorch aborts by itself if one is freed during the exit."""
    pytest.importorskip("torch")
    script = """
    import torch
    x, results = torch.from_numpy(SHORT), []
    forever(lambda: results.append(cube(x=x)))
    """
    assert output_of(textwrap.dedent(script) + SLOW_EXIT) == ""


@pytest.mark.parametrize("more", ["", "atexit._clear(); atexit.register(finish)"])
def test_an_exit_handler_may_still_wait_for_a_daemon_thread(more):
    first = "import atexit; finish = atexit.register(lambda: (go.set(), thread.join()))"
    script = """
    go = threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and print(cube(x=SHORT)["y"]), daemon=True)
    thread.start()
    """
    assert output_of(script + more, first) == "216.0\n"


def test_a_child_is_refused_the_pipeline_that_another_thread_held():
    script = """
    holding = threading.Event()
    class Long:
        def __array__(self, dtype=None, copy=None):
            holding.set()
            return LONG
    spare = cube.copy()
    forever(lambda: cube(x=Long()))
    holding.wait()
    def use_both():
        try:
            cube(x=SHORT)
        except perch.Error as error:
            print(error)
        print(spare(x=np.ones(200))["y"])
    in_child(use_both)
    """
    output = output_of(script)
    assert "another thread was using the pipeline when this process was forked" in output
    assert output.endswith("\n8000000.0\n")


def test_a_call_imports_nothing_whose_lock_a_child_could_inherit():
    script = "before = set(sys.modules)\ncube(x=[1.0])\nprint(set(sys.modules) - before)"
    assert output_of(script) == "set()\n"


def test_a_child_uses_a_pipeline_that_was_idle():
    script = "cube(x=np.ones(200))\nin_child(lambda: print(cube(x=np.ones(200))['y']))"
    assert output_of(script) == "8000000.0\n"


@pytest.mark.parametrize(
    ("pipeline", "endless", "expected"),
    [
        ("cube", "LONG", 216),
        ("load('max(sum(x[:, None, None] * x[None, :, None] * x, axis=2))')", "LONG", 54),
        ("load('sum(cumsum(x))', memory='4M')", "np.broadcast_to(1.0, 2**44)", 10),
    ],
)
def test_ctrl_c_stops_a_call_and_leaves_the_pipeline_usable(pipeline, endless, expected):
    script = f"""
    p = {pipeline}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for _ in range(2):
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            p(x={endless})
        except KeyboardInterrupt:
            print(int(p(x=SHORT)["y"]))
    """
    assert output_of(script) == f"{expected}\n" * 2


@pytest.mark.parametrize(
    "call", ["read_array(f'/dev/fd/{out}')", "write_array(f'/dev/fd/{into}', LONG)"]
)
def test_ctrl_c_ends_the_wait_for_a_pipe(call):
    script = f"""
    out, into = os.pipe()
    def interrupt(*_):
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        raise KeyboardInterrupt
    signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
        perch.{call}
    except KeyboardInterrupt:
        print("stopped")
    """
    assert output_of(script) == "stopped\n"


def test_ctrl_c_ends_the_wait_for_a_turn():
    script = """
    forever(lambda: cube(x=LONG))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        cube(x=LONG)
    except KeyboardInterrupt:
        print("stopped")
    """
    assert output_of(script) == "stopped\n"


def test_a_signal_handler_may_use_the_pipeline_that_it_interrupts():
    script = """
    results = []
    def handle(*_):
        cube.set(gain=len(results) + 2)
        results.append(int(cube(x=SHORT)["y"]))
        if len(results) == 2:
            raise TimeoutError
        signal.setitimer(signal.ITIMER_REAL, 0.1)
    signal.signal(signal.SIGALRM, handle)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        cube(x=LONG)
    except TimeoutError:
        print(results, cube(x=SHORT)["y"])
    """
    assert output_of(script) == "[432, 648] 648.0\n"
