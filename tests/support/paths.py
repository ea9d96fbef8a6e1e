import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("PPO_TUNER_TEST_DATA", ROOT.parent / "shared" / "data"))
