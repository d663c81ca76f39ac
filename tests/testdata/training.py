"""A small training job on gloo. The argument says what goes wrong on rank 1, in the fourth step."""

import datetime
import os
import signal
import sys
import time
import weakref

import torch
from torch import distributed
from torch.distributed import _functional_collectives as functional
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks

fault = sys.argv[1]
if fault == "never_joins" and os.environ["RANK"] == "1":
    time.sleep(600)  # the sleep before
distributed.init_process_group("gloo", timeout=datetime.timedelta(seconds=8 if fault == "never_joins" else 600))
if fault == "leaves_at_once" and distributed.get_rank() == 1:
    sys.exit()
distributed.barrier()  # ranks may start many seconds apart
if fault.startswith(("times_out", "comes_late")):
    distributed.set_timeout(datetime.timedelta(seconds=4))
rank, size = distributed.get_rank(), distributed.get_world_size()
first_try = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0") == "0"
pair = distributed.new_group([1, 2]) if size > 2 else None
torch.manual_seed(rank)
layers = torch.nn.Sequential(torch.nn.Linear(6, 5), torch.nn.Tanh(), torch.nn.Linear(5, 2))
model = torch.nn.parallel.DistributedDataParallel(layers)
if fault == "times_out_in_a_hook":
    model.register_comm_hook(None, default_hooks.fp16_compress_hook)
forward = torch.compile(model, backend="aot_eager") if fault == "compiled" else model
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


class Samples(torch.utils.data.Dataset):
    def __getitem__(self, index):
        if rank == 1 and index == 3 and fault == "loses_worker":
            os.kill(os.getpid(), signal.SIGKILL)
        return torch.arange(6.0).cos() * (rank + index)


def exchange(strikes):
    """Ranks 0 and 1 swap a number."""
    mine, theirs = torch.tensor([rank]), torch.tensor([0])
    if rank == 0 or strikes == "receives_first":
        distributed.recv(theirs, 1 - rank)  # the receive
    distributed.isend(mine, 1 - rank).wait()
    if rank == 1:
        distributed.recv(theirs, 0)


loader = torch.utils.data.DataLoader(Samples(), sampler=range(8), num_workers=int(fault == "loses_worker"))
for step, batch in enumerate(loader):
    strikes = fault if rank == 1 and step == 3 else ""
    if strikes == "raises" or (strikes == "raises_once" and first_try):
        raise ValueError("no such sample, password=opensesame1")  # the exception
    if strikes == "tidies_up":
        try:
            raise KeyError(step)  # the handled exception
        finally:
            distributed.destroy_process_group()
            time.sleep(600)
    if strikes == "runs_out":
        sys.exit()
    if strikes == "is_killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if strikes.startswith(("sticks", "times_out")):
        time.sleep(600)  # the sleep
    if strikes == "opens_fifo":
        os.mkfifo("data.fifo")
        os.open("data.fifo", os.O_RDONLY)
    if strikes == "comes_late":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(4.6)
    if fault == "dawdles" and rank == 1:
        time.sleep(0.4)
    if fault == "times_out_in_a_tensor":
        batch = functional.all_reduce(batch, "sum", distributed.group.WORLD) / size  # the functional collective
    loss = forward(batch).pow(2).sum()
    optimizer.zero_grad()
    loss.backward()  # the gradients
    optimizer.step()
    if strikes == "leaves_its_pair":
        time.sleep(600)
    if pair and rank in (1, 2):
        distributed.broadcast(torch.zeros(2), 1, group=pair, async_op=True).wait()  # the pair
    if rank < 2 <= size:
        exchange(strikes)
    if strikes != "skips":
        distributed.all_reduce(torch.zeros(70 if strikes == "resizes" else 3))  # the metric

dropped = torch.ones(1)
distributed.all_reduce(dropped, async_op=True).get_future().wait()
dropped = weakref.ref(dropped)
time.sleep(0.2)  # gloo's own thread lets go of it
assert dropped() is None
distributed.all_gather_object([None] * size, rank)
with open(f"loss.{rank}", "w") as result:
    result.write(loss.item().hex())
distributed.destroy_process_group()
