"""Python runs this at its start, since hpclog run puts the folder first in PYTHONPATH.

It waits for `import torch`, and otherwise leaves the interpreter as it would have been.
Any Python 3 may run it, so it is plain, and imports nothing that is not loaded yet.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def _watch_for_torch(folder: str) -> None:
    def start() -> None:
        from importlib import machinery, util

        try:
            spec = machinery.PathFinder.find_spec("hpclog_torch", [folder])
            if spec and spec.loader:
                module = sys.modules[spec.name] = util.module_from_spec(spec)
                spec.loader.exec_module(module)
                module.start()
        except Exception as error:  # noqa: BLE001 - no fault of ours may reach the program
            print("hpclog: PyTorch's collectives are not logged:", repr(error), file=sys.stderr)

    class Finder:
        @classmethod
        def find_spec(cls, name: str, *rest: object) -> "ModuleSpec | None":
            """Lets the other finders do the work. A program may ask for torch's spec without importing it."""
            if name != "torch":
                return None
            others = [finder for finder in sys.meta_path if finder is not cls and hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, *rest) for finder in others)), None)  # type: ignore[arg-type]
            if spec is None or type(spec.loader).__name__ != "SourceFileLoader":
                return spec
            own = vars(spec.loader)

            def exec_module(module: "ModuleType") -> None:
                del own["exec_module"]
                sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not cls]
                spec.loader.exec_module(module)  # type: ignore[union-attr]
                start()

            own["exec_module"] = exec_module
            return spec

    sys.meta_path.insert(0, Finder)


def _make_way() -> None:
    """Gives this module's name to the user's own, if there is one. If not, site passes over the ImportError."""
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    _watch_for_torch(folder)
    del sys.modules[__name__]
    __import__(__name__)


_make_way()
