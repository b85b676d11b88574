import sys
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "python/examples"), str(ROOT / "scripts/benchmarks")]
# The tests take PyTorch's classes to be right, which on cuDNN they are not: see docs/python.md.
torch.backends.cudnn.enabled = False
