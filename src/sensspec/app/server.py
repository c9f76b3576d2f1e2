"""Start the app on this machine's loopback address, and clear up when it stops."""

import errno
import logging
import signal
import socket
import threading
import webbrowser
from contextlib import ExitStack, closing, suppress

from waitress import create_server

from sensspec.app import tasks
from sensspec.app.site import Site
from sensspec.app.uploads import MOST_BYTES, Uploads
from sensspec.app.workers import Workers
from sensspec.errors import InputError
from sensspec.temporary import temporary_folder

_LOOPBACK = "127.0.0.1"
_THREADS = 12


def serve(port: int, *, opens_browser: bool) -> None:
    """Serve the app until Ctrl-C. Raises `InputError` if the port cannot be had."""
    with ExitStack() as stack:
        listener = stack.enter_context(_listening(port))
        port = listener.getsockname()[1]
        folder = stack.enter_context(temporary_folder())
        workers = stack.enter_context(closing(Workers(folder, tasks.warm_up)))
        site = Site(Uploads(folder), workers, {f"{x}:{port}" for x in (_LOOPBACK, "localhost")})
        logging.getLogger("waitress").setLevel(logging.ERROR)
        server = create_server(
            site.application,
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=MOST_BYTES,
            channel_request_lookahead=1,  # so that it sees when a browser stops waiting
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C does
        threading.Thread(target=server.run, daemon=True).start()
        root = f"http://{_LOOPBACK}:{port}"
        print(f"sensspec is running on this machine alone, at\n\n  {root}/{site.key}/\n")
        print("Keep this window open while you use it. Press Ctrl-C here to stop it.", flush=True)
        if opens_browser:
            threading.Thread(target=_open, args=(f"{root}/{site.ticket}",), daemon=True).start()
        with suppress(KeyboardInterrupt):
            while True:
                threading.Event().wait(1)  # Windows does not interrupt an endless wait
    print("\nStopped. The uploaded files are deleted.")


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(f"Port {port} {why}. Give --port 0, which takes a free one.") from None


def _open(address: str) -> None:
    if hasattr(signal, "pthread_sigmask"):  # a browser would inherit the signals that we block
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
    webbrowser.open(address)
