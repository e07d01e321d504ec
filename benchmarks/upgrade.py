"""Times `sampan upgrade --write` on 1,000 files of about 160 lines, each with 56 uses of `fluid`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

HEAD = """\
import numpy as np
import paddle.fluid as fluid
from paddle.fluid.dygraph import BatchNorm, Conv2D, Linear, Pool2D
"""
MODEL = '''

class Net{n}(fluid.dygraph.Layer):
    """A small classifier."""

    def __init__(self, channels, classes, act=None):
        super(Net{n}, self).__init__()
        self.conv = Conv2D(
            num_channels=channels,
            num_filters=16,
            filter_size=3,
            param_attr=fluid.ParamAttr(initializer=fluid.initializer.MSRA()))
        self.norm = BatchNorm(16, act=act)
        self.pool = Pool2D(pool_size=7, pool_type="avg", global_pooling=True)
        self.head = Linear(16, classes, act="softmax")

    def forward(self, x):
        # One vector for each image.
        features = self.pool(self.norm(self.conv(x)))
        features = fluid.layers.reshape(features, shape=[-1, 16])
        return self.head(fluid.layers.dropout(features, 0.1))


def train{n}(batches, epochs):
    with fluid.dygraph.guard():
        net, losses = Net{n}(3, 10, "relu"), []
        adam = fluid.optimizer.Adam(0.001, parameter_list=net.parameters())
        for epoch in range(epochs):
            for images, labels in batches():
                images = fluid.dygraph.to_variable(np.array(images, "float32"))
                labels = fluid.dygraph.to_variable(np.array(labels, "int64"))
                loss = fluid.layers.mean(fluid.layers.cross_entropy(net(images), labels))
                loss.backward()
                adam.minimize(loss)
                net.clear_gradients()
                losses.append(loss.numpy()[0])
            print("epoch %d: %f" % (epoch, np.mean(losses)))
    return net, losses
'''


def main() -> None:
    """Write the files, and upgrade them."""
    text = HEAD + "".join(MODEL.format(n=n) for n in range(4))
    with tempfile.TemporaryDirectory() as folder:
        for number in range(1000):
            Path(folder, f"model_{number}.py").write_text(text)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "sampan", "upgrade", folder, "--write"], check=True)
        print(f"{len(text.splitlines())} lines each: {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
