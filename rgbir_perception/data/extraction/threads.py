"""Work on several cores, with the results in order and only a few frames in memory."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2

T = TypeVar("T")
R = TypeVar("R")

_WORKERS = min(4, os.cpu_count() or 1)  # With more, the one thread that reads is the limit.


@contextmanager
def opencv_unthreaded() -> Iterator[None]:
    """Its own threads would spin on the cores that ours need."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def mapped(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """Unlike `Executor.map`, it takes an item only when there is room for it."""
    with ThreadPoolExecutor(_WORKERS) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > _WORKERS + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
