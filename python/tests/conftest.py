import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "python/examples"), str(ROOT / "scripts/benchmarks")]
