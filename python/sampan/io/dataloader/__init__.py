"""The parts of a `DataLoader`."""

from sampan.io.dataloader.batch_sampler import BatchSampler, DistributedBatchSampler
from sampan.io.dataloader.dataset import (
    ChainDataset,
    ComposeDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)
from sampan.io.dataloader.sampler import (
    RandomSampler,
    Sampler,
    SequenceSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
from sampan.io.dataloader.worker import get_worker_info
