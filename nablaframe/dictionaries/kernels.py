"""The sparse loops of a training step, compiled by Numba.

A row uses 16 of some thousand latents. XLA's top-k, gathers and scatters take four times as long as the one dense
product that a step needs; these loops take less than it. A code is held as two arrays, `ids` and `values`, of shape
[row, slot]; an empty slot has the value 0.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from nablaframe.model.interface import Floats, Ints

Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 64  # Latents are searched in this many interleaved groups.
ZERO = np.float32(0)
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
TINY = np.float32(1e-30)  # A dead latent's moments decay into subnormal numbers, which are slow.


def _compiled(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, fastmath=True, error_model="numpy")(function))


@_compiled
def _cut(bits: Ints, count: int, k: int) -> int:
    """A bound that k of the first `count` floats reach (more if tied; every positive one, if those are fewer).

    Positive floats are ordered as their bits are, so this bisects integers, and each count is a few vector operations.
    """
    top: Any = np.int32(0)
    for index in range(count):
        top = max(top, bits[index])
    low, high, trial = 1, top + 1, max(1, top - (1 << 24))  # First a quarter of the largest.
    while high - low > 1:
        bound, reaching = np.int32(trial), np.int32(0)
        for index in range(count):
            reaching = np.int32(reaching + (bits[index] >= bound))
        if reaching == k:
            return int(trial)
        if reaching > k:
            low = trial
        else:
            high = trial
        trial = (low + high) >> 1
    return int(low)


@_compiled
def _keep_largest(found: Floats, bits: Ints, found_ids: Ints, count: int, ids: Ints, values: Floats) -> None:
    k = len(ids)
    bound = _cut(bits, count, k) if count > k else 1
    kept = 0
    for index in range(count):
        # Writing first and counting after leaves no branch to mispredict.
        found[kept], found_ids[kept], keep = found[index], found_ids[index], bits[index] >= bound
        kept += keep
    if kept > k:
        order = np.argsort(-found[:kept], kind="mergesort")
        found[:kept], found_ids[:kept] = found[:kept][order], found_ids[:kept][order]
    for slot in range(k):
        ids[slot] = found_ids[slot] if slot < kept else 0
        values[slot] = found[slot] if slot < kept else ZERO


@_compiled
def top_k(products: Floats, bias: Floats, ids: Ints, values: Floats) -> None:
    """Each row's largest positive values of `products + bias`. None is below the k-th largest of the groups' maxima."""
    latents, k = len(bias), ids.shape[1]
    depth = -(-latents // LANES)
    row, peaks = np.zeros(depth * LANES, np.float32), np.zeros(LANES, np.int32)
    found, found_ids = np.zeros(len(row) + 1, np.float32), np.zeros(len(row) + 1, np.int32)
    row_bits, found_bits, groups = row.view(np.int32), found.view(np.int32), np.zeros(LANES + 1, np.int64)
    for index in range(len(products)):
        for latent in range(latents):
            row[latent] = products[index, latent] + bias[latent]
        peaks[:] = 0
        for level in range(depth):
            layer = row_bits[level * LANES :]
            for lane in range(LANES):
                peaks[lane] = max(peaks[lane], layer[lane])
        bound, searched, count = _cut(peaks, LANES, k), 0, np.uint64(0)
        for lane in range(LANES):
            groups[searched] = lane
            searched += peaks[lane] >= bound
        for group in range(searched):
            for level in range(depth):
                at = np.uint64(groups[group] + level * LANES)
                found_ids[count] = at
                count += np.uint64(row_bits[at] >= bound)
        for slot in range(count):
            found[slot] = row[found_ids[slot]]
        _keep_largest(found, found_bits, found_ids, int(count), ids[index], values[index])


@_compiled
def top_k_among(products: Floats, bias: Floats, among: Ints, ids: Ints, values: Floats) -> None:
    """The same, of the latents in `among` alone."""
    found, found_ids = np.zeros(len(among), np.float32), np.zeros(len(among), np.int32)
    found_bits = found.view(np.int32)
    for index in range(len(products)):
        count = np.uint64(0)
        for latent in among:
            value = products[index, np.uint64(latent)] + bias[np.uint64(latent)]
            found[count], found_ids[count] = value, latent
            count += np.uint64(value > 0)
        _keep_largest(found, found_bits, found_ids, int(count), ids[index], values[index])


@_compiled
def decode(ids: Ints, values: Floats, decoder: Floats, error: Floats, slopes: Floats) -> None:
    """Adds the decoded code to `error`, and gives the slope of half its squared norm along each active latent."""
    width = decoder.shape[1]
    for index in range(len(ids)):
        row = error[index]
        for slot in range(ids.shape[1]):
            value, direction = values[index, slot], decoder[ids[index, slot]]
            if value > 0:
                for unit in range(width):
                    row[unit] += value * direction[unit]
        for slot in range(ids.shape[1]):
            slope, direction = ZERO, decoder[ids[index, slot]]
            if values[index, slot] > 0:
                for unit in range(width):
                    slope += row[unit] * direction[unit]
            slopes[index, slot] = slope


@_compiled
def scatter(ids: Ints, weights: Floats, rows: Floats, scale: float, into: Floats, totals: Floats) -> None:
    """Adds each row, times its slots' weights, to its slots' rows of `into`, and the weights to `totals`."""
    for index in range(len(ids)):
        row = rows[index]
        for slot in range(ids.shape[1]):
            weight = np.float32(scale) * weights[index, slot]
            if weight != 0:
                totals[ids[index, slot]] += weight
                target = into[ids[index, slot]]
                for unit in range(len(row)):
                    target[unit] += weight * row[unit]


@_compiled
def jacobian(
    ins: Ints, in_values: Floats, outs: Ints, out_values: Floats, gates: Floats, sides: Floats, gradients: Floats
) -> None:
    """Adds to `gradients` that, in `sides`, of the summed magnitude of the Jacobians between active latents.

    An entry is the sum over neurons of `sides[0, input latent] * gates[row] * sides[1, output latent]`.
    """
    neurons = gates.shape[1]
    gated, pulled = np.zeros(neurons, np.float32), np.zeros(neurons, np.float32)
    for index in range(len(ins)):
        for source in ins[index][in_values[index] > 0]:
            for neuron in range(neurons):
                gated[neuron], pulled[neuron] = sides[0, source, neuron] * gates[index, neuron], ZERO
            for slot in range(outs.shape[1]):
                if out_values[index, slot] > 0:
                    reader, pushed, entry = sides[1, outs[index, slot]], gradients[1, outs[index, slot]], ZERO
                    for neuron in range(neurons):
                        entry += gated[neuron] * reader[neuron]
                    sign = np.sign(entry)
                    for neuron in range(neurons):
                        pushed[neuron] += sign * gated[neuron]
                        pulled[neuron] += sign * reader[neuron]
            for neuron in range(neurons):
                gradients[0, source, neuron] += pulled[neuron] * gates[index, neuron]


@_compiled
def adam(value: Floats, gradient: Floats, first: Floats, second: Floats, rate: float, step: int) -> None:
    """One update of flat arrays, in place. It leaves the gradient at zero."""
    size = np.float32(rate / (1 - BETA_1 ** (step + 1)))
    correction = np.float32(1 / (1 - BETA_2 ** (step + 1)))
    for index in range(len(value)):
        mean = np.float32(BETA_1) * first[index] + np.float32(1 - BETA_1) * gradient[index]
        square = np.float32(BETA_2) * second[index] + np.float32(1 - BETA_2) * gradient[index] * gradient[index]
        first[index], second[index], gradient[index] = mean if abs(mean) > TINY else ZERO, square, ZERO
        value[index] -= size * mean / (np.sqrt(square * correction) + np.float32(EPSILON))
