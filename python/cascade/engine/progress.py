"""The progress bar of a fit."""

import math
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_DELAY = 0.3  # seconds; a shorter fit shows no bar

# Told the share done of any fit without a bar. Signals reach the main thread only, so raising from
# here is how a fit in another thread is stopped.
watcher: ContextVar[Callable[[float], None]] = ContextVar("watcher", default=lambda share: None)


@contextmanager
def progress_bar(steps: int, wanted: bool | None) -> Iterator[Callable[[int, float], None]]:
    """Give a function that takes the steps done and the loss.

    Unless `wanted` decides, the bar shows on a terminal and in a notebook.
    """
    if wanted is None:
        wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not wanted:
        watch = watcher.get()
        yield lambda done, loss: watch(done / steps)
        return
    from tqdm import TqdmWarning

    # In a notebook without widgets it warns, and gives a bar of text.
    with warnings.catch_warnings(action="ignore", category=TqdmWarning):
        from tqdm.auto import tqdm

    layout = "{percentage:3.0f}% |{bar}| {elapsed} gone, {remaining} left{postfix}"
    with tqdm(total=steps, bar_format=layout, smoothing=0.05, delay=_DELAY) as bar:

        def show(done: int, loss: float) -> None:
            if math.isfinite(loss):
                bar.set_postfix_str(f"loss {loss:.4g}", refresh=False)
            bar.update(done - bar.n)

        yield show
