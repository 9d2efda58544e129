"""Ragged batches in NumPy, JAX and PyTorch: one tanh layer, a softmax, and SGD on summed gradients.

Each peer lays its batches out before it is timed. A batch is a list of (inputs, targets), each one
id a step with -1 for none.
"""

from typing import Any

import numpy as np
from workloads import Runs, Weights

Batch = list[tuple[Any, Any]]


def padded(batch: Batch) -> tuple[Any, Any, Any]:
    """Inputs and targets, (steps, sequences) with the longest first, and which steps are real."""
    ordered = sorted(batch, key=lambda sequence: -len(sequence[0]))
    both = np.full((2, len(ordered[0][0]), len(ordered)), -1, np.int32)
    for column, sequence in enumerate(ordered):
        both[:, : len(sequence[0]), column] = sequence
    lengths = np.array([len(inputs) for inputs, _ in ordered])
    return both[0], both[1], np.arange(lengths[0])[:, None] < lengths


def one_hot(ids: Any, size: int) -> Any:
    return (ids[..., None] == np.arange(size)).astype(np.float32)


def with_numpy(weights: Weights, batches: list[Batch], rate: float) -> Runs:
    """Hand-written BPTT on packed rows: no padding, and only the recurrence loops over time."""
    w = {name: np.array(values.T, order="C") for name, values in weights.items()}  # (in, out)
    recurrent, laid_out = w["0.recurrent"], []
    for batch in batches:
        inputs, targets, real = padded(batch)
        ends = real.sum(axis=1).cumsum().tolist()
        now = [slice(a, b) for a, b in zip([0, *ends], ends, strict=False)]
        links = [
            (slice(a.start, a.start + b.stop - b.start), b)
            for a, b in zip(now, now[1:], strict=False)  # noqa: RUF007
        ]
        earlier = np.concatenate([np.arange(a.start, a.stop) for a, _ in links])
        scored = np.flatnonzero(targets[real] >= 0)
        x = one_hot(inputs[real], len(w["0.weight"]))
        wanted = np.arange(len(scored)), targets[real][scored]
        laid_out.append((inputs[real], x, now[0], links, earlier, scored, wanted))
    table = np.zeros((len(w["0.weight"]) + 1, len(recurrent)), np.float32)  # the last row is -1

    def run() -> None:
        for u, x, first, links, earlier, scored, wanted in laid_out:
            table[:-1] = w["0.weight"]
            h = (table + w["0.bias"])[u]
            np.tanh(h[first], out=h[first])
            for before, rows in links:
                net = h[rows]
                net += h[before] @ recurrent
                np.tanh(net, out=net)
            top = h[scored]
            y = w["1.weight"].T @ top.T  # (outputs, rows): NumPy reduces short rows slowly
            y += w["1.bias"][:, None]
            y -= y.max(axis=0)
            np.exp(y, out=y)
            y *= -rate / y.sum(axis=0)
            y[wanted[1], wanted[0]] += rate
            delta = np.zeros_like(h)
            delta[scored] = y.T @ w["1.weight"].T
            slopes, back = 1 - h * h, np.ascontiguousarray(recurrent.T)
            for before, rows in reversed(links):
                delta[rows] *= slopes[rows]
                delta[before] += delta[rows] @ back
            delta[first] *= slopes[first]
            w["1.weight"] += top.T @ y.T
            w["1.bias"] += y.sum(axis=1)
            recurrent[...] += h[earlier].T @ delta[first.stop :]
            w["0.weight"] += x.T @ delta
            w["0.bias"] += delta.sum(axis=0)

    return run, lambda: {name: values.T for name, values in w.items()}


def with_jax(weights: Weights, batches: list[Batch], rate: float) -> Runs:
    """Each batch padded to its own longest sequence, and the update compiled for each length."""
    import jax
    import jax.numpy as jnp

    def loss(w: Weights, x: Any, wanted: Any) -> Any:
        def step(h: Any, net: Any) -> tuple[Any, Any]:
            h = jnp.tanh(net + h @ w["0.recurrent"])
            return h, h

        drive = x @ w["0.weight"] + w["0.bias"]
        _, h = jax.lax.scan(step, jnp.zeros_like(drive[0]), drive)
        net = h.reshape(len(wanted), -1) @ w["1.weight"] + w["1.bias"]
        return -(jax.nn.log_softmax(net) * wanted).sum()

    def update(w: Weights, x: Any, wanted: Any) -> Weights:
        return jax.tree.map(
            lambda value, slope: value - rate * slope, w, jax.grad(loss)(w, x, wanted)
        )

    w = {name: jnp.asarray(values.T) for name, values in weights.items()}
    jitted, compiled, laid_out = jax.jit(update, donate_argnums=0), {}, []
    for batch in batches:
        inputs, targets, _ = padded(batch)
        x = jnp.asarray(one_hot(inputs, len(w["0.weight"])))
        wanted = jnp.asarray(one_hot(targets.ravel(), len(w["1.bias"])))
        if x.shape not in compiled:
            compiled[x.shape] = jitted.lower(w, x, wanted).compile()
        laid_out.append((compiled[x.shape], x, wanted))

    def run() -> None:
        now = w
        for function, x, wanted in laid_out:
            now = function(now, x, wanted)
        w.update(jax.block_until_ready(now))

    return run, lambda: {name: np.asarray(values).T for name, values in w.items()}


def with_torch(weights: Weights, batches: list[Batch], rate: float, *, packed: bool) -> Runs:
    """The operator behind nn.RNN, on a packed sequence or a padded one."""
    import torch
    from torch.nn import functional

    torch.set_num_threads(1)
    w = {name: torch.tensor(values, requires_grad=True) for name, values in weights.items()}
    units, size = weights["0.weight"].shape
    layer = [w["0.weight"], w["0.recurrent"], w["0.bias"], torch.zeros(units)], True, 1, 0.0, True
    laid_out = []
    for batch in batches:
        inputs, targets, real = padded(batch)
        targets = targets[real] if packed else targets.ravel()
        arrays = one_hot(inputs[real] if packed else inputs, size), real.sum(axis=1)
        scored = np.flatnonzero(targets >= 0)
        laid_out.append([*map(torch.tensor, (*arrays, scored, targets[scored].astype(np.int64)))])

    def run() -> None:
        for x, sizes, scored, wanted in laid_out:
            start = torch.zeros(1, int(sizes[0]), units)
            if packed:
                h = torch.rnn_tanh(x, sizes, start, *layer, False)[0]
            else:
                h = torch.rnn_tanh(x, start, *layer, False, False)[0].flatten(0, 1)
            net = functional.linear(h[scored], w["1.weight"], w["1.bias"])
            loss = functional.cross_entropy(net, wanted, reduction="sum")
            slopes = torch.autograd.grad(loss, list(w.values()))
            with torch.no_grad():
                for values, slope in zip(w.values(), slopes, strict=True):
                    values.add_(slope, alpha=-rate)

    return run, lambda: {name: values.detach().numpy() for name, values in w.items()}
