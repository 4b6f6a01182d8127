"""Run every benchmark, each in a process of its own: python -m benchmarks [--data DIR]"""

import subprocess
import sys

for name in ("kernels", "sme_search", "serving", "jobs", "reading", "accuracy", "honesty", "anomalies", "scaling"):
    print(f"\n# {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]], check=True)
