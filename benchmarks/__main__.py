"""Run the benchmarks, each in a process of its own: python -m benchmarks [--data DIR]

`flows`, `matrix` and `thesis` run only by name.
"""

import subprocess
import sys

ACCURACY = ("accuracy", "whole_tables", "synthesis", "honesty", "prediction", "imputation", "anomalies", "drift")
SPEED = ("queries", "kernels", "sme_search", "serving", "jobs", "idle", "reading", "costs", "first_fit", "scaling")

for name in (*ACCURACY, *SPEED):
    print(f"\n# {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]], check=True)
