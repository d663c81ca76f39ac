"""Sees the operations of torch.distributed begin and end.

Each of them, DDP's own too, passes PyTorch's dispatcher, where a kernel of ours notes it and passes it
on. That only starts the operation. Waits are seen in Work.wait, and at the end of a backward pass.
"""

from __future__ import annotations

import ctypes
import functools
import os
import struct
import sys
import weakref
import zlib
from typing import Any, Callable

import torch

from ._layer import FAILED, REFUSED, RETURNED, TORCH_FOLDER, Call, enter, last, leave, library, say_it_is_off
from ._operations import OPERATORS, Group, describer
from ._uncaught import name_and_place

API_FILE = TORCH_FOLDER + "distributed/distributed_c10d.py"
MOST_WORKS = 4096


def address_of(work: object) -> int:
    """pybind11 keeps the pointer first in its objects. NCCL gives None for an operation that nobody is to wait for."""
    return 0 if work is None else ctypes.c_size_t.from_address(id(work) + object.__basicsize__).value


def hide_frame(error: BaseException) -> None:
    """Keeps the traceback as it would have been without hpclog."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next


def not_compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps torch.compile from tracing a function and all that it calls."""
    frames = torch._C._dynamo.eval_frame
    frames.set_code_exec_strategy(
        function.__code__, frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    )
    return function


class Channel:
    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size = rank, size
        self.on, self.in_world = True, False
        self.groups: dict[str, Group] = {}
        self.known_groups: weakref.WeakKeyDictionary[object, Group] = weakref.WeakKeyDictionary()
        # By the address of each Work in C++. To hold a Work itself would keep its tensors alive.
        self.works: dict[int, Call] = {}
        self.backward: tuple[int, Call | None] = (-1, None)

    def turn_off(self, why: str) -> None:
        if self.on:
            self.on = False
            say_it_is_off(why)

    def group_of(self, boxed: object) -> Group | None:
        dist = torch.distributed
        process_group = dist.ProcessGroup.unbox(boxed)
        group = self.known_groups.get(process_group)
        if group or process_group not in dist.distributed_c10d._world.pg_group_ranks:
            return group
        if dist.get_rank() != self.rank or self.size not in (0, dist.get_world_size()):
            if dist.get_rank() == 0:
                self.turn_off("its ranks are not those of a launcher, such as torchrun or srun")
            self.on = False
            return None
        if not self.in_world:
            self.in_world, self.on = True, bool(library.torch_begin_world(dist.get_world_size()))
        name, members = process_group.group_name, dist.get_process_group_ranks(process_group)
        comm = f"t{zlib.crc32(repr((name, members)).encode()):08x}"
        if process_group is dist.group.WORLD:
            name, comm = "default", "torch"
        if comm not in self.groups or self.groups[comm].members != members:
            self.groups[comm] = Group(name, members, comm)
        self.known_groups[process_group] = self.groups[comm]
        return self.groups[comm]

    def kernel(self, operator: Any, name: str, sized: str | None) -> Callable[..., Any]:
        arguments = [argument.name for argument in operator._schema.arguments]
        describe, group_at = describer(name, sized, arguments), arguments.index("process_group")
        ours, meta, redispatch = (
            torch._C.DispatchKey.BackendSelect,
            torch._C.DispatchKey.Meta,
            operator._handle.redispatch_boxed,
        )

        @not_compiled
        def run(keys: Any, *given: Any) -> Any:
            call = None
            try:
                group = self.group_of(given[group_at]) if self.on and not keys.has(meta) else None
                if group and self.on:
                    call = describe(group, given)
                    enter(call, False)
            except IndexError:  # a rank that the group does not have, which PyTorch will say
                pass
            except Exception as error:  # noqa: BLE001 - no fault of ours may reach the program
                self.turn_off(repr(error))
            try:
                result = redispatch(keys.remove(ours), *given)
            except BaseException as error:
                if call and group:
                    leave(FAILED if name == "monitored_barrier" else REFUSED)
                    group.collectives -= "seq" in call.keys and name != "monitored_barrier"
                hide_frame(error)
                raise
            if call:
                leave(RETURNED)
                try:
                    self.follow(call, result[-1] if isinstance(result, tuple) else result)
                except Exception as error:  # noqa: BLE001 - no fault of ours may reach the program
                    self.turn_off(repr(error))
            return result

        return run

    def follow(self, call: Call, work: object) -> None:
        """Prepares to see the wait for an operation."""
        caller, task = sys._getframe(1).f_back, torch._C._current_graph_task_id()
        if caller and caller.f_code.co_filename == API_FILE and work is not None:
            if len(self.works) == MOST_WORKS:
                del self.works[next(iter(self.works))]
            self.works[address_of(torch.distributed.Work.unbox(work))] = call
        elif task != -1:
            # DDP asks for its own callback after its last reduction, and waits in that. So ours comes just before.
            if self.backward[0] != task:
                torch.autograd.Variable._execution_engine.queue_callback(self.before_gradients)
            self.backward = (task, call)

    def before_gradients(self) -> None:
        call = self.backward[1]
        if call:
            enter(call, True)
            torch.autograd.Variable._execution_engine.queue_callback(AfterGradients())

    def waiter(self, wait: Callable[..., Any]) -> Callable[..., Any]:
        @not_compiled
        def run(work: object, *given: object, **named: object) -> Any:
            call, outcome = self.works.pop(address_of(work), None), FAILED
            if call:
                timed = any(given) or any(named.values())
                enter(call._replace(words=(*call.words, ("timeout", "given"))) if timed else call, True)
            try:
                result, outcome = wait(work, *given, **named), RETURNED
                return result
            except BaseException as error:
                outcome = FAILED if isinstance(error, RuntimeError) else RETURNED  # a signal's handler may raise too
                hide_frame(error)
                raise
            finally:
                if call:
                    leave(outcome)

        return functools.wraps(wait)(run)

    def joining(self, *_: object, **__: object) -> Call | None:
        """Only torchrun is sure to have given PyTorch the launcher's ranks."""
        return (
            Call("init_process_group", (("call", "init_process_group"),), (), b"")
            if "TORCHELASTIC_RUN_ID" in os.environ
            else None
        )

    def leaving(self, group: object = None, *_: object, **__: object) -> Call | None:
        """A rank that tidies up after a failed wait is still judged by that wait."""
        error, world = sys.exc_info()[1], self.groups.get("torch")
        if not world or group not in (None, torch.distributed.group.WORLD) or last.outcome == FAILED:
            return None
        words = (
            ("call", "destroy_process_group"),
            ("comm", "torch"),
            ("of", name_and_place(error) if isinstance(error, Exception) else ""),
        )
        return Call("destroy_process_group", words, ("seq",), struct.pack("q", world.collectives))

    def shown(self, function: Callable[..., Any], describe: Callable[..., Call | None]) -> Callable[..., Any]:
        @functools.wraps(function)
        def run(*given: object, **named: object) -> Any:
            call, outcome = describe(*given, **named) if self.on else None, RETURNED
            if call:
                enter(call, False)
            try:
                return function(*given, **named)
            except BaseException as error:
                outcome = FAILED if isinstance(error, torch.distributed.DistError) else REFUSED
                hide_frame(error)
                raise
            finally:
                if call:
                    leave(outcome)

        return run

    def install(self) -> None:
        kernels = {
            operator: self.kernel(getattr(torch.ops.c10d, operator).default, *described)
            for operator, described in OPERATORS.items()
            if hasattr(torch.ops.c10d, operator)
        }
        for callback in (Channel.before_gradients, AfterGradients.__call__, AfterGradients.__del__):
            not_compiled(callback)
        self.library = torch.library.Library("c10d", "IMPL")
        for operator, kernel in kernels.items():
            self.library.impl(operator, kernel, "BackendSelect", with_keyset=True)
        torch.distributed.Work.wait = self.waiter(torch.distributed.Work.wait)

    def follow_world(self) -> None:
        for name, describe in (("init_process_group", self.joining), ("destroy_process_group", self.leaving)):
            setattr(torch.distributed, name, self.shown(getattr(torch.distributed, name), describe))


class AfterGradients:
    """Ends the wait of a backward pass. If that fails, PyTorch drops this without calling it."""

    called = False

    def __call__(self) -> None:
        self.called = True
        leave(RETURNED)

    def __del__(self) -> None:
        if not self.called:
            leave(FAILED)
