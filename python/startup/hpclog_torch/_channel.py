"""Follows the process groups of torch.distributed, and tells the library what each operation on them is."""

from __future__ import annotations

import functools
import os
import struct
import sys
import weakref
import zlib
from typing import Any, Callable

import torch

from ._answers import Answers, sort_file
from ._hooks import Hooks, not_compiled, pointer_in
from ._layer import FAILED, REFUSED, RETURNED, Kind, define, kept, library, pack_call, say_it_is_off
from ._operations import Group
from ._uncaught import name_and_place

MOST_CALLS = 4096


class Channel:
    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size = rank, size
        self.on, self.in_world = True, False
        self.groups: dict[str, Group] = {}
        self.groups_by_address: dict[int, Group] = {}
        self.calls = Answers(self.describe, self.turn_off)
        not_compiled(Answers.__missing__)
        not_compiled(Channel.forget)
        self.hooks = Hooks(self.calls, Answers(define, self.turn_off), Answers(sort_file, self.turn_off))

    def install(self) -> None:
        self.hooks.swap()
        for name, describe in (("init_process_group", self.joining), ("destroy_process_group", self.leaving)):
            setattr(torch.distributed, name, self.shown(getattr(torch.distributed, name), describe))

    def turn_off(self, why: str | None) -> None:
        if self.on and why:
            say_it_is_off(why)
        self.on = False
        self.calls.clear()

    def describe(self, calls: dict[bytes, bytes], question: bytes) -> bytes:
        hook, address, *rest = struct.unpack("qP4q", question)
        group = self.on and (self.groups_by_address.get(address) or self.meet(address))
        if len(calls) >= MOST_CALLS:
            calls.clear()
        if not self.on:
            return calls.setdefault(question, b"")
        return calls.setdefault(question, self.hooks.operators[hook].describe(group, *rest)) if group else b""

    def meet(self, address: int) -> Group | None:
        dist = torch.distributed
        known = list(dist.distributed_c10d._world.pg_group_ranks)
        process_group = next((group for group in known if pointer_in(group) == address), None)
        if process_group is None or dist.get_backend(process_group) == "fake":  # that only pretends to have peers
            return None
        if dist.get_rank() != self.rank or self.size not in (0, dist.get_world_size()):
            why = "its ranks are not those of a launcher, such as torchrun or srun"
            self.turn_off(why if dist.get_rank() == 0 else None)
            return None
        if not self.in_world:
            self.in_world, self.on = True, bool(library.torch_begin_world(dist.get_world_size()))
        name, members = process_group.group_name, dist.get_process_group_ranks(process_group)
        comm = f"t{zlib.crc32(repr((name, members)).encode()):08x}"
        if process_group is dist.group.WORLD:
            name, comm = "default", "torch"
        if comm not in self.groups or self.groups[comm].members != members:
            self.groups[comm] = Group(name, members, comm)
        self.groups_by_address[address] = self.groups[comm]
        kept.append(weakref.ref(process_group, functools.partial(self.forget, address)))
        return self.groups[comm]

    def forget(self, address: int, _: object) -> None:
        """Another group may come to have the address."""
        self.groups_by_address.pop(address, None)
        self.calls.clear()

    def joining(self, *_: object, **__: object) -> bytes | None:
        """Only torchrun is sure to have given PyTorch the launcher's ranks."""
        return pack_call(Kind("init_process_group", (), ()), ()) if "TORCHELASTIC_RUN_ID" in os.environ else None

    def leaving(self, group: object = None, *_: object, **__: object) -> bytes | None:
        """A rank that tidies up after a failed wait is still judged by that wait."""
        error, world = sys.exc_info()[1], self.groups.get("torch")
        if not world or group not in (None, torch.distributed.group.WORLD) or library.torch_last_outcome() == FAILED:
            return None
        words = (("comm", "torch"), ("of", name_and_place(error) if isinstance(error, Exception) else ""))
        return pack_call(Kind("destroy_process_group", words, ("seq",)), (world.collectives.value,))

    def shown(self, function: Callable[..., Any], describe: Callable[..., bytes | None]) -> Callable[..., Any]:
        @functools.wraps(function)
        def run(*given: object, **named: object) -> Any:
            call, outcome = describe(*given, **named) if self.on else None, RETURNED
            if call:
                library.torch_enter(call)
            try:
                return function(*given, **named)
            except BaseException as error:
                outcome = FAILED if isinstance(error, torch.distributed.DistError) else REFUSED
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # as without hpclog
                raise
            finally:
                if call:
                    library.torch_leave(outcome)

        return run
