"""Ways to interrupt a command."""

import glob
import resource
import signal
import subprocess
import sys
import time

SPOOFKIT = [sys.executable, "-m", "spoofkit"]


def present(folder, pattern):
    """How many paths match. Unlike `Path.glob`, it bears a folder that vanishes as it looks."""
    return len(glob.glob(pattern, root_dir=folder))


def stop(words, ready, how, **options):
    """Start a command, send it a signal once `ready()`, and return what it said."""
    process = subprocess.Popen(
        [*SPOOFKIT, *words],
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )
    while not ready() and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(how)
    said = process.communicate()[1]
    assert process.returncode != 0, "it ended before it could be stopped"
    return said


def on_a_full_disk(words, room):
    """No file can grow past `room` bytes, so a write fails part of the way through."""
    done = subprocess.run(
        [*SPOOFKIT, *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "Error: " in done.stderr and "Traceback" not in done.stderr
