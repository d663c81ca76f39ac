"""Prints the milliseconds of a training step, bare and with the channel torch. It takes the width of the model.

The two take turns within one process, since the machine's speed drifts by more than the difference.
For a bare turn, the channel's kernels are taken out of PyTorch's dispatcher, and its Work.wait is put back.
"""

import gc
import statistics
import sys
import time

import torch
from torch import distributed

width = int(sys.argv[1])
(channel,) = [
    thing
    for thing in gc.get_objects()
    if type(thing).__module__ == "hpclog_torch._channel" and hasattr(thing, "library")
]
bare_wait = distributed.Work.wait.__wrapped__
distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(
    torch.nn.Sequential(*[torch.nn.Linear(width, width) for _ in range(4)])
)
optimizer, batch = torch.optim.SGD(model.parameters(), lr=1e-4), torch.randn(width, width)


def step():
    began = time.perf_counter()
    loss = model(batch).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    distributed.all_reduce(loss.detach())
    return (time.perf_counter() - began) * 1e3


def turn():
    return statistics.median([step() for _ in range(4)][1:])


bare, added = [], []
for _ in range(150):
    logged = turn()
    channel.library._destroy()
    distributed.Work.wait = bare_wait
    bare.append(turn())
    added.append(logged - bare[-1])
    channel.install()
assert channel.on and channel.groups["torch"].collectives > 1000
print(statistics.median(bare), statistics.median(added))
