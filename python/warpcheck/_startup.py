"""The CPU device runs this file as each Python process starts. It imports nothing until a framework is imported."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# For each framework's module, its file in adapters/.
ADAPTERS = {
    "cuda.core": "cuda_core",
    "cupy": "cupy",
    "numba.cuda": "numba",
    "torch": "pytorch",
    "triton": "triton",
    "warp": "warp",
}


class FrameworkFinder:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.adapters: ModuleType | None = None

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name == "warpcheck":
            # This copy of the package belongs with this device, whichever other is installed.
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, self.folder + "/__init__.py")
        if name == "_pytest":
            __import__("warpcheck")  # Before pytest puts a finder of its own in front of this one.
        if name in ADAPTERS:
            from warpcheck import adapters

            self.adapters = adapters
        if self.adapters is None:
            return None
        spec: ModuleSpec | None = self.adapters.find_spec(self, name, path, ADAPTERS.get(name))
        return spec


sys.meta_path.insert(0, FrameworkFinder(sys._getframe().f_code.co_filename.rpartition("/")[0]))
