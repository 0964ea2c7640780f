"""While a person is being asked, time.monotonic and asyncio's timers stand still.

Go's clock.Clock describes the file that says when.
"""

from __future__ import annotations

import mmap
import os
import struct
import sys
import time

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Callable

FORMAT = 1
SHORT = 0.1001  # A timer up to this many seconds paces work, and keeps running.
RECHECK = 0.05  # How often a stopped event loop looks at the clock.

real_time = time.monotonic
unpack = struct.Struct("<5d").unpack_from


class Clock:
    def __init__(self, path: str) -> None:
        # The map keeps the file open, which Sallyport takes as the sign that we can wait.
        with open(path, "rb") as file:
            self.shared: mmap.mmap | bytes = mmap.mmap(file.fileno(), 40, access=mmap.ACCESS_READ)
        self.state = (0.0, 0.0, 0.0)
        self.latest = 0.0
        self.stopped = False

    def now(self) -> float:
        version, before, since, until, total = unpack(self.shared)
        if version == FORMAT and before + since + until == total:
            self.state = (before, since, until)
        else:
            before, since, until = self.state
        real = real_time() * 1e3
        self.stopped = since <= real < until
        now: float = (since - before if self.stopped else real - before - (until - since)) / 1e3
        if now < self.latest:
            return self.latest
        self.latest = now
        return now

    def withdraw(self) -> None:
        """Lets this process keep its own time, and Sallyport see that it cannot wait."""
        self.state = ((real_time() - self.now()) * 1e3, 0.0, 0.0)
        self.shared = bytes(40)


class Builtin:
    """Stands in for a function of `time`. Like it, and unlike a def, it is no method when a class holds it."""

    def __init__(self, name: str, read: Callable[[], float]) -> None:
        self.__name__ = self.__qualname__ = name
        self.__module__ = "time"
        self.read = read

    def __call__(self) -> float:
        return self.read()

    def __reduce__(self) -> str:
        return self.__name__


def keep_short_timers_running(loop_class: Any, clock: Clock) -> None:
    """The loop reads time.monotonic, so all its timers would stop, and it would spin on one that is nearly due."""
    from heapq import heapify, heappop, heappush

    call_at, run_once = loop_class.call_at, loop_class._run_once

    def noting_call_at(self: Any, when: float, callback: Any, *args: Any, **options: Any) -> Any:
        timer = call_at(self, when, callback, *args, **options)
        if self._debug and timer._source_traceback:
            del timer._source_traceback[-1]
        delay = when - clock.now()
        if delay <= SHORT:
            heappush(vars(self).setdefault("_sallyport_short", []), (real_time() + delay, id(timer), timer))
        return timer

    def pacing_run_once(self: Any) -> None:
        short = vars(self).get("_sallyport_short", [])
        now = clock.now()
        stopped = clock.stopped
        if stopped and not self._ready and not self._stopping:
            # This only waits. The loop's own select finds the same events.
            self._selector.select(min(RECHECK, short[0][0] - real_time()) if short else RECHECK)
            self.call_soon(int)  # With something ready, it does not wait again.
        while short and short[0][0] <= real_time():
            timer = heappop(short)[2]
            if timer._scheduled and timer._when > now:
                timer._when = now
                heapify(self._scheduled)
        run_once(self)

    loop_class.call_at, loop_class._run_once = noting_call_at, pacing_run_once


class ImportWatcher:
    """Changes asyncio only in a program that imports it."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock

    def find_spec(self, name: str, path: object = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name == "uvloop.loop":  # Its timers are in C.
            self.clock.withdraw()
        elif name == "asyncio.unix_events":  # asyncio imports it last.
            self.adapt_asyncio()
        return None

    def adapt_asyncio(self) -> None:
        try:
            keep_short_timers_running(sys.modules["asyncio.base_events"].BaseEventLoop, self.clock)
        except (KeyError, AttributeError):
            self.clock.withdraw()


def install() -> None:
    if type(time.monotonic).__name__ == Builtin.__name__:  # One run inside another.
        return
    clock = Clock(os.environ["SALLYPORT_CLOCK"])
    vars(time).update(
        monotonic=Builtin("monotonic", clock.now),
        monotonic_ns=Builtin("monotonic_ns", lambda: int(clock.now() * 1e9)),
    )
    watcher = ImportWatcher(clock)
    sys.meta_path.insert(0, watcher)
    if "asyncio" in sys.modules:  # A .pth file has imported it.
        watcher.adapt_asyncio()
