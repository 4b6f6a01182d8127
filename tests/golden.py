"""Sixteen small KDE, SME and AME cases, worked out at 50 digits."""

import json
from pathlib import Path


def _with_base(case):
    """The file gives a base by its variance alone."""
    params = case["params"]
    if "base_variance" in params:
        params["base"] = {"mean": 0, "variance": params.pop("base_variance")}
    return case


CASES = [_with_base(case) for case in json.loads(Path(__file__).with_name("golden.json").read_text())]
