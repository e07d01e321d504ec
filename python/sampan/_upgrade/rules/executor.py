"""Running static programs, and feeding them."""

import weakref

import numpy as np
import paddle

from .framework import is_old_graph, list_vars
from .marks import method, report, rule
from .parameters import PLAIN_VARIABLES

RENAMES = {
    "io.BatchSampler": "paddle.io.BatchSampler",
    "io.ComposeNotAligned": "paddle.reader.ComposeNotAligned",
    "io.Dataset": "paddle.io.Dataset",
    "io.batch": "paddle.batch",
    "io.buffered": "paddle.reader.buffered",
    "io.cache": "paddle.reader.cache",
    "io.chain": "paddle.reader.chain",
    "io.compose": "paddle.reader.compose",
    "io.firstn": "paddle.reader.firstn",
    "io.map_readers": "paddle.reader.map_readers",
    "io.shuffle": "paddle.reader.shuffle",
    "io.xmap_readers": "paddle.reader.xmap_readers",
}

RULES = {
    "io.default_collate_fn(batch)": "[np.stack(field) for field in zip(*batch)]",
    "layers.read_file(reader)": "reader.feed_list[0] if len(reader.feed_list) == 1 else reader.feed_list",
}

REPORTS = {
    "io.DataLoader.from_dataset": ("file datasets are gone", "write a paddle.io.IterableDataset"),
}

# For each clone, what finds its variables from those of the original.
CLONES = weakref.WeakKeyDictionary()
# The loaders that feed `Executor.run` by themselves.
STARTED_LOADERS = []


def in_clone(program, var):
    """Return the variable of a clone that stands for one of its original's."""
    for mapping in CLONES.get(program, []):
        var = mapping.look_up(var) if mapping.has(var) else var
    return var


def relink_clones():
    """Make the ops that were added to clones read the clones' own variables, and not those of the originals."""
    for program in CLONES:
        if getattr(program, "linked_ops", None) != program.num_ops():
            for operand in (operand for op in program.global_block().ops for operand in op.operands()):
                if operand.source().initialized():
                    operand.set_source(in_clone(program, operand.source()))
            program.linked_ops = program.num_ops()


@method("Program.clone")
def clone(program, for_test=False):
    """Copy a program. A copy for tests does not train, and its dropout and batch norm are in eval mode."""
    if is_old_graph(program):
        return program.clone(for_test=for_test)
    PLAIN_VARIABLES.update(var.name for var in list_vars(program) if var.persistable and not var.is_parameter)
    relink_clones()
    mapping = paddle.pir.IrMapping()
    copy = program.clone(mapping)
    CLONES[copy] = [*CLONES.get(program, []), mapping]
    if for_test:
        training, gradients = [], set()
        for op in copy.global_block().ops:
            inputs = {x.id for x in op.operands_source() if x.initialized()}
            if op.name().rstrip("_").endswith("_grad") or inputs & gradients:
                training.append(op)
                gradients.update(result.id for result in op.results() if result.initialized())
        for op in reversed(training):
            copy.global_block().remove_op(op)
        vars(copy).clear()  # the schedule of the learning rate
        copy.set_is_test_attr()
    return copy


@rule("Executor")
class Executor(paddle.static.Executor):
    """Also steps the learning rate's schedule, fetches from clones and by name, and is lenient about feeds."""

    def run(self, program=None, feed=None, fetch_list=None, *args, scope=None, return_merged=True, **kwargs):
        program = paddle.static.default_main_program() if program is None else program
        if not isinstance(fetch_list, (list, tuple)):
            fetch_list = [] if fetch_list is None else [fetch_list]
        relink_clones()
        variables = {var.name: var for var in list_vars(program)}
        feed = self._complete(program, feed, variables, scope or paddle.static.global_scope())
        rates = {at: item() for at, item in enumerate(fetch_list) if callable(item)}
        wanted = [self._find(program, item, variables) for at, item in enumerate(fetch_list) if at not in rates]
        results = list(super().run(program, feed, wanted, *args, scope=scope, **kwargs))
        for at, rate in rates.items():
            results.insert(at, np.array([rate], "float32"))
        if getattr(program, "lr_scheduler", None):
            program.lr_scheduler.step()
        return results

    def _find(self, program, item, variables):
        return variables.get(item, item) if isinstance(item, str) else in_clone(program, item)

    def _complete(self, program, feed, variables, scope):
        feed = dict((feed[0] if isinstance(feed, (list, tuple)) else feed) or {})
        for loader in STARTED_LOADERS:
            if loader.feeds(program) and not all(var.name in feed for var in loader.feed_list):
                feed.update(loader.next_feed())
        complete = {}
        for name, var in variables.items():
            if name in feed and var.persistable:
                scope.find_var(name).get_tensor().set(fitted(feed[name], var), self.place)
            elif name in feed:
                complete[name] = fitted(feed[name], var)
            elif not var.persistable and not is_old_graph(program) and var.use_empty():
                complete[name] = fitted(np.zeros([abs(length) for length in var.shape]), var)
        return complete


def fitted(value, var):
    """Return an array with the dtype and the rank of a variable."""
    array = np.asarray(value, var.dtype.name.lower().replace("fp", "float"))
    return array if array.ndim == len(var.shape) or list(var.shape).count(-1) > 1 else array.reshape(var.shape)


@rule("CompiledProgram")
def CompiledProgram(program_or_graph, build_strategy=None):
    del build_strategy  # it only tuned speed and memory
    return program_or_graph


@method("CompiledProgram.with_data_parallel")
def with_data_parallel(
    program, loss_name=None, build_strategy=None, exec_strategy=None, share_vars_from=None, places=None
):
    del loss_name, build_strategy, exec_strategy, share_vars_from, places
    report("the program now runs on one device", "for several, use paddle.distributed")
    return program


@rule("BuildStrategy", "ExecutionStrategy", "dygraph.BackwardStrategy")
class Strategy:
    """Holds options that only tuned speed and memory, and are no longer read."""

    class ReduceStrategy:
        AllReduce, Reduce = range(2)

    class GradientScaleStrategy:
        CoeffNumDevice, One, Customized = range(3)


@rule("ParallelExecutor")
class ParallelExecutor:
    """Runs one program, on one device."""

    device_count = 1

    def __init__(self, use_cuda, loss_name=None, main_program=None, *args, scope=None, **kwargs):
        report("the program now runs on one device", "for several, use paddle.distributed")
        self.executor = Executor(paddle.CUDAPlace(0) if use_cuda else paddle.CPUPlace())
        self.program, self.scope = main_program or paddle.static.default_main_program(), scope

    def run(self, fetch_list, feed=None, feed_dict=None, return_numpy=True):
        return self.executor.run(
            self.program, feed or feed_dict, fetch_list, scope=self.scope, return_numpy=return_numpy
        )


@rule("DataFeeder")
class DataFeeder:
    """Turns a list of samples into a feed."""

    def __init__(self, feed_list, place=None, program=None):
        named = {var.name: var for var in list_vars(program or paddle.static.default_main_program())}
        self.feed_list = [named[var] if isinstance(var, str) else var for var in feed_list]

    def feed(self, iterable):
        feed = {}
        for var, column in zip(self.feed_list, zip(*iterable)):
            array = np.array(column)
            feed[var.name] = fitted(array if -1 in var.shape[1:] else array.reshape([-1, *var.shape[1:]]), var)
        return feed


@rule("core.EOFException")
class EOFException(Exception):
    """A loader that was started has no more batches."""


@rule("io.DataLoader.from_generator")
class GeneratorLoader:
    """Gives the batches of a generator: as feeds in static mode, and as lists of tensors in dynamic mode."""

    def __init__(
        self, feed_list=None, capacity=None, use_double_buffer=True, iterable=True, return_list=False,
        use_multiprocess=False, drop_last=True,
    ):  # fmt: skip
        self.feed_list, self.iterable, self.return_list = feed_list, iterable, return_list
        self.program = None if paddle.in_dynamic_mode() else paddle.static.default_main_program()

    def set_batch_generator(self, reader, places=None):
        self.batches = reader
        return self

    def set_sample_list_generator(self, reader, places=None):
        def batches():
            for samples in reader():
                yield DataFeeder(self.feed_list).feed(samples) if self.program else map(np.array, zip(*samples))

        return self.set_batch_generator(batches)

    def set_sample_generator(self, reader, batch_size, drop_last=True, places=None):
        return self.set_sample_list_generator(paddle.batch(reader, batch_size, drop_last))

    def __iter__(self):
        for batch in self.batches():
            if self.program is None:
                yield [paddle.to_tensor(np.asarray(field)) for field in batch]
            else:
                feed = batch if isinstance(batch, dict) else dict(zip([var.name for var in self.feed_list], batch))
                yield [list(feed.values()) if self.return_list else feed]

    __call__ = __iter__

    def start(self):
        self.reset()
        self.running = iter(self)
        STARTED_LOADERS.insert(0, self)

    def reset(self):
        if self in STARTED_LOADERS:
            STARTED_LOADERS.remove(self)

    def feeds(self, program):
        return all(var.name in [each.name for each in list_vars(program)] for var in self.feed_list)

    def next_feed(self):
        for (feed,) in self.running:
            return feed
        raise EOFException("the loader has no more batches")


@rule("io.PyReader")
class PyReader(GeneratorLoader):
    """A loader, under the older names of its methods."""

    decorate_batch_generator = decorate_tensor_provider = GeneratorLoader.set_batch_generator
    decorate_sample_list_generator = decorate_paddle_reader = GeneratorLoader.set_sample_list_generator
    decorate_sample_generator = GeneratorLoader.set_sample_generator


@rule("layers.py_reader")
def py_reader(capacity, shapes, dtypes, lod_levels=None, name=None, use_double_buffer=True):
    """Return a loader with inputs of its own."""
    del use_double_buffer  # it only tuned speed
    if any(lod_levels or []):
        raise NotImplementedError("inputs no longer hold sequences of different lengths")
    names = [paddle.utils.unique_name.generate(name or "py_reader") for _ in shapes]
    return PyReader(list(map(paddle.static.data, names, shapes, dtypes)), capacity, iterable=False)


@rule("layers.create_py_reader_by_data")
def create_py_reader_by_data(capacity, feed_list, name=None, use_double_buffer=True):
    return PyReader(feed_list, capacity, use_double_buffer, iterable=False)


@rule("layers.double_buffer")
def double_buffer(reader, place=None, name=None):
    del place  # the executor moves feeds
    return reader


@rule("io.multiprocess_reader")
def multiprocess_reader(readers, use_pipe=True, queue_size=1000):
    del use_pipe, queue_size  # the order in which the readers took turns was left to chance
    return paddle.reader.chain(*readers)


@rule("io.DataLoader")
def data_loader(
    dataset, feed_list=None, places=None, return_list=False, batch_sampler=None, batch_size=1, shuffle=False,
    drop_last=False, collate_fn=None, num_workers=0, use_buffer_reader=True, use_shared_memory=True, timeout=0,
    worker_init_fn=None,
):  # fmt: skip
    return paddle.io.DataLoader(
        dataset, feed_list=feed_list, places=places, return_list=return_list or paddle.in_dynamic_mode(),
        batch_sampler=batch_sampler, batch_size=batch_size, shuffle=shuffle, drop_last=drop_last,
        collate_fn=collate_fn, num_workers=num_workers, use_buffer_reader=use_buffer_reader,
        use_shared_memory=use_shared_memory, timeout=timeout, worker_init_fn=worker_init_fn,
    )  # fmt: skip
