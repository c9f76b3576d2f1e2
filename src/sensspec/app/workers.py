"""Run work in other processes, so that it can be stopped at any moment.

A worker stays for the next task, with its libraries loaded.
"""

import multiprocessing
import os
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

_T = TypeVar("_T")
_MOST_WORKERS = 4
_PATIENCE = 0.1  # seconds between two looks at whether a task is still wanted


class CancelledError(Exception):
    """Nobody waits for the task any longer."""


class WorkerError(Exception):
    """The task crashed, or its process was killed, as for want of memory."""


class _Worker:
    def __init__(self, folder: Path, warm_up: Callable[[], object]) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, folder, warm_up), daemon=True)
        self.process.start()
        theirs.close()

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


class Workers:
    """A few processes that work in one `folder`, where their temporary files go too."""

    def __init__(self, folder: Path, warm_up: Callable[[], object]) -> None:
        self._start = partial(_Worker, folder, warm_up)
        self._idle, self._busy = [self._start()], set[_Worker]()
        self._lock, self._places = threading.Lock(), threading.Semaphore(_MOST_WORKERS)
        self._is_closed = False

    def run(self, is_abandoned: Callable[[], bool], task: Callable[..., _T], *given: Any) -> _T:
        """Return `task(*given)`. Raises `CancelledError` as soon as it `is_abandoned`."""
        while not self._places.acquire(timeout=_PATIENCE):
            if is_abandoned():
                raise CancelledError
        try:
            worker, is_sound = self._take(), False
            try:
                worker.pipe.send((task, given))
                while not worker.pipe.poll(_PATIENCE):
                    if is_abandoned():
                        raise CancelledError
                (has_failed, found), is_sound = worker.pipe.recv(), True
            except (EOFError, OSError):
                raise CancelledError if self._is_closed else WorkerError from None
            finally:
                self._give_back(worker, is_sound=is_sound)
        finally:
            self._places.release()
        if has_failed:
            raise WorkerError
        result: _T = found
        return result

    def _take(self) -> _Worker:
        with self._lock:
            if self._is_closed:
                raise CancelledError
            worker = self._idle.pop() if self._idle else self._start()
            self._busy.add(worker)
            return worker

    def _give_back(self, worker: _Worker, *, is_sound: bool) -> None:
        with self._lock:
            self._busy.discard(worker)
            if is_sound:
                self._idle.append(worker)
                return
            worker.kill()
            if not (self._idle or self._is_closed):
                self._idle.append(self._start())

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in (*self._idle, *self._busy):
                worker.kill()


def _serve(pipe: Connection, folder: Path, warm_up: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which stops us
    threading.Thread(target=_end_with_server, daemon=True).start()
    os.chdir(folder)
    tempfile.tempdir = str(folder)
    warm_up()
    with suppress(EOFError, OSError):
        while True:
            task, given = pipe.recv()
            try:
                outcome = False, task(*given)
            except Exception:
                traceback.print_exc()
                outcome = True, None
            pipe.send(outcome)


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
