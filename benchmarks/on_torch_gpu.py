"""The workloads of on_torch.py on the first GPU."""

import torch
from on_torch import *  # noqa: F403

torch.set_default_device("cuda")
torch.backends.cudnn.benchmark = True
