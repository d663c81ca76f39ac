"""Makes each kind of call of torch.distributed on two ranks, also calls that fail. Rank 1 prints what they gave.

A comment that begins with "logs" is a pattern for what rank 1 logs at that line, in order.
"""

import _thread
import ctypes
import datetime
import functools
import gc
import operator
import os
import queue
import signal
import sys
import time
import traceback
import warnings

import torch
from torch import distributed as d
from torch import ones

warnings.simplefilter("ignore")
d.init_process_group("gloo")  # logs call=init_process_group
rank, other = d.get_rank(), 1 - d.get_rank()
if rank == 0:
    sys.stdout = None


def attempt(call):
    try:
        print(call())
    except BaseException:  # noqa: BLE001
        print(traceback.format_exc().split("Exception raised from")[0])


def pair(count):
    return [ones(count), ones(count)]


x = torch.arange(4.0) + rank
d.all_reduce(x, d.ReduceOp.MAX)  # logs op=max type=float32 count=4 bytes=16 size=2 seq=1 ; of=all_reduce .* seq=1
for count in (3, 5):
    d.all_reduce(ones(count).half())  # logs type=float16 count=3 bytes=6 .* seq=2 ; of= ; count=5 bytes=10 ; of=
d.broadcast(ones(2).long(), 1)  # logs type=int64 count=2 bytes=16 root=1 size=2 seq=4 ; of=broadcast
d.reduce(x, 0, d.ReduceOp.MIN)  # logs op=min .* root=0 ; of=reduce
d.all_gather(pair(3), ones(3))  # logs call=all_gather .* count=6 bytes=24 ; of=
d.all_gather_into_tensor(ones(6), ones(3))  # logs call=all_gather_into_tensor .* count=6 ; of=
d.gather(ones(3), pair(3) if rank else None, 1)  # logs call=gather .* count=3 bytes=12 root=1 ; of=
d.scatter(ones(3), None if rank else pair(3), 0)  # logs call=scatter .* count=3 bytes=12 root=0 ; of=
d.all_to_all_single(ones(2), ones(2))  # logs call=all_to_all_single comm=torch size=2 seq=10 ; of=
d.all_reduce_coalesced(pair(2))  # logs call=all_reduce_coalesced .* count=4 bytes=16 ; of=
d.all_reduce(x.to_sparse())  # logs call=all_reduce comm=torch op=sum size=2 seq=12 ; of=
d.monitored_barrier()  # logs call=monitored_barrier comm=torch size=2 seq=13
print(x)

# What PyTorch refuses has no record and takes no number.
attempt(lambda: d.all_gather([ones(3)], ones(3)))
attempt(lambda: d.broadcast(x, group_src=7))
attempt(lambda: d.Work.wait(None))
work = d.barrier(async_op=True)  # logs call=barrier comm=torch size=2 seq=14
work.wait(timeout=datetime.timedelta(seconds=60))  # logs timeout=given of=barrier size=2 seq=14
work.wait()

sent = [d.isend(x, other, tag=5) for _ in range(2)]  # logs call=send .* peer=0 tag=5 nth=1 ; nth=2
for _ in range(2):
    d.recv(ones(4), other, tag=5)  # logs call=recv .* peer=0 tag=5 nth=1 ; of=recv .* tag=5 dur ; nth=2 ; of=
for work in sent:
    work.wait()  # logs of=send ; of=send
sent = d.isend(x, other)  # logs tag=0 nth=1
d.recv(ones(4))  # logs peer=-1 tag=0 nth=0 ; of=recv
sent.wait()  # logs of=send

# A group may get the address of one that is gone.
for _ in range(3):
    group = d.new_group([0, 1])
    d.all_reduce(x, group=group)  # logs comm=t\w{8} .* seq=1 ; of= ; seq=1 ; of= ; seq=1 ; of=
    d.destroy_process_group(group)
    del group
    gc.collect()

# On a GPU, the thread of a backward pass has no line of the program's. Nor has this one.
go, done = queue.SimpleQueue(), queue.SimpleQueue()
_thread.start_new_thread(list, (map(done.put, map(d.all_reduce, iter(go.get, None))),))
go.put(ones(1)) or done.get()  # logs call=all_reduce .* seq=15 ; of=

# A signal's handler runs in the next Python that its thread comes to. Here that is hpclog's, if there is any.
signal.signal(signal.SIGUSR1, lambda *_: 1 / 0)
steps = [
    functools.partial(ctypes.CDLL(None).pthread_kill, ctypes.c_ulong(_thread.get_ident()), signal.SIGUSR1),
    functools.partial(d.group.WORLD.allreduce, [ones(1).double()]),
]
try:
    list(map(operator.methodcaller("__call__"), steps))  # logs type=float64 .* seq=16
    time.sleep(0.1)
except ZeroDivisionError as error:
    print("the handler raised", error)

# A Work may get the address of one that nobody has waited for.
d.all_reduce(ones(7), async_op=True).get_future().wait()  # logs count=7 .* seq=17
d.group.WORLD.allreduce([ones(9)]).wait()  # logs count=9 .* seq=18 ; of=all_reduce count=9 .* seq=18


class WaitsAtTheVeryEnd:
    def __del__(self, write=os.write, loud=rank == 1):
        write(1, b"waited %r\n" % self.work.wait() * loud)


late = WaitsAtTheVeryEnd()
late.work = d.barrier(async_op=True)  # logs call=barrier .* seq=19
late.work.get_future().wait()
os.register_at_fork(before=lambda: None)  # keeps this module's objects until Python has emptied the other modules
d.destroy_process_group()  # logs call=destroy_process_group .* seq=19
