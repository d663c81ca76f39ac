"""A training job for the report. It only prints, and rank 1 raises an exception in the last step."""

import time

import torch
from torch import distributed

distributed.init_process_group("gloo")
rank = distributed.get_rank()
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
for step in range(30):
    began = time.perf_counter()
    loss = model(torch.ones(4)).sub(3).pow(2).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step} | lr 0.05 | {1000 * (time.perf_counter() - began):.2f}ms | loss {loss.item():.4e}", flush=True)
    time.sleep(0.02)
if rank == 1:
    raise ValueError("no such sample")
distributed.barrier()
