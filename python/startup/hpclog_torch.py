"""The channel torch: the collectives and messages of torch.distributed, and an exception that ends the script.

Each of them, DDP's own too, passes PyTorch's dispatcher, where a kernel of ours notes it and passes it
on. That only starts the operation. Waits are seen in Work.wait, and at the end of a backward pass.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import struct
import sys
import threading
import traceback
import weakref
import zlib
from types import CodeType, FrameType
from typing import Any, Callable, Iterable, NamedTuple, Tuple

import torch

# The interfaces below are private, so only these releases are trusted with them.
OLDEST, NEWEST = (2, 7), (2, 14)

RETURNED, FAILED, REFUSED = range(3)
ANY_PEER = -1
MOST_FORMS = 4096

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

TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
API_FILE = TORCH_FOLDER + "distributed/distributed_c10d.py"

layer = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "../../libhpclog-torch.so"))
layer.torch_define.restype = ctypes.c_void_p
enter, leave = layer.torch_enter, layer.torch_leave

Words = Tuple[Tuple[str, str], ...]


class Call(NamedTuple):
    """An operation that has begun. Its numbers are packed, in the order of their keys."""

    name: str
    words: Words
    keys: tuple[str, ...]
    numbers: bytes


class Group:
    """A process group, which has the same id on all its ranks."""

    def __init__(self, name: str, members: list[int], comm: str) -> None:
        self.members, self.comm = members, comm
        self.collectives = 0
        self.messages: dict[tuple[str, int, int], int] = {}
        layer.torch_group(comm.encode(), spell_ranks(members).encode(), os.fsencode(name))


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


def outside_torch(frame: FrameType | None) -> FrameType | None:
    while frame and frame.f_code.co_filename.startswith((TORCH_FOLDER, __file__)):
        frame = frame.f_back
    return frame


def users_frame() -> FrameType | None:
    """On a GPU, a backward pass has a thread of its own, for which the main thread waits."""
    return outside_torch(sys._getframe(1)) or outside_torch(
        sys._current_frames().get(threading.main_thread().ident or 0)
    )


def strings(texts: Iterable[str]) -> ctypes.Array[ctypes.c_char_p]:
    encoded = [os.fsencode(text) for text in texts]
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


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
        self.forms: dict[object, tuple[ctypes.c_void_p, object]] = {}
        self.works: weakref.WeakKeyDictionary[object, Call] = weakref.WeakKeyDictionary()
        # Keeps a Work's object alive until its caller has got that very one.
        self.newest_work: object = None
        self.backward: tuple[int, Call | None] = (-1, None)
        self.reductions = {
            int(op): name.lower() for name, op in torch.distributed.ReduceOp.RedOpType.__members__.items()
        }
        if not torch.classes.c10d.ReduceOp()._has_method("op"):  # older releases do not show it to a kernel
            self.reductions = {}

    def turn_off(self, why: str) -> None:
        if self.on:
            self.on = False
            layer.torch_note(os.fsencode(f"PyTorch's collectives are not logged: {why}"))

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
            self.in_world, self.on = True, bool(layer.torch_begin_world(dist.get_world_size()))
        name, members = process_group.group_name, dist.get_process_group_ranks(process_group)
        comm = f"t{zlib.crc32(repr((name, members)).encode()):08x}"
        if process_group is dist.group.WORLD:
            name, comm = "default", "torch"
        if comm not in self.groups or self.groups[comm].members != members:
            self.groups[comm] = Group(name, members, comm)
        self.known_groups[process_group] = self.groups[comm]
        return self.groups[comm]

    def enter(self, call: Call, waits: bool) -> None:
        frame = users_frame() if len(self.forms) < MOST_FORMS else None
        key = (frame and frame.f_code, frame and frame.f_lasti, call.words, call.keys, waits)
        form = self.forms.get(key)
        if not form:
            code: CodeType | None = frame.f_code if frame else None
            words = (*call.words, ("of", call.name)) if waits else call.words
            # A message is counted where it begins, and not again where it is waited for.
            keys = [key for key in call.keys if key != "nth" or not waits]
            file, function = (os.fsencode(code.co_filename), os.fsencode(code.co_name)) if code else (b"hpclog", b"")
            kept = (file, frame.f_lineno if frame else 0, function, ("wait for " * waits + call.name).encode())
            lists = strings([*(key for key, _ in words), *keys]), strings(word for _, word in words)
            made = ctypes.c_void_p(layer.torch_define(*kept, *lists)), (kept, lists)
            form = self.forms.setdefault(key, made)
        enter(form[0], call.numbers)

    def describer(self, name: str, sized: str | None, arguments: list[str]) -> Callable[[Group, Any], Call]:
        """Returns a function that counts one operation, and describes it."""
        at = {argument: index for index, argument in enumerate(arguments)}
        data, reduction, root, tag = at.get(sized or ""), at.get("reduce_op"), at.get("root_rank"), at.get("tag")
        peer = at.get("dst", at.get("src"))
        keys = ("count", "bytes") * (data is not None) + ("root",) * (root is not None)
        keys += ("size", "seq") if tag is None else ("peer", "tag", "nth")
        pack = struct.Struct(f"{len(keys)}q").pack

        def describe(group: Group, given: Any) -> Call:
            words: Words = (("call", name), ("comm", group.comm))
            numbers: tuple[int, ...] = ()
            if reduction is not None and self.reductions:
                words += (("op", self.reductions[given[reduction].op()]),)
            if data is not None:
                count, size, dtype = measure(given[data])
                words, numbers = (*words, ("type", str(dtype)[len("torch.") :])), (count, size)
            if root is not None:
                numbers += (group.members[given[root]],)
            if tag is None:
                group.collectives += 1
                return Call(name, words, keys, pack(*numbers, len(group.members), group.collectives))
            route = (name, ANY_PEER if peer is None else group.members[given[peer]], given[tag])
            if peer is not None and (route in group.messages or len(group.messages) < MOST_FORMS):
                group.messages[route] = group.messages.get(route, 0) + 1
            return Call(name, words, keys, pack(*numbers, *route[1:], group.messages.get(route, 0)))

        return describe

    def kernel(self, operator: Any, name: str, sized: str | None) -> Callable[..., Any]:
        arguments = [argument.name for argument in operator._schema.arguments]
        describe, group_at = self.describer(name, sized, arguments), arguments.index("process_group")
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
                    self.enter(call, False)
            except IndexError:  # a rank that the group does not have, which PyTorch will say
                pass
            except Exception as error:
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
                except Exception as error:
                    self.turn_off(repr(error))
            return result

        return run

    def follow(self, call: Call, work: object) -> None:
        """Prepares to see the wait for an operation."""
        caller, task = sys._getframe(1).f_back, torch._C._current_graph_task_id()
        self.newest_work = None
        if caller and caller.f_code.co_filename == API_FILE and work is not None:
            self.newest_work = torch.distributed.Work.unbox(work)
            if self.newest_work is not None:
                self.works[self.newest_work] = call
        elif task != -1:
            # DDP asks for its own callback after its last reduction, and waits in that. So ours comes just before.
            if self.backward[0] != task:
                torch.autograd.Variable._execution_engine.queue_callback(self.before_gradients)
            self.backward = (task, call)

    def before_gradients(self) -> None:
        call = self.backward[1]
        if call:
            self.enter(call, True)
            torch.autograd.Variable._execution_engine.queue_callback(AfterGradients())

    def waiter(self, wait: Callable[..., Any]) -> Callable[..., Any]:
        @not_compiled
        def run(work: object, *given: object, **named: object) -> Any:
            call, outcome = self.works.pop(work, None), FAILED
            if call:
                self.newest_work = None
                self.enter(call, True)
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


class AfterGradients:
    """Ends the wait of a backward pass. If that fails, PyTorch drops this without calling it."""

    called = False

    def __call__(self) -> None:
        self.called = True
        leave(RETURNED)

    def __del__(self) -> None:
        if not self.called:
            leave(FAILED)


def is_installed(file: str) -> bool:
    return file.startswith((os.path.dirname(os.__file__), "<")) or "-packages/" in file


def report_uncaught(pid: int) -> None:
    """Runs at exit, which leaves sys.excepthook to the program. Test runners set last_value too, but further down the stack."""
    error, trace = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
    if (
        not isinstance(error, Exception)
        or not trace
        or trace.tb_frame.f_back
        or hasattr(sys, "ps1")
        or os.getpid() != pid
    ):
        return
    calls = [(frame.f_code, line) for frame, line in traceback.walk_tb(trace)]
    code, line = ([call for call in calls if not is_installed(call[0].co_filename)] or calls)[-1]
    message = "uncaught " + traceback.format_exception_only(type(error), error)[0].rstrip()
    texts = [
        text.encode(errors="backslashreplace")
        for text in (code.co_filename, code.co_name, type(error).__name__, message)
    ]
    layer.torch_uncaught(texts[0], line, *texts[1:])


def start() -> None:
    rank, size = map(int, os.environ["_HPCLOG_TORCH"].split())
    atexit.register(report_uncaught, os.getpid())
    try:
        if not OLDEST <= tuple(map(int, torch.__version__.split(".")[:2])) <= NEWEST:
            raise LookupError(
                f"hpclog knows PyTorch {OLDEST[0]}.{OLDEST[1]} to {NEWEST[0]}.{NEWEST[1]}, and this is {torch.__version__}"
            )
        if torch.distributed.is_available():
            channel = Channel(rank, size)
            channel.install()
            atexit.register(setattr, channel, "newest_work", None)
    except Exception as error:
        if rank == 0:
            layer.torch_note(os.fsencode(f"PyTorch's collectives are not logged: {error}"))
