"""For each kernel of a frame: whether the compiler made vector code of it, and whether it allocates."""

import os
import re
import sys
import tempfile

cache = tempfile.TemporaryDirectory()
os.environ["NUMBA_CACHE_DIR"] = cache.name  # cached code cannot be inspected

from common import show  # noqa: E402  # isort: skip

from perigate import Bundle  # noqa: E402
from perigate.pipeline import Pipeline  # noqa: E402
from perigate.service.warmup import warm_up  # noqa: E402

warm_up(Pipeline(Bundle.load()))
for module in [module for name, module in sys.modules.items() if name.startswith("perigate.segment.")]:
    for name, kernel in vars(module).items():
        if getattr(kernel, "signatures", None) and kernel.__module__ == module.__name__:
            code = kernel.inspect_llvm(kernel.signatures[0])
            lanes = [int(count) for count in re.findall(r"(?:add|sub|mul|min|max|store)\S* [a-z ]*<(\d+) x ", code)]
            show(name, widest_vector=max(lanes, default=1), allocates="NRT_MemInfo_alloc" in code)
