"""Trains a small residual network as the model zoos do, and prints a line of JSON for each step and evaluation."""

import argparse
import json
import os
import random

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import ParamAttr, nn
from paddle.io import DataLoader, Dataset, DistributedBatchSampler
from paddle.optimizer.lr import CosineAnnealingDecay, LinearWarmup
from paddle.regularizer import L2Decay

CLASSES, SIDE, EPOCHS, WARMUP_STEPS = 4, 12, 3, 4


class Textures(Dataset):
    def __init__(self, count, augment):
        generator = np.random.RandomState(count)
        self.labels = generator.randint(CLASSES, size=count)
        colours = np.random.RandomState(0).uniform(60, 200, (CLASSES, 1, 1, 3))
        self.images = (colours[self.labels] + generator.uniform(-55, 55, (count, SIDE, SIDE, 3))).astype("uint8")
        self.augment = augment

    def __getitem__(self, index):
        image = self.images[index].astype("float32") / 255 - 0.5
        if self.augment:
            top, left = np.random.randint(5, size=2)
            image = np.pad(image, [(2, 2), (2, 2), (0, 0)])[top : top + SIDE, left : left + SIDE]
            image = image[:, :: random.choice([1, -1])] * random.uniform(0.8, 1.2)
        return image.transpose(2, 0, 1), self.labels[index]

    def __len__(self):
        return len(self.labels)


class ConvNorm(nn.Layer):
    def __init__(self, inputs, outputs, stride=1, groups=1):
        super().__init__()
        weight = ParamAttr(initializer=nn.initializer.KaimingNormal())
        self.conv = nn.Conv2D(inputs, outputs, 3, stride, 1, groups=groups, weight_attr=weight, bias_attr=False)
        self.norm = nn.BatchNorm2D(
            outputs, weight_attr=ParamAttr(regularizer=L2Decay(0.0)), bias_attr=ParamAttr(regularizer=L2Decay(0.0))
        )

    def forward(self, x):
        return self.norm(self.conv(x))


class Network(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(ConvNorm(3, 8), nn.ReLU(), nn.MaxPool2D(2), ConvNorm(8, 16, 2), nn.Hardswish())
        self.block = ConvNorm(16, 16, groups=16)
        self.head = nn.Sequential(nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(16, CLASSES))

    def forward(self, x):
        x = self.stem(x)
        return self.head(F.relu(x + self.block(x)))


def report(**values):
    print(json.dumps(values))


@paddle.no_grad()
def evaluate(model, loader):
    model.eval()
    metric, losses = paddle.metric.Accuracy(topk=(1, 2)), []
    for images, labels in loader():
        logits = model(images)
        losses.append(F.cross_entropy(logits, labels).item())
        metric.update(metric.compute(logits, labels))
    model.train()
    return dict(zip(metric.name(), metric.accumulate(), strict=True), eval_loss=np.mean(losses))


def main(output, resume):
    paddle.seed(7)
    place = paddle.set_device("cpu")
    data = Textures(100, augment=True)
    sampler = DistributedBatchSampler(data, batch_size=16, shuffle=True, drop_last=True)
    loader = DataLoader(data, batch_sampler=sampler, places=place, num_workers=2, use_shared_memory=False)
    eval_loader = DataLoader(Textures(40, augment=False), batch_size=16)

    model = Network()
    decay = CosineAnnealingDecay(0.1, EPOCHS * len(loader) - WARMUP_STEPS)
    schedule = LinearWarmup(decay, WARMUP_STEPS, start_lr=0.01, end_lr=0.1)
    optimizer = paddle.optimizer.Momentum(schedule, 0.9, model.parameters(), weight_decay=L2Decay(5e-3))
    first_epoch = 0
    if resume:
        model.set_state_dict(paddle.load(f"{resume}.pdparams"))
        optimizer.set_state_dict(paddle.load(f"{resume}.pdopt"))
        first_epoch = paddle.load(f"{resume}.pdstates")["epoch"] + 1

    for epoch in range(first_epoch, EPOCHS):
        np.random.seed(epoch)
        sampler.set_epoch(epoch)
        for images, labels in loader:
            logits = model(images)
            loss = F.cross_entropy(logits, labels, label_smoothing=0.1)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            top1 = paddle.metric.accuracy(logits, labels.reshape([-1, 1]))
            report(epoch=epoch, lr=optimizer.get_lr(), loss=float(loss), top1=float(top1))
            schedule.step()
        report(epoch=epoch, **evaluate(model, eval_loader))
        prefix = os.path.join(output, f"epoch_{epoch}")
        paddle.save(model.state_dict(), f"{prefix}.pdparams")
        paddle.save(optimizer.state_dict(), f"{prefix}.pdopt")
        paddle.save({"epoch": epoch}, f"{prefix}.pdstates")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("--resume")
    report(framework=paddle.__name__)
    main(**vars(parser.parse_args()))
