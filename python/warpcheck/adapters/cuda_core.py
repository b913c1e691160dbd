"""cuda.core. The device sees all that it does, so only its cache of compiled programs needs to be kept apart."""

import hashlib
import os
from typing import Any

from warpcheck._device import cache_folder
from warpcheck.adapters import Adapter, replace

ADAPTER = Adapter("cuda.core", tested=("1.3.1",), packages=("cuda/bindings",))


@ADAPTER.after_import("cuda.core.utils._program_cache._file_stream")
def _use_a_private_cache(module: Any) -> None:
    @replace(module.FileStreamProgramCache, "__init__")
    def make_cache(original: Any, cache: Any, path: str | os.PathLike[str] | None = None, **keywords: Any) -> None:
        key = hashlib.sha256(os.fsencode(os.path.abspath(path)) if path else b"").hexdigest()[:16]
        original(cache, cache_folder("cuda-core") / key, **keywords)


# A cache of the program's own making must then have other keys for our entries than for its.
@ADAPTER.after_import("cuda.core.utils._program_cache._keys")
def _use_other_keys(module: Any) -> None:
    module._KEY_SCHEMA_VERSION = f"{module._KEY_SCHEMA_VERSION}-warpcheck-1"
