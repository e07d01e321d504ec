import json
import re
import threading
import time

import pytest

import sampan
from sampan import _C, profiler
from sampan.profiler import Profiler, ProfilerState, ProfilerTarget, RecordEvent, SortedKeys, SummaryView


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    sampan.ones([1]).exp()
    assert not profiler.utils.in_profiler_mode() and _C.take_profile() == []


@pytest.fixture
def rows(capsys):
    """The summary's rows, as {label: cells}."""

    def read(recorded, **options):
        recorded.summary(**options)
        lines = (re.split(r"(?<=\S)  +", line) for line in capsys.readouterr().out.splitlines()[1:] if line)
        return {label: cells for label, *cells in lines}

    return read


def events_of(recorded):
    recorded.export("trace.json")
    with open("trace.json") as file:
        return json.load(file)["traceEvents"]


def test_schedules_are_paddles(oracle):
    def logs(paddle):
        def log(scheduler):
            seen = []
            with paddle.profiler.Profiler(scheduler=scheduler, on_trace_ready=lambda p: seen.append(p.step_num)) as p:
                for _ in range(9):
                    seen.append(p.current_state.name)
                    p.step()
            return seen

        make = paddle.profiler.make_scheduler
        cycles = [make(closed=1, ready=1, record=2, repeat=2, skip_first=1), make(closed=0, ready=0, record=2)]
        return [log(scheduler) for scheduler in (None, (2, 4), [0, 2], (1, 2), (-1, 2), (3, 20), *cycles)]

    assert logs(sampan) == oracle.run(logs)


def test_enums_are_paddles(oracle):
    def members(paddle):
        names = "ProfilerState", "ProfilerTarget", "SortedKeys", "SummaryView", "TracerEventType"
        return [{k: v.value for k, v in getattr(paddle.profiler, name).__members__.items()} for name in names]

    assert members(sampan) == oracle.run(members)


@pytest.mark.parametrize("scheduler", [(2, 4), lambda step: ProfilerState(2 if step in (2, 3) else 0)])
def test_a_trace_has_the_scheduled_steps_around_ranges_around_ops(scheduler, tmp_path):
    with Profiler(scheduler=scheduler, on_trace_ready=profiler.export_chrome_tracing("模型/log", "one")) as recorded:
        for step in range(6):
            x = sampan.ones([step + 1])
            with RecordEvent('a "range"\n'):
                x.tanh()
            recorded.step()
    (file,) = (tmp_path / "模型/log").iterdir()
    assert re.fullmatch(r"one_time_[\d_]+\.paddle_trace\.json", file.name)
    events = sorted(json.loads(file.read_text())["traceEvents"], key=lambda event: event["ts"])
    steps, ranges, ops = ([e for e in events if re.match(name, e["name"])] for name in ("Profile", 'a "', "tanh"))
    assert [step["name"] for step in steps] == ["ProfileStep#2", "ProfileStep#3"]
    assert [op["args"]["shapes"] for op in ops] == [[[3]], [[4]]]
    for outer, inner in zip(steps + ranges, ranges + ops, strict=True):
        assert outer["tid"] == inner["tid"]
        assert 0 <= outer["ts"] < inner["ts"] < inner["ts"] + inner["dur"] < outer["ts"] + outer["dur"]


def test_the_table_adds_up_the_trace(rows, tmp_path):
    small, large = sampan.ones([2]), sampan.ones([3, 4])
    with Profiler(record_shapes=True) as recorded, RecordEvent("all", profiler.TracerEventType.Operator):
        small.tanh(), small.tanh(), large.tanh(), large.exp()
    assert len(list((tmp_path / "profiler_log").iterdir())) == 1
    times = [round(event["dur"] * 1e3) for event in events_of(recorded) if event["name"] == "tanh"]
    table = rows(recorded, time_unit="ns")
    expected = [3, sum(times), sum(times) / 3, max(times), min(times)]
    assert [float(cell) for cell in table["tanh"][:5]] == pytest.approx(expected, abs=1e-3)
    assert table["  [2]"][0] == "2" and table["all"][0] == table["ProfileStep"][0] == "1"
    assert sum(float(table[name][-1][:-1]) for name in ("tanh", "exp", "(outside kernels)")) == pytest.approx(100, 2e-3)
    assert "  [2]" not in rows(recorded, op_detail=False)
    assert list(rows(recorded, views=SummaryView.UDFView)) == ["Range", "all"]

    loaded = Profiler()
    loaded.profiler_result = profiler.load_profiler_result("trace.json")
    assert rows(loaded, time_unit="ns") == table


@pytest.mark.parametrize(("key", "first"), [("CPUTotal", "a"), ("CPUAvg", "b"), ("CPUMax", "c"), ("GPUMin", "d")])
def test_sorting(rows, key, first):
    recorded = Profiler()
    recorded.profiler_result = profiler._recording.Recording()
    durations = {"a": [3] * 9, "b": [4, 10], "c": [1, 11], "d": [5]}
    recorded.profiler_result.add("Operator", [(name, 0, end, 1, ()) for name in durations for end in durations[name]])
    assert list(rows(recorded, sorted_by=SortedKeys[key]))[1] == first


def test_threads_and_nested_profilers(rows):
    x = sampan.ones([2])
    with Profiler() as outer:
        x.exp()
        with Profiler() as inner:
            (thread := threading.Thread(target=x.tanh)).start()
            thread.join()
        x.exp()
    assert "exp" not in rows(inner) and rows(inner)["tanh"][0] == "1" and rows(outer)["exp"][0] == "2"
    assert {f"Op, thread {thread.ident}", f"Op, thread {threading.get_ident()}"} < rows(outer, thread_sep=True).keys()


def test_a_decorated_function_may_recurse_and_raise(rows):
    @RecordEvent("down")
    def down(n):
        return down(n - 1) if n else 1 / n

    with pytest.raises(ZeroDivisionError), Profiler() as recorded:
        down(2)
    assert rows(recorded)["down"][0] == "3"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("full_graph", [True, False])
def test_graphs_are_profiled(rows, full_graph):
    @sampan.jit.to_static(full_graph=full_graph)
    def square(x):
        with RecordEvent("traced"):
            return x.cumsum(0)

    x = sampan.ones([2, 2])
    square(x)
    with Profiler() as recorded:
        square(x), square(x)
    assert rows(recorded)["cumsum"][0] == "2" and "traced" not in rows(recorded)


def test_timer_only(monkeypatch, capsys, tmp_path):
    now = [0]
    monkeypatch.setattr(time, "monotonic_ns", lambda: now[0] * 1_000_000)
    with Profiler(timer_only=True) as timer:
        assert timer.step_info() == "" and not profiler.utils.in_profiler_mode()
        for milliseconds in (10, 30):
            now[0] += milliseconds
            timer.step()
        assert timer.step_info("images") == " batch_cost: 0.02000 s ips: 50.000 steps/s"
        with RecordEvent("load", profiler.TracerEventType.Dataloader):
            now[0] += 15
        now[0] += 5
        timer.step(num_samples=6)
        assert timer.step_info("images") == " reader_cost: 0.01500 s batch_cost: 0.02000 s ips: 300.000 images/s"
    assert re.search(r"batch_cost +0.02000 +0.03000 +0.01000", capsys.readouterr().out)
    timer.summary()
    assert capsys.readouterr().out == "" and not list(tmp_path.iterdir())


def finished():
    with Profiler(on_trace_ready=id) as recorded:
        return recorded


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Profiler(with_flops=True), NotImplementedError, "with_flops"),
        (lambda: Profiler(profile_memory=True), NotImplementedError, "profile_memory"),
        (lambda: Profiler(emit_nvtx=True), NotImplementedError, "emit_nvtx"),
        (lambda: Profiler(targets=[ProfilerTarget.GPU]), NotImplementedError, "no GPU"),
        (lambda: Profiler(targets=["CPU"]), ValueError, "ProfilerTarget"),
        (lambda: Profiler(scheduler=(3, 3)), AssertionError, "no step"),
        (lambda: Profiler(scheduler=3), TypeError, "scheduler"),
        (lambda: Profiler(scheduler=lambda step: None).start(), ValueError, "ProfilerState"),
        (lambda: profiler.make_scheduler(closed=1, ready=1, record=0), AssertionError, "record=0"),
        (lambda: profiler.export_protobuf("log"), NotImplementedError, "export_protobuf"),
        (lambda: finished().export("a.pb", "pb"), NotImplementedError, "'pb'"),
        (lambda: finished().export("."), ValueError, "folder"),
        (lambda: finished().summary(time_unit="h"), ValueError, "time_unit"),
        (lambda: finished().summary(sorted_by="total"), ValueError, "SortedKeys"),
        (lambda: profiler.load_profiler_result("absent.json"), FileNotFoundError, "absent"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_gpu_beside_the_cpu_is_left_out():
    with pytest.warns(UserWarning, match="no GPU"):
        assert Profiler(targets=[ProfilerTarget.CPU, ProfilerTarget.GPU]).targets == {ProfilerTarget.CPU}


@pytest.mark.parametrize("content", [b"", b"\n\x03\xff", b"[]", b'{"traceEvents": []}', b"[" * 100_000], ids=len)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ValueError, match="not a JSON trace that Sampan wrote"):
        profiler.load_profiler_result("other")


def test_a_trace_saved_by_an_editor_loads(rows, tmp_path):
    events_of(recorded := finished())
    table, file = rows(recorded), tmp_path / "trace.json"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    recorded.profiler_result = profiler.load_profiler_result(file)
    assert rows(recorded) == table


def test_a_failed_export_keeps_the_old_file(monkeypatch, tmp_path):
    (tmp_path / "trace.json").write_text("old")
    monkeypatch.setattr(json, "dumps", lambda value: 1 / 0 if "ph" in value else "{}")
    with pytest.raises(ZeroDivisionError):
        finished().export("trace.json")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
