"""Times a JPEG's way to a model's input through the acldvpp operators, beside OpenCV."""

import re
import statistics
from typing import Any

import cv2
import numpy as np
from compiled import Acl
from harness import show_time, time_side_by_side
from images import ND, Operators, photograph

MEAN, STD = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]
# The JPEG's width, height and quality, and the side of the model's input.
CASES = [(500, 375, 90, 224), (640, 480, 75, 640), (1280, 720, 85, 416), (1920, 1080, 90, 224), (4000, 3000, 92, 640)]


def measure(acl: Acl, name: str, case: tuple[int, int, int, int]) -> float:
    width, height, quality, side = case
    file = cv2.imencode(".jpg", photograph(height, width), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    # Of OpenCV's ways to normalise, this is the fastest.
    matrix = np.hstack([np.diag(1 / np.array(STD)), -(np.array(MEAN) / STD)[:, None]])

    def theirs() -> Any:
        decoded: Any = cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)
        return cv2.transform(cv2.resize(decoded, (side, side)).astype(np.float32), matrix)

    with Operators(acl) as operators:
        decoded, small = (operators.tensor(np.zeros((1, *s, 3), np.uint8)) for s in ((height, width), (side, side)))
        result = operators.tensor(np.zeros((1, side, side, 3), np.float32))
        steps = [
            operators.caller("DecodeJpeg", operators.tensor(file, ND), 3, True, decoded),
            operators.caller("Resize", decoded, 0, small),
            operators.caller("Normalize", small, MEAN, STD, result),
        ]
        peer, ours = time_side_by_side([theirs, lambda: [step() for step in steps]], seconds=1)
        if not np.abs(operators.read(result)[0] - theirs()).max() < 1.5 / min(STD):
            raise AssertionError(f"{name}: the result differs from OpenCV's")
    print(f"{name:32}{show_time(ours)} {show_time(peer)} {peer / ours:6.2f}x", flush=True)
    return float(peer / ours)


def run(acl: Acl, only: str) -> None:
    print(f"\n{'case':32}{'Uncanny':>11} {'OpenCV':>11}")
    cases = {"jpeg {}x{} at {} to {}".format(*case): case for case in CASES}
    if ratios := [measure(acl, name, case) for name, case in cases.items() if re.search(only, name)]:
        print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x, slowest {min(ratios):.2f}x")
