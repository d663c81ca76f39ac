"""Prints the milliseconds of a bare training step, and those that the channel torch adds. It takes the model's width.

Bare and logged steps take turns within one process, since the machine's speed drifts by more than the difference.
For a bare turn, PyTorch gets its own kernels and its own Work.wait back.
"""

import gc
import random
import statistics
import sys
import time

import torch
from torch import distributed

width = int(sys.argv[1])
(channel,) = [thing for thing in gc.get_objects() if type(thing) is sys.modules["hpclog_torch._channel"].Channel]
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


def turn(hooked):
    """Every turn begins with two swaps or with one, and its first step is left out."""
    global is_hooked
    for _ in range(1 + (hooked == is_hooked)):
        channel.hooks.swap()
    is_hooked = hooked
    return statistics.median([step() for _ in range(4)][1:])


ROUNDS = 400
random.seed(1)
is_hooked, bare, added = True, [], []
for _ in range(ROUNDS):
    took = {hooked: turn(hooked) for hooked in random.sample([False, True], 2)}
    bare.append(took[False])
    added.append(took[True] - took[False])
# A step has two collectives or, if DDP needs a second bucket, three. Those of bare turns must not be counted.
assert channel.on and channel.groups["torch"].collectives.value // (4 * ROUNDS) == (3 if width > 290 else 2)
print(statistics.median(bare), statistics.median(added))
