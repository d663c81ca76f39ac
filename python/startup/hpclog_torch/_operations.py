"""Says what an operator of c10d does: on which group, with what number, and with what data."""

from __future__ import annotations

import os
import struct
from typing import Any, Callable, Iterable

import torch

from ._layer import Call, Words, library

ANY_PEER = -1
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


class Group:
    """A process group, which has the same id on all its ranks."""

    def __init__(self, name: str, members: list[int], comm: str) -> None:
        self.members, self.comm = members, comm
        self.collectives = 0
        self.messages: dict[tuple[str, int, int], int] = {}
        library.torch_group(comm.encode(), spell_ranks(members).encode(), os.fsencode(name))


def spell_ranks(ranks: Iterable[int]) -> str:
    present = set(ranks)
    firsts = sorted(rank for rank in present if rank - 1 not in present)
    lasts = sorted(rank for rank in present if rank + 1 not in present)
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts))


def measure(data: torch.Tensor | list[Any]) -> tuple[int, int, torch.dtype | None]:
    """Returns the elements, the bytes and the type of a tensor, or of lists of them."""
    if not isinstance(data, list):
        return (0, -1, data.dtype) if data.is_sparse else (data.numel(), data.nbytes, data.dtype)
    if len(data) == 1:
        return measure(data[0])
    parts = [measure(part) for part in data]
    return sum(part[0] for part in parts), sum(part[1] for part in parts), parts[0][2] if parts else None


def reductions() -> dict[int, str]:
    """Returns the names of sum and the like, or none where PyTorch does not show them to a kernel."""
    if not torch.classes.c10d.ReduceOp()._has_method("op"):
        return {}
    return {int(op): name.lower() for name, op in torch.distributed.ReduceOp.RedOpType.__members__.items()}


def describer(name: str, sized: str | None, arguments: list[str]) -> Callable[[Group, Any], Call]:
    """Returns a function that counts one operation, and describes it."""
    at = {argument: index for index, argument in enumerate(arguments)}
    data, reduction, root, tag = at.get(sized or ""), at.get("reduce_op"), at.get("root_rank"), at.get("tag")
    peer = at.get("dst", at.get("src"))
    keys = ("count", "bytes") * (data is not None) + ("root",) * (root is not None)
    keys += ("size", "seq") if tag is None else ("peer", "tag", "nth")
    names = reductions()
    pack = struct.Struct(f"{len(keys)}q").pack

    def describe(group: Group, given: Any) -> Call:
        words: Words = (("call", name), ("comm", group.comm))
        numbers: tuple[int, ...] = ()
        if reduction is not None and names:
            words += (("op", names[given[reduction]._get_method("op")()]),)
        if data is not None:
            count, size, dtype = measure(given[data])
            words, numbers = (*words, ("type", str(dtype)[len("torch.") :])), (count, size)
        if root is not None:
            numbers += (group.members[given[root]],)
        if tag is None:
            group.collectives += 1
            return Call(name, words, keys, pack(*numbers, len(group.members), group.collectives))
        route = (name, ANY_PEER if peer is None else group.members[given[peer]], given[tag])
        if peer is not None and (route in group.messages or len(group.messages) < MOST_ROUTES):
            group.messages[route] = group.messages.get(route, 0) + 1
        return Call(name, words, keys, pack(*numbers, *route[1:], group.messages.get(route, 0)))

    return describe
