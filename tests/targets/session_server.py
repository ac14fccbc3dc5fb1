"""A program or loopback server for the tests of greetings, disconnects and restarts.

It responds to the line X with "ack_X". "quit" closes the connection. After "login", "crash" also closes the
listener for a while, as does "status" if it finds the file "restart". The result of each connection
is printed.
"""

import argparse
import asyncio
import itertools
import os
import socket
import sys
import time
from pathlib import Path

OUTAGE_S = 0.15

parser = argparse.ArgumentParser()
parser.add_argument("--port", type=int, help="without it, the standard streams are used")
parser.add_argument("--greeting", type=float, nargs="*", default=[], help="seconds before each line")
parser.add_argument("--late", default="1", help="cycles over connections: 0 omits the delays, x the greeting")
parser.add_argument("--concurrent", action="store_true", help="responds while the greeting is pending")
parser.add_argument("--closing-lines", type=int, default=0, help="lines after the EOF; -1 for no limit")
parser.add_argument("--proxy", action="store_true", help="after a crash, closes each connection for a while")
options = parser.parse_args()
greeting_delays = itertools.cycle(
    [] if code == "x" else [delay * int(code) for delay in options.greeting] for code in options.late
)


async def write_greeting(write):
    for delay in next(greeting_delays):
        await asyncio.sleep(delay)
        write(b"hello %d\n" % time.monotonic_ns())


async def serve_with_event_loop(reader, write):
    greeting_task = asyncio.create_task(write_greeting(write))
    if not options.concurrent:
        await greeting_task
    while line := await reader.readline():
        write(b"ack_" + line)
    greeting_task.cancel()


async def run_program():
    reader = asyncio.StreamReader()
    loop = asyncio.get_running_loop()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    await serve_with_event_loop(reader, lambda data: os.write(1, data))


async def run_concurrent_server():
    async def serve(reader, writer):
        await serve_with_event_loop(reader, writer.write)
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", options.port)
    print("listening", flush=True)
    await server.serve_forever()


def serve_connection(connection):
    """Returns true after a crash."""
    for delay in next(greeting_delays):
        time.sleep(delay)
        connection.sendall(b"hello %d\n" % time.monotonic_ns())
    is_authenticated = False
    for line in connection.makefile("rb"):
        if line == b"quit\n":
            return False
        if line == b"crash\n" and is_authenticated:
            return True
        if line == b"status\n" and Path("restart").exists():
            Path("restart").unlink()
            return True
        is_authenticated |= line == b"login\n"
        connection.sendall(b"ack_" + line)
        if line == b"notify\n":
            time.sleep(0.2)
            connection.sendall(b"notification\n")
    for _ in itertools.count() if options.closing_lines < 0 else range(options.closing_lines):
        time.sleep(0.002)
        connection.sendall(b"goodbye\n")
    return False


def serve_until_crash(listener):
    print("listening", flush=True)
    outage_end_time = 0
    while True:
        with listener.accept()[0] as connection:
            try:
                if time.monotonic() >= outage_end_time and serve_connection(connection):
                    if not options.proxy:
                        return
                    outage_end_time = time.monotonic() + OUTAGE_S
                was_reset = connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
                print("reset" if was_reset else "closed", flush=True)
            except ConnectionError:
                print("reset", flush=True)


if not options.port:
    asyncio.run(run_program())
elif options.concurrent:
    asyncio.run(run_concurrent_server())
else:
    while True:
        with socket.create_server(("127.0.0.1", options.port)) as new_listener:
            serve_until_crash(new_listener)
        time.sleep(OUTAGE_S)
