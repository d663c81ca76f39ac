"""Says what an operator of c10d does: on which group, with what number, and with what data."""

from __future__ import annotations

import ctypes
import os
import struct
from typing import Any, Iterable

import torch

from ._layer import Kind, Words, kept, library, pack_call

MOST_ROUTES = 4096

# For each operator: the name that users know, and the argument whose size all ranks must agree on.
OPERATORS = {
    "allreduce_": ("all_reduce", "tensors"),
    "allreduce_coalesced_": ("all_reduce_coalesced", "tensors"),
    "broadcast_": ("broadcast", "tensors"),
    "reduce_": ("reduce", "tensors"),
    "allgather_": ("all_gather", "output_tensors"),
    "_allgather_base_": ("all_gather_into_tensor", "output_tensor"),
    "allgather_coalesced_": ("all_gather_coalesced", "output_lists"),
    "allgather_into_tensor_coalesced_": ("all_gather_into_tensor_coalesced", "outputs"),
    "reduce_scatter_": ("reduce_scatter", "input_tensors"),
    "_reduce_scatter_base_": ("reduce_scatter_tensor", "input_tensor"),
    "reduce_scatter_tensor_coalesced_": ("reduce_scatter_tensor_coalesced", "inputs"),
    "gather_": ("gather", "input_tensors"),
    "gather_into_tensor_": ("gather_into_tensor", "input_tensor"),
    "scatter_": ("scatter", "output_tensors"),
    "alltoall_": ("all_to_all", None),
    "alltoall_base_": ("all_to_all_single", None),
    "barrier": ("barrier", None),
    "monitored_barrier_": ("monitored_barrier", None),
    "send": ("send", "tensors"),
    "recv_": ("recv", "tensors"),
    "recv_any_source_": ("recv", "tensors"),
}


def first_member(thing: object) -> int:
    """Returns the address of what follows the header of a Python object."""
    return id(thing) + object.__basicsize__


TYPES = {
    ctypes.c_uint8.from_address(first_member(dtype)).value: dtype
    for dtype in vars(torch).values()
    if type(dtype) is torch.dtype
}


class Group:
    """A process group, which has the same id on all its ranks. The library counts its operations."""

    def __init__(self, name: str, members: list[int], comm: str) -> None:
        self.members, self.comm = members, comm
        self.collectives = ctypes.c_int64()
        self.messages: dict[tuple[str, int, int], ctypes.c_int64] = {}
        kept.append(self)
        library.torch_group(comm.encode(), spell_ranks(members).encode(), os.fsencode(name))


def spell_ranks(ranks: Iterable[int]) -> str:
    present = set(ranks)
    firsts = sorted(rank for rank in present if rank - 1 not in present)
    lasts = sorted(rank for rank in present if rank + 1 not in present)
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts))


class Operator:
    """Knows which of an operator's arguments is which. One that it lacks is at -1."""

    def __init__(self, name: str, sized: str | None, schema: Any) -> None:
        arguments = [argument.name for argument in schema.arguments]

        def index(*names: str | None) -> int:
            return next((arguments.index(name) for name in names if name in arguments), -1)

        self.name, self.arguments, self.blocks = name, len(arguments), not schema.returns
        self.group, self.data, self.reduction = arguments.index("process_group"), index(sized), index("reduce_op")
        self.rank, self.tag = index("root_rank", "dst", "src"), index("tag")
        self.data_depth = str(schema.arguments[self.data].type).count("List[")

    def describe(self, group: Group, reduction: int, dtype: int, rank: int, tag: int) -> bytes:
        """Returns the answer of operators.c. That fills in the size and the count."""
        words: Words = (("comm", group.comm),)
        numbers: dict[str, int] = {}
        if self.reduction >= 0:
            words += (("op", torch.distributed.ReduceOp.RedOpType(reduction).name.lower()),)
        if self.data >= 0:
            words += (("type", str(TYPES.get(dtype))[len("torch.") :]),)
            numbers.update(count=0, bytes=0)
        if self.rank >= 0:
            if not 0 <= rank < len(group.members):  # which PyTorch will say
                return b""
            rank = group.members[rank]
        counter: ctypes.c_int64 | None = group.collectives
        if self.tag < 0:
            numbers.update({"root": rank} if self.rank >= 0 else {}, size=len(group.members), seq=0)
        else:
            numbers.update(peer=rank, tag=tag, nth=0)
            if self.rank >= 0 and len(group.messages) < MOST_ROUTES:
                group.messages.setdefault((self.name, rank, tag), ctypes.c_int64())
            counter = group.messages.get((self.name, rank, tag))
        call = pack_call(Kind(self.name, words, tuple(numbers)), tuple(numbers.values()))
        return struct.pack("Pq", 0 if counter is None else ctypes.addressof(counter), len(numbers) - 1) + call
