"""The memory layout that the CUDA kernels and their driver agree on."""

from typing import Any, NamedTuple

from e2tui.search.beam.kernels.row import BUCKET_COUNT

BLOCK_SIZE = 128
"""The threads in a block, and the most rows that it holds in shared memory."""
ROW_PADDING = 8
"""Extra bytes after each row in shared memory, which spread the rows over the memory banks."""
MAX_SHARED_ROW_BYTES = 24 * 1024
CANDIDATE_CAPACITY, CHILD_CAPACITY = 1024, 256

# Byte offsets in a block's shared memory.
SHARED_COUNTERS = 0
SHARED_CHILD_RECORDS = 32
SHARED_CHILD_VALUES = SHARED_CHILD_RECORDS + 8 * CHILD_CAPACITY
SHARED_CANDIDATES = SHARED_CHILD_VALUES + 4 * CHILD_CAPACITY
SHARED_BASE_VALUES = SHARED_CANDIDATES + 4 * CANDIDATE_CAPACITY
SHARED_BREAK_QUEUE = SHARED_BASE_VALUES + 4 * 4 * BLOCK_SIZE
SHARED_ROWS = SHARED_BREAK_QUEUE + 2 * 3 * BLOCK_SIZE
# The int32 counters in shared memory.
BREAK_COUNT, CANDIDATE_COUNT, CHILD_COUNT, CHILD_OFFSET, CHILD_MAX_VALUE = range(5)

GAIN_SHIFT, GAIN_BUCKET_COUNT = 5, 512
# The int32 fields of a layer's control record. MIN_GAINS has one entry for each break mode.
STATE_COUNT, MAX_VALUE, CUTOFF_KEY, MIN_VALUE, THRESHOLD, MIN_GAINS = range(6)
VALUE_HISTOGRAM = MIN_GAINS + 4
GAIN_HISTOGRAMS = VALUE_HISTOGRAM + BUCKET_COUNT
CONTROL_SIZE = GAIN_HISTOGRAMS + 4 * GAIN_BUCKET_COUNT
# The float64 fields of a layer's limits.
QUOTA, LOG_PRESSURE, MAX_COUNT, LIMITS_SIZE = range(4)


class LaunchArguments(NamedTuple):
    """Device addresses and scalars for every kernel of a stage. All are 64-bit integers.

    A state enters a layer as a value and a record: `parent index << 32 | option offset | break
    mode`. Its row is built when the layer loads it, so each row is written once.
    """

    steps: int
    options: int
    list_bounds: int
    estimates: int
    merits: int
    potentials: int
    potential_stride: int
    terms: int
    term_count: int
    wildcard: int
    row_bytes: int
    penalty: int
    max_mismatches: int
    layer_count: int
    capacity: int
    child_capacity: int
    """The most states in a layer, and in the last one."""
    rows_per_block: int
    limits: int
    controls: int
    records: int
    """`capacity` records for each layer, which also link each state to its ancestors."""
    values: int
    """`capacity` values for the even layers, then the same for the odd ones."""
    even_rows: int
    odd_rows: int
    parent_count: int
    parent_rows: int
    parent_values: int
    has_child: int
    child_values: int
    child_parent_slots: int
    child_tiles: int
    inventory_union: int
    is_sample: int = 0
    """Whether the expansion only fills the histograms, from a sample of the layer."""


class ThreadIndex(NamedTuple):
    """A thread's position in the grid. The kernels are correct for any grid, down to one thread."""

    thread: int
    thread_count: int
    block: int
    block_count: int


class Kernels(NamedTuple):
    """Each takes `LaunchArguments` and a layer index."""

    load_parents: Any
    choose_thresholds: Any
    expand_layer: Any
    store_children: Any
