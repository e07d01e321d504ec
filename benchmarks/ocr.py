"""Times Sampan's predictor beside Paddle Inference with oneDNN and ONNX Runtime: ocr.py [NAME[:key=int,...] ...].

Its time counts only if it gives Paddle's value.
"""

import math
import sys

from contest import SAMPAN, Contender, measure
from report import rounded, table
from workloads import Workload

CASES = """ocr_detect ocr_detect:height=320,width=480 ocr_detect:height=960,width=736
    ocr_recognise ocr_recognise:batch=1 ocr_recognise:batch=3,width=571"""


def main(texts: list[str]) -> bool:
    """Print a Markdown table, and tell whether anything failed."""
    rows, errors = [], []
    for text in texts:
        own, *peers = contenders = [
            Contender("Sampan", SAMPAN, "on_predictor", "onednn"),
            Contender("Paddle Inference", [sys.executable], "on_predictor", "onednn"),
            Contender("ONNX Runtime", [sys.executable], "on_predictor", "onnxruntime"),
        ]
        measure(Workload(text), contenders, rounds=5, seconds=0.5)
        errors += [f"{text}, {each.label}: {each.error}" for each in contenders if each.error]
        if not math.isclose(own.value, peers[0].value, rel_tol=2e-3):
            errors.append(f"{text}: Sampan gives {own.value:.6g}, and Paddle {peers[0].value:.6g}")
        figures = [f"{rounded(each.ms)} ms, {each.mb:.0f} MB" for each in contenders]
        rows.append([f"`{text}`", *figures, f"{min(each.ms for each in peers) / own.ms:.2f}x"])
    print("\n".join(errors) or table(["Workload", *(each.label for each in contenders), "Over the faster peer"], rows))
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or CASES.split()))
