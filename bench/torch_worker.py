"""Builds the yardstick's compile16 for MODEL and BATCH, says "ready", and times it when a line comes in.

Building takes about a minute, so several workers build side by side and are then timed one at a time.
"""

import sys

import numpy as np
from measure import input_of, yardstick_module


def main(model: str, batch: str) -> None:
    peer = yardstick_module("torch_peer")
    peer.torch.backends.cudnn.benchmark = True
    peer.torch.set_grad_enabled(False)
    image = np.random.default_rng(1).random(input_of(model)[1], np.float32)
    run = peer.prepare(peer.fold_constants(model), image, "compile16", int(batch))
    peer.torch.cuda.synchronize()
    print("ready", flush=True)
    if sys.stdin.readline():
        print(peer.median_ms(run), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
