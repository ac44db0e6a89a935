"""The running selection of a layer's best children on the CPU, by a histogram of their lags."""

from typing import NamedTuple

from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.probing import Probes
from e2tui.search.beam.kernels.row import (
    BUCKET_COUNT,
    BUCKET_SHIFT,
    MAX_LAG,
)
from e2tui.search.kernels.jit import Pointer, as_int, inline, routine

SAMPLE_RUN, SAMPLE_PERIOD, MIN_SAMPLE_CHILD_COUNT, SAMPLE_MARGIN = 4, 32, 48, 1.12
"""Some parents of every period go first. Their children predict the threshold for the others'."""


class LayerBuffers(NamedTuple):
    """The scratch space of one thread, and the tables that only the CPU reads.

    A child is `parent's offset << 32 | option's offset`, plus 1 once it is known as a dead end.
    """

    capacity: int
    """The length of `children` and `lags`."""
    probes: Probes
    groups: Pointer
    candidates: Pointer
    children: Pointer
    lags: Pointer
    histogram: Pointer
    parent_values: Pointer
    batch: Pointer
    credits: Pointer


class LayerQuota(NamedTuple):
    """One task's share of a layer's quota and pressure, and the most children it can hold."""

    quota: float
    log_pressure: float
    max_count: int


class Selection(NamedTuple):
    """The running selection of a layer's children."""

    top: int
    """The value at lag 0."""
    lag_limit: int
    """Children that lag this far are below the threshold of the earlier passes."""
    bucket_limit: int
    """The number of histogram buckets that may still hold selected children."""
    allowance: int
    """How many children may be kept at that limit."""
    selected_count: int
    stored_count: int
    """The number of entries in `children`, including those since pushed beyond the limit."""


@inline
def _get_bucket_allowance(quota: LayerQuota, top: int, bucket_limit: int) -> int:
    threshold = top - (bucket_limit - 1 << BUCKET_SHIFT)
    allowance = rows.get_allowance(quota.quota, quota.log_pressure, threshold)
    return min(int(max(allowance, 0)) + 1, quota.max_count)


@inline
def start_selection(quota: LayerQuota, top: int) -> Selection:
    min_value = rows.get_min_value(quota.quota, quota.log_pressure)
    lag_limit = min(max(top - min_value, 0), MAX_LAG + 1)
    bucket_limit = max(lag_limit - 1 >> BUCKET_SHIFT, 0) + 1
    allowance = _get_bucket_allowance(quota, top, bucket_limit)
    return Selection(top, lag_limit, bucket_limit, allowance, as_int(0), as_int(0))


@inline
def get_lag_limit(selection: Selection) -> int:
    """With enough children, those that only tie with the worst are of no use."""
    is_full = selection.selected_count >= selection.allowance
    limit = min(selection.bucket_limit - is_full << BUCKET_SHIFT, selection.lag_limit)
    return limit if limit <= MAX_LAG else -rows.EMPTY_SLOT


@routine
def select_candidates(
    buffers: LayerBuffers, quota: LayerQuota, count: int, selection: Selection
) -> Selection:
    """Store the candidates within the limit. Their lags follow those of the stored children."""
    top, lag_limit, bucket_limit, allowance, selected_count, stored_count = selection
    limit = get_lag_limit(selection)
    for index in range(count):
        lag = buffers.lags[selection.stored_count + index]
        buffers.children[stored_count], buffers.lags[stored_count] = buffers.candidates[index], lag
        stored_count += lag < limit
    for index in range(selection.stored_count, stored_count):
        buffers.histogram[rows.get_bucket(buffers.lags[index])] += 1
    selected_count += stored_count - selection.stored_count
    while selected_count - buffers.histogram[bucket_limit - 1] >= allowance:
        bucket_limit -= 1
        selected_count -= buffers.histogram[bucket_limit]
        if allowance < min(quota.quota, quota.max_count):
            allowance = _get_bucket_allowance(quota, top, bucket_limit)
    return Selection(top, lag_limit, bucket_limit, allowance, selected_count, stored_count)


@routine
def predict_limit(buffers: LayerBuffers, quota: LayerQuota, selection: Selection) -> Selection:
    """Lower the limit to where the sample's children suggest that the allowance will be full."""
    top, lag_limit, bucket_limit, allowance, selected_count, stored_count = selection
    factor = SAMPLE_PERIOD / SAMPLE_RUN / SAMPLE_MARGIN
    while True:
        smaller_count = selected_count - buffers.histogram[bucket_limit - 1]
        if smaller_count < max(allowance / factor, MIN_SAMPLE_CHILD_COUNT):
            break
        if smaller_count < selected_count and allowance < min(quota.quota, quota.max_count):
            allowance = _get_bucket_allowance(quota, top, bucket_limit - 1)
        bucket_limit, selected_count = bucket_limit - 1, smaller_count
    return Selection(top, lag_limit, bucket_limit, allowance, selected_count, stored_count)


@inline
def compact_children(buffers: LayerBuffers, selection: Selection) -> Selection:
    top, lag_limit, bucket_limit, allowance, selected_count, stored_count = selection
    count = 0
    for index in range(stored_count):
        buffers.children[count], buffers.lags[count] = buffers.children[index], buffers.lags[index]
        count += rows.get_bucket(buffers.lags[index]) < bucket_limit
    return Selection(top, lag_limit, bucket_limit, allowance, selected_count, count)


@routine
def finish_selection(buffers: LayerBuffers, selection: Selection) -> int:
    """Leave only the selected children in `children` and `lags`. Return their count."""
    last_bucket, count = selection.bucket_limit - 1, 0
    tie_count = selection.allowance - selection.selected_count + buffers.histogram[last_bucket]
    for index in range(selection.stored_count):
        lag = buffers.lags[index]
        buffers.children[count], buffers.lags[count] = buffers.children[index], lag
        bucket = rows.get_bucket(lag)
        tie_count -= bucket == last_bucket
        count += bucket < last_bucket + (tie_count >= 0)
    for bucket in range(BUCKET_COUNT):
        buffers.histogram[bucket] = 0
    return count
