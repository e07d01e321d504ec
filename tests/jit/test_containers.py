"""Lists, dicts and objects that change in branches and loops on tensors."""

import collections
import copy
import dataclasses
import types

import sampan as paddle
import sampan.nn.functional as F
from jit.harness import converts

# Lists


@converts
def test_a_list_grown_in_a_loop(net, x, n):
    states = []
    for _ in range(n + 1):
        x = paddle.tanh(net.first(x))
        states.append(x)
    return states, paddle.stack(states, axis=1), paddle.concat(states), states[0], states[-1], len(states)


@converts
def test_a_list_that_may_stay_empty(m):
    kept = []
    for row in m:
        if row.sum() > 0.5:
            kept.append(row)
    if not kept:
        assert kept == []
        return paddle.zeros([0, 4])
    return paddle.stack(kept)


@converts
def test_a_list_as_a_stack(m, n):
    pending = list(m)
    while len(pending) > n + 1:
        pending.append(pending.pop() * pending.pop(0))
    return pending


@converts
def test_a_list_by_a_tensor_index(x, y, n):
    items = [x, y, x * y, x - y]
    items[n] = items[n - 1] * 2
    items[0] += 1
    return items, items[n:], (x, y)[n % 2], [0.5, 1.5, 2.5, 3.5][n]


@converts
def test_more_uses_of_a_grown_list(x, n):
    items = [x]
    for i in range(n):
        items += [items[i] * x]
    items.extend([x + 1, x + 2])
    items.insert(0, -x)
    del items[1]
    total = 0
    for i, item in enumerate(reversed(items)):
        total = total + item * i
    return total, sum(items), tuple(items[::2]), items[::-1], paddle.add_n(items)


@converts
def test_a_comprehension_over_a_grown_list(x, n):
    items = [x]
    for _ in range(n):
        items.append(items[-1] * x)
    return paddle.concat([item.unsqueeze(0) for item in items]), sum(item.mean() for item in items)


@converts
def test_a_comprehension_over_a_range_of_a_tensor(m, n):
    return [m[i] * i for i in range(n)]


@converts
def test_a_comprehension_with_a_filter(m):
    return [row for row in m if row.sum() > 0]


@converts
def test_a_list_of_numbers(x, n):
    sizes = [1]
    for i in range(n):
        sizes.append(int(x[i] > 0) + 1)
    return sizes, sum(sizes), paddle.to_tensor(sizes), 2 in sizes, max(sizes)


@converts
def test_a_tuple_grown_in_a_loop(net, x, n):
    hidden = ()
    for _ in range(n):
        x = net.first(x)
        hidden += (x,)
    return hidden


@converts
def test_items_of_different_lengths(x, n):
    pieces = [x]
    for i in range(n):
        pieces.append(x[: i + 1] * 2)
    return paddle.concat(pieces)


@converts
def test_a_list_grown_by_a_function(x, n):
    def record(log, value):
        if value.sum() > 0:
            log.append(value)

    log = alias = [x]
    for i in range(n):
        record(log, x + i)
    return alias


@converts
def test_lists_in_a_list(m, n):
    groups = [[], []]
    for i in range(n):
        groups[i % 2].append(m[i])
    return groups


@converts
def test_states_of_layers_in_nested_lists(net, x, n):
    states = [[paddle.zeros([4]), paddle.zeros([4])] for _ in net.stack]
    for _ in range(n):
        for i, layer in enumerate(net.stack):
            x = paddle.tanh(layer(x) + states[i][0])
            states[i] = [x, states[i][1] + x]
    return states


@converts
def test_a_grown_list_unpacked(x, n):
    def count(*items):
        return len(items), items[-1]

    items = [x]
    for i in range(n):
        items.append(x * i)
    return count(*items), [*items, x], (*items,)


@converts
def test_lists_swapped_in_a_loop(x, n):
    a, b = [x], [x * 2]
    first = a
    for _ in range(n):
        a, b = b, a
        a[0] = a[0] + 1
    return a, b, first


@converts
def test_lists_made_from_what_has_no_known_length(m, n):
    rows = list(m[:n])
    return [a * b for a, b in zip(rows, reversed(rows), strict=True)], tuple(range(n)), [*rows, m[0]]


@converts
def test_a_list_changed_once_its_other_name_is_gone(x, flag):
    def features(x):
        found = [x]
        if x.sum() > 0:
            return found
        return [x * 2]

    items = features(x)
    items = items if flag else [x * 3]
    items.append(x * 4)
    return items


@converts
def test_tensor_arrays(x, n):
    array = paddle.tensor.create_array("float32")
    for i in range(n + 1):
        paddle.tensor.array_write(x * i, paddle.full([1], i, "int64"), array)
    return paddle.tensor.array_read(array, n.reshape([1])), paddle.tensor.array_length(array)


# Dicts and objects

Cache = collections.namedtuple("Cache", "keys values")


@dataclasses.dataclass
class Running:
    total: paddle.Tensor
    count: int = 0

    def add(self, x):
        self.total, self.count = self.total + x, self.count + 1


@converts
def test_a_dict_of_losses(m, n):
    losses = {"l1": 0.0, "l2": paddle.zeros([]), "name": "sum"}
    for i in range(n):
        losses["l1"] += m[i].abs().mean()
        losses.update(l2=losses["l2"] + m[i].square().mean())
    return losses


@converts
def test_lists_in_a_dict(m, n):
    log = collections.defaultdict(list, rows=[], sums=[])
    for i in range(n):
        for key, value in {"rows": m[i], "sums": m[i].sum()}.items():
            log[key].append(value)
    return log


@converts
def test_a_key_chosen_by_a_tensor(x, n):
    table = {"low": x, "high": x * 2}
    key = "low" if n < 2 else "high"
    table[key] = table[key] + 1
    return table, table.get(key)


@converts
def test_a_dict_looked_up_by_an_item(x, n):
    """KeyError"""
    return x * {0: 1.0, 1: 0.5, 3: 0.1}[int(n)]


@converts
def test_caches_of_attention(net, x, n):
    caches, x = [Cache(paddle.zeros([0, 4]), paddle.zeros([0, 4])) for _ in range(2)], x.unsqueeze(0)
    for _ in range(n):
        grown = []
        for cache in caches:
            keys, values = paddle.concat([cache.keys, net.first(x)]), paddle.concat([cache.values, net.second(x)])
            x = F.softmax(x @ keys.T) @ values
            grown.append(Cache(keys, values))
        caches = grown
    return x, caches


@converts
def test_an_object_changed_by_its_method(m):
    running = Running(paddle.zeros([4]))
    for row in m:
        if row.sum() > 0:
            running.add(row)
    return running, running.total / max(running.count, 1)


@converts
def test_an_object_made_in_each_round(x, n):
    running = Running(x)
    for _ in range(n):
        running = dataclasses.replace(running, total=running.total * x, count=running.count + 1)
    return running


@converts
def test_a_list_chosen_by_a_branch_is_still_that_list(x, flag):
    these, those = [x], [x * 2]
    chosen = these if flag else those
    chosen.append(x * 3)
    chosen[0] = -x
    chosen.append(chosen.pop() + chosen[-1])
    return these, those


@converts
def test_a_dict_made_anew(x, n):
    state = {"a": x, "b": x * 2}
    for i in range(n):
        state = {k: v * i if v.sum() > 0 else v for k, v in state.items()}
    return state


@converts
def test_copies_of_a_dict(x, n):
    state = {"h": x * 1, "k": [0]}
    best = copy.copy(state)
    for _ in range(n):
        state["h"] = state["h"] * 2
        if state["h"].sum() > 3:
            best = {"h": state["h"].clone(), "k": copy.deepcopy(state["k"])}
    return best


@converts
def test_an_object_or_a_new_one(x, flag):
    base = Running(x)
    other = base if flag else Running(x * 2)
    other.total = x * 5
    return base.total, other.total


@converts
def test_a_method_under_another_name(x, n):
    out = []
    add = out.append
    for i in range(n):
        add(x * i)
    return out


@converts
def test_attributes_by_name(x, n):
    ns = types.SimpleNamespace(h0=x, h1=x)
    for _ in range(n):
        for k in range(2):
            setattr(ns, f"h{k}", getattr(ns, f"h{k}") * (k + 2))
    return ns.h0, ns.h1


@converts
def test_an_attribute_of_a_function(x, flag):
    def f():
        f.calls += 1

    f.calls = 0
    if flag:
        f()
    return f.calls


@converts
def test_an_attribute_of_a_class(x, flag):
    class C:
        total = 0

    if flag:
        C.total = C.total + x
    return C.total


@converts
def test_a_counter(x):
    c = collections.Counter(pos=0)
    for v in x:
        if v > 0:
            c["pos"] += 1
    return c["pos"]


@converts
def test_a_list_reversed_in_a_branch(x, y, flag):
    items = [x, y]
    if flag:
        items.reverse()
    return items
