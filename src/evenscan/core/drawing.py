"""Figures as files. The renderer draws them while this process goes on."""

import atexit
import json
import logging
import os
import subprocess
import sys
from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

from evenscan.errors import OutputError

Figure = dict[str, Any] | str  # a whole Vega-Lite spec, or an SVG
Drawn = list[bytes] | str  # a figure as each kind of file, or why it could not be drawn

KINDS = ("svg", "pdf")
STOPPED = "the drawing library stopped, as it does under a limit on virtual memory (ulimit -v)"
WARM_UP = {"mark": "point", "title": "0", "data": {"values": [{}]}}

log = logging.getLogger("evenscan")


class _Renderer:
    """The process of `core.renderer`, which is started when needed and kept for later figures."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turns, self.has_been_asked = ThreadPoolExecutor(1), False
        atexit.register(self._stop)

    def submit(self, figures: Sequence[Figure], kinds: Sequence[str]) -> Future[list[Drawn]]:
        request = json.dumps([figures, kinds]).encode() + b"\n"
        self.has_been_asked = True
        return self._turns.submit(self._draw, request, len(figures))

    def _draw(self, request: bytes, n_figures: int) -> list[Drawn]:
        try:
            process = self._running()
            if process.stdin and process.stdout:
                process.stdin.write(request)
                process.stdin.flush()
                answers = json.loads(process.stdout.readline())
            return [it if isinstance(it, str) else [*map(b64decode, it)] for it in answers]
        except (OSError, ValueError):
            self._stop()
            return [STOPPED] * n_figures

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "evenscan.core.renderer"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        return self._process

    def _stop(self) -> None:
        if process := self._process:
            with suppress(OSError), process:
                process.kill()
        self._process = None


@cache
def _renderer(_process_id: int) -> _Renderer:
    """A fork needs one of its own."""
    return _Renderer()


def prepare_to_draw() -> None:
    """Have the renderer load its libraries now, which takes longer than most figures."""
    if not (renderer := _renderer(os.getpid())).has_been_asked:
        renderer.submit([WARM_UP], KINDS)


def start_drawing(
    figures: Mapping[str, Figure], kinds: Sequence[str]
) -> Callable[[], dict[str, bytes]]:
    """Return a function that waits for the files, and warns of those that it goes without."""
    if not figures:
        return dict
    drawing = _renderer(os.getpid()).submit([*figures.values()], kinds)

    def files() -> dict[str, bytes]:
        drawn = dict(zip(figures, drawing.result(), strict=True))
        if failed := [it for it in drawn.values() if isinstance(it, str)]:
            log.warning(
                "Warning: %d of %d files of figures are left out: %s. The report still draws them.",
                *(len(failed) * len(kinds), len(drawn) * len(kinds), failed[0]),
            )
        return {
            f"figures/{name}.{kind}": data
            for name, found in drawn.items()
            if not isinstance(found, str)
            for kind, data in zip(kinds, found, strict=True)
        }

    return files


def figure_file(figure: Figure, kind: str) -> bytes:
    """One figure as 'svg', 'pdf' or 'png'."""
    (drawn,) = _renderer(os.getpid()).submit([figure], [kind]).result()
    if isinstance(drawn, str):
        fix = "Lift the limit, or use the chart in the report." if drawn == STOPPED else ""
        raise OutputError(f"the figure cannot be drawn: {drawn}", fix=fix or "Correct its spec.")
    return drawn[0]
