"""Puts the library in the place of PyTorch's kernels and of Work.wait. It needs no header of PyTorch's."""

from __future__ import annotations

import copy
import ctypes
import struct
import sys
import threading
from ctypes import c_uint16, c_void_p, py_object
from types import FrameType
from typing import Any, Callable

import torch

from ._layer import kept, library
from ._operations import OPERATORS, TYPES, Operator, first_member

DEVICES = ("CPU", "CUDA", "XPU", "HPU", "MTIA", "PrivateUse1", "SparseCPU", "SparseCUDA")

# This finds the symbols of the libraries that PyTorch has loaded, and loads nothing.
native = ctypes.PyDLL(torch._C.__file__)


def function(symbol: str, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(c_void_p, *arguments)((symbol, native))


def pointer_in(thing: object) -> int:
    """pybind11 keeps the pointer first in its objects."""
    return ctypes.c_size_t.from_address(first_member(thing)).value


def first_word_of(thing: object) -> c_void_p:
    return c_void_p(c_void_p.from_address(pointer_in(thing)).value)


def not_compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps torch.compile from tracing a function and all that it calls."""
    frames = torch._C._dynamo.eval_frame
    frames.set_code_exec_strategy(
        function.__code__, frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    )
    return function


def main_frame() -> FrameType | None:
    if threading.get_ident() == threading.main_thread().ident:
        return None
    return sys._current_frames().get(threading.main_thread().ident or 0)


class Python(ctypes.Structure):
    """As in torch.h."""

    _fields_ = (
        ("objects", py_object * 7),
        ("functions", c_void_p * 3),
        ("object_header_bytes", ctypes.c_size_t),
        ("type_bytes", ctypes.c_uint8 * 256),
    )


class Kernel(ctypes.Structure):
    """The beginning of c10::KernelFunction. Without the last two, the dispatcher passes the arguments on a stack."""

    _fields_ = (("functor", c_void_p), ("boxed", c_void_p), ("unboxed", c_void_p), ("unboxed_for_symbols", c_void_p))


class Hooks:
    def __init__(self, *answers: object) -> None:
        """Takes the dicts of calls, forms and files."""
        sample = torch.classes.c10d.ReduceOp()
        if TYPES.get(6) is not torch.float32 or not library.torch_is_as_expected(first_word_of(sample)):
            raise ValueError("this build of PyTorch is laid out in a way that hpclog does not know")
        self.dispatcher = function("_ZN3c1010Dispatcher13realSingletonEv")()
        self.find = function("_ZNK3c104impl13OperatorEntry20kernelForDispatchKeyENS_11DispatchKeyE", c_void_p, c_uint16)
        self.refresh = function(
            "_ZN3c104impl13OperatorEntry14updateFallbackERKNS_10DispatcherENS_11DispatchKeyE",
            *(c_void_p, c_void_p, c_uint16),
        )
        self.begin(answers)
        # What each hook is for, in the library's order, and what swap is to put in its place.
        self.operators: list[Operator] = []
        self.spare_kernels: list[tuple[c_void_p, int, Kernel]] = []
        self.spare_wait = library.torch_wait_method(str(torch.distributed.Work.wait.__doc__).encode())
        for name, described in OPERATORS.items():
            if hasattr(torch.ops.c10d, name):
                overload = getattr(torch.ops.c10d, name).default
                operator = Operator(*described, overload._schema)
                for device in DEVICES:
                    if torch._C._dispatch_has_kernel_for_dispatch_key(
                        "c10d::" + name, getattr(torch.DispatchKey, device)
                    ):
                        self.add(operator, first_word_of(overload._handle), device)

    @staticmethod
    def begin(answers: tuple[object, ...]) -> None:
        engine = torch.autograd.Variable._execution_engine
        objects = (
            *answers,
            "co_filename",
            not_compiled(main_frame),
            torch.distributed.Work.wait,
            engine.queue_callback,
        )
        symbols = ("_ZN5torch8autograd25get_current_graph_task_idEv", "aoti_torch_get_numel", "aoti_torch_get_dtype")
        functions = tuple(ctypes.cast(native[symbol], c_void_p) for symbol in symbols)
        sizes = tuple(TYPES[number].itemsize if number in TYPES else 0 for number in range(256))
        kept.append(objects)
        # Python empties modules at its end, and a __del__ may wait after that.
        ctypes.pythonapi.Py_IncRef(py_object(kept))
        library.torch_begin(ctypes.byref(Python(objects, functions, object.__basicsize__, sizes)))

    def add(self, operator: Operator, entry: c_void_p, device: str) -> None:
        key = int(getattr(torch.DispatchKey, device))
        kernel, o = Kernel.from_address(self.find(entry, key)), copy.copy(operator)
        if device.startswith("Sparse"):  # ranks need not agree on its size
            o.data = -1
        positions = (o.arguments, o.group, o.data, o.data_depth, o.reduction, o.rank, o.tag, o.blocks)
        if kernel.functor and library.torch_add_hook(struct.pack("PP7b?", kernel.functor, kernel.boxed, *positions)):
            self.operators.append(o)
            self.spare_kernels.append((entry, key, Kernel(kernel.functor, ctypes.cast(library.torch_kernel, c_void_p))))

    def swap(self) -> None:
        """Puts the hooks in or, the next time, takes them out."""
        for entry, key, spare in self.spare_kernels:
            kernel = Kernel.from_address(self.find(entry, key))
            for field in ("boxed", "unboxed", "unboxed_for_symbols"):
                former = getattr(kernel, field)
                setattr(kernel, field, getattr(spare, field))
                setattr(spare, field, former)
            self.refresh(entry, self.dispatcher, key)  # calls go by a copy
        torch.distributed.Work.wait, self.spare_wait = self.spare_wait, vars(torch.distributed.Work)["wait"]
