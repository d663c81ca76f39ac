"""The channel torch: the collectives and messages of torch.distributed, and an exception that ends the script."""

import atexit
import os

import torch

from ._layer import say_it_is_off
from ._uncaught import report_uncaught

# The channel uses private interfaces, so only these releases are trusted with it.
OLDEST, NEWEST = (2, 7), (2, 14)


def start() -> None:
    rank, size = map(int, os.environ["_HPCLOG_TORCH"].split())
    atexit.register(report_uncaught, os.getpid())
    if not OLDEST <= tuple(map(int, torch.__version__.split(".")[:2])) <= NEWEST:
        if rank == 0:
            known = "{}.{} to {}.{}".format(*OLDEST, *NEWEST)
            say_it_is_off(f"hpclog knows PyTorch {known}, and this is {torch.__version__}")
    elif torch.distributed.is_available():
        from ._channel import Channel  # only now, since it reads PyTorch's memory

        Channel(rank, size).install()
