"""Where the built programs are. SPILLWAY_BUILD selects another build folder."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPILLWAY_BUILD") or ROOT / "build").resolve()
SPILLWAY = BUILD / "spillway"
WORKLOAD = BUILD / "workload"
WORKLOAD32 = BUILD / "workload32"
