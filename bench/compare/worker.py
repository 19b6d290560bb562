"""A process that holds one peer. It is started again after a failure, which may leave a GPU's
context unusable, so that one case cannot spoil the next."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import warnings
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from .arrays import Arrays, GpuArrays, TorchArrays
from .cases import FULL_POWER, Case
from .measure import Row, measure, warm
from .peers import Peer, Variant

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__])
START_SECONDS = 180


@dataclass(frozen=True)
class Setting:
    device: str
    folder: Path
    quick: bool  # Perch alone, by the device's clock
    torch_arrays: bool  # on a CPU too
    patience: float  # the seconds that a case may take


def _failure(error: Exception) -> Row:
    return {"error": f"{type(error).__name__}: {error}"[:400]}


def _arrays_for(setting: Setting) -> Arrays:
    if setting.device == "cuda":
        return GpuArrays("cuda")
    return TorchArrays("cpu") if setting.torch_arrays else Arrays()


def _serve(kind: type[Peer], setting: Setting, pipe: Connection) -> None:
    warnings.simplefilter("ignore")
    try:
        peer = kind(setting.device, _arrays_for(setting), setting.folder)
        pipe.send({"version": peer.version})
        while True:
            job, *arguments = pipe.recv()
            row: Row = {}
            if job == "copy":
                row["rate"] = peer.arrays.copy_rate(4 << min(arguments[0], FULL_POWER))
            elif job == "warm":
                warm(peer, *arguments)
            else:
                case, variant = arguments
                row = measure(peer, case, variant, by_device=setting.quick)
            peer.release(keep=32 << 30 if setting.quick and job != "warm" else 0)
            pipe.send(row)
    except EOFError:
        pass
    except Exception as error:  # a peer that fails is a result too
        pipe.send(_failure(error) | {"ends": True})
    os._exit(0)  # some libraries take seconds to shut down


class Worker:
    def __init__(self, kind: type[Peer], setting: Setting) -> None:
        self.kind, self.setting = kind, setting
        self.version = ""
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = CONTEXT.Pipe()
        arguments = (self.kind, self.setting, theirs)
        self._process = CONTEXT.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        self._greeting: Row | None = None

    def stop(self) -> None:
        if self._process.is_alive():
            self._process.kill()
        self._process.join()
        self._pipe.close()

    def _answer(self, seconds: float) -> Row:
        try:
            if self._pipe.poll(seconds):
                return dict(self._pipe.recv())
            return {"error": f"no result in {seconds:.0f} s", "ends": True}
        except (EOFError, OSError):
            self._process.join(1)
            return {"error": f"its process ended with {self._process.exitcode}", "ends": True}

    def wait_until_ready(self) -> str:
        """Says why it did not start, if it did not."""
        if self._greeting is None:
            self._greeting = self._answer(START_SECONDS)
            self.version = self._greeting.get("version", "")
        return str(self._greeting.get("error", ""))

    def _ask(self, seconds: float, *job: object) -> Row:
        if error := self.wait_until_ready():
            return {"error": error}
        with contextlib.suppress(OSError):  # the answer then says that it has ended
            self._pipe.send(job)
        answer = self._answer(seconds)
        if answer.pop("ends", False):
            self.stop()
            self._start()
            self.wait_until_ready()  # or it would start while another is timed
        return answer

    def copy_rate(self, power: int) -> float | None:
        return self._ask(self.setting.patience, "copy", power).get("rate")

    def warm(self, case: Case, variant: Variant) -> Row:
        return self._ask(3 * self.setting.patience, "warm", case, variant)

    def measure(self, case: Case, variant: Variant) -> Row:
        return self._ask(self.setting.patience, "measure", case, variant)
