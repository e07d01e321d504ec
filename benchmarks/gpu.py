"""Times converted training steps beside PyTorch's eager ones on one GPU, and fails if one is below its target.

Both keep their default precision: TF32 in convolutions, and float32 in matrix products.
"""

import argparse
import sys

from contest import Contender, measure, sampans
from workloads import Workload

import sampan

# Sizes that fill a large GPU, and the least speed-up for each.
TARGETS = {
    "ptb:hidden=650,steps=35,batch=64": 2.0,
    "transformer:width=768,tokens=256,batch=32": 0.9,
    "resnet18_train:size=224,batch=128": 0.9,
}


def main() -> bool:
    """Print a Markdown table, and tell whether anything failed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", default=sys.executable, help="an interpreter that has PyTorch with CUDA")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="a contender's time in one round")
    args = parser.parse_args()

    print(f"On {sampan.device.cuda.get_device_name(0)}, in milliseconds a step:\n")
    print("| Workload | Sampan | Sampan `to_static` | PyTorch | Speed-up | Target |\n|---|--:|--:|--:|--:|--:|")
    failed = False
    for text, target in TARGETS.items():
        contenders = [*sampans(), Contender("PyTorch", [args.torch_python], "on_torch_gpu", "eager")]
        measure(Workload(text), contenders, args.rounds, args.seconds)
        errors = [f"{text}, {each.label}: {each.error}" for each in contenders if each.error]
        if errors:
            print(*errors, sep="\n", file=sys.stderr)
            return True
        speed_up = contenders[2].ms / contenders[1].ms
        print(f"| {text} | {' | '.join(f'{each.ms:.2f}' for each in contenders)} | {speed_up:.2f}x | {target}x |")
        failed |= speed_up < target
    return failed


if __name__ == "__main__":
    sys.exit(main())
