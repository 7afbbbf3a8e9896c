import subprocess
import sys

# A fresh process, since the fault can only strike on a process's first call.
FIRST_CALLS_TOGETHER = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from explorer.models.analysis.landmark_detector import LandmarkDetector

detector, together = LandmarkDetector(parallel=True), threading.Barrier(4)
sys.setswitchinterval(1e-6)

def locate(_):
    together.wait()
    return detector.in_generated(np.zeros((256, 256, 3), np.uint8))

print(len(list(ThreadPoolExecutor(4).map(locate, range(4)))))
"""


def test_threads_may_make_the_first_call_together():
    for _ in range(3):
        done = subprocess.run([sys.executable, "-c", FIRST_CALLS_TOGETHER], capture_output=True, text=True, timeout=60)
        assert done.stdout == "4\n", done.stderr
