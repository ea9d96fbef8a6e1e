"""What compiling costs: the shortest training on each kind of data in turn, from an empty cache.

python -m benchmarks.dialogue.compiling [DATA...]
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.harness import header, row, train

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", type=Path, help="they follow the built-in town")
    header("Data", "CPU s, first run", "Second run", "Files that the first compiled")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = str(cache := Path(folder, "kernels"))
        for data in None, *parser.parse_args().data:
            before = set(cache.rglob("*.nbc"))
            runs = [train(data, Path(folder, "model"), "--turns", 4096) for _ in range(2)]
            compiled = len(set(cache.rglob("*.nbc")) - before)
            row(runs[0][0]["data"], *(f"{seconds:.0f}" for _, seconds, _ in runs), compiled)
