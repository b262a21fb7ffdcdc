"""With SAMPLE, a costly sweep tries only that many of its cases, as SEED chooses them."""

import os
import random

SAMPLE = int(os.environ.get("SAMPLE") or 0)
SEED = int(os.environ.get("SEED") or random.randrange(10**6))
