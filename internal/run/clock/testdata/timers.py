"""Sets every kind of timer, before the hold and in it. Each prints its name when it fires."""

import asyncio
import os
import pickle
import queue
import time

DELAY = 1


def say(line):
    os.write(1, f"{line}\n".encode())


class Holder:
    clock = time.monotonic


async def time_out():
    try:
        await asyncio.wait_for(asyncio.Event().wait(), DELAY)
    except asyncio.TimeoutError:
        say("wait_for")


async def sleep():
    say(await asyncio.sleep(DELAY, "sleep"))


def wait_in_thread():
    try:
        queue.Queue().get(timeout=DELAY)
    except queue.Empty:
        say("queue")


async def main():
    loop = asyncio.get_running_loop()
    assert pickle.loads(pickle.dumps(time.monotonic)) is time.monotonic
    early = asyncio.gather(time_out(), loop.run_in_executor(None, wait_in_thread))
    loop.call_later(DELAY, say, "call_later")
    cancelled = loop.call_later(DELAY, say, "cancelled")
    say("ready")
    await loop.run_in_executor(None, input)

    def clocks():
        return loop.time(), Holder().clock(), time.monotonic_ns()

    before, end = clocks(), time.time() + 1.5 * DELAY
    late = asyncio.ensure_future(sleep())
    while time.time() < end:
        await asyncio.sleep(0.02)
    cancelled.cancel()
    assert clocks() == before
    say("short timers ran, and no time passed")
    await asyncio.gather(early, late)


asyncio.run(main())
