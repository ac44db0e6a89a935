"""A puzzle and a fill order, as the tables of steps and options that the kernels read."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from e2tui.puzzle.model import EMPTY, GREY
from e2tui.search.beam.fill_order import FillOrder
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.probing import Probes
from e2tui.search.beam.kernels.row import OPTION_SIZE
from e2tui.search.beam.kernels.tables import filter_options
from e2tui.search.kernels.simd import GROUP_LANES, LANES


class PlacementTables(NamedTuple):
    cells: NDArray[np.int64]
    """The free cells, in fill order."""
    steps: NDArray[np.int32]
    options: NDArray[np.int16]
    """Every option, sorted by key."""
    keys: NDArray[np.int32]
    """For each option: its kind of step, colour above and colour to the left, as one integer."""
    key_count: int


def allocate_aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.zeros(size + LANES, np.uint8)
    start = -block.ctypes.data % LANES
    return block[start : start + size].view(dtype).reshape(shape)


class OptionLists:
    """The options whose piece any state has left, listed by the colours that they match."""

    def __init__(self, inventory: PieceInventory, tables: PlacementTables) -> None:
        self._tables = tables
        # The CPU reads a whole group, even at the end of the last list or of the row.
        self._buffer = allocate_aligned((len(tables.keys) + GROUP_LANES, OPTION_SIZE), np.int16)
        self._first_byte = min(inventory.counter_bytes.start, inventory.row_bytes - 4 * GROUP_LANES)
        self._word_count = math.ceil((inventory.counter_bytes.stop - self._first_byte) / 4)
        self.bounds = np.zeros((tables.key_count, 2), np.int32)
        self._select_options(0)

    def rebuild(self, inventory_row: NDArray[np.uint8]) -> None:
        """List the options that are unused in `inventory_row`."""
        tables = self._tables
        self._select_options(
            filter_options(tables.options, tables.keys, inventory_row, self._buffer, self.bounds)
        )

    def _select_options(self, count: int) -> None:
        self.options = self._buffer[: count + GROUP_LANES]
        fields = self.options.view(np.uint16)[:, [rows.INVENTORY_OFFSET, rows.INVENTORY_MASK]]
        offsets, masks = fields.T.astype(np.int32)
        words, shifts = np.divmod(8 * np.maximum(offsets - self._first_byte, 0), 32)
        self.probes = Probes(words, masks << shifts, self._first_byte, self._word_count)


def build_placement_tables(inventory: PieceInventory, order: FillOrder) -> PlacementTables:
    """Build the tables. Sides are in the order's orientation: up, left, right, down."""
    puzzle, span = inventory.puzzle, inventory.span
    is_free = inventory.pinned_tiles[order.cells] == EMPTY
    cells, sides = order.cells[is_free], list(order.sides)
    across = puzzle.neighbours[cells][:, sides]
    inward = inventory.inward_cell_sides[cells][:, sides]
    pins, rim = inventory.pin_colours[cells][:, sides], across < 0
    is_open = ~rim & (pins == GREY)
    meets_inward = inventory.inward_cell_sides[across, [(side + 2) % 4 for side in sides]] & is_open
    has_demand = ~rim & ~inward & ((pins == GREY) | inventory.counts_pin_demand)
    adds_demand = (np.arange(4) >= 2) & is_open & ~meets_inward
    # What placing a side does to its colour's count, before any demand that it meets.
    changes = np.where(inward, -1, -span) * ~rim + adds_demand
    kinds, cell_kinds = np.unique(
        np.hstack([rim, changes, has_demand[:, :2]]), axis=0, return_inverse=True
    )
    grid_rows, grid_columns = np.divmod(order.grid_indices[is_free], order.row_length)
    frontier_indices = np.stack([grid_columns, order.row_length + grid_rows], axis=1)
    steps = np.zeros((len(cells), rows.STEP_SIZE), np.int32)
    steps[:, rows.KIND] = cell_kinds
    for field, pair in {
        rows.FRONTIER: inventory.frontier_offset + frontier_indices,
        rows.KEEP_MASK: 255 * is_open[:, :2],
        rows.FIXED_COLOUR: pins[:, :2],
        rows.RELEASE: has_demand[:, :2],
        rows.NEAR_PARTNER: np.array(rows.COUNTS),
        rows.FAR_PARTNER: np.array(rows.COUNTS),
        rows.PIN: pins[:, 2:],
        rows.PIN_RELEASE: (has_demand & (pins != GREY))[:, 2:],
    }.items():
        steps[:, field : field + 2] = pair
    _link_next_cells(steps, inventory.wildcard + 1)
    tiles = inventory.distinct_tiles
    colours = puzzle.tile_colours[tiles][:, sides].astype(np.int64)
    base, options, keys = inventory.wildcard + 1, [], []
    for kind_index, kind in enumerate(kinds):
        fits = ((colours == GREY) == kind[:4]).all(1)
        for released in ((0, 0), (1, 0), (0, 1), (1, 1)):
            if not (kind[:2] & released).any():
                met = np.append(kind[8:] * np.logical_not(released), (0, 0))
                options.append(
                    _build_options(inventory, tiles[fits], colours[fits], kind[4:8] - met)
                )
                up, left = np.where(released, inventory.wildcard, colours[fits, :2]).T
                keys.append((kind_index * base + up) * base + left)
    by_key = np.argsort(np.concatenate(keys), kind="stable")
    sorted_keys = np.concatenate(keys)[by_key].astype(np.int32)
    key_count = len(kinds) * base**2
    return PlacementTables(cells, steps, np.vstack(options)[by_key], sorted_keys, key_count)


def _link_next_cells(steps: NDArray[np.int32], base: int) -> None:
    """Give each step the fields from which `get_next_list_bounds` computes the next step's key."""
    current, following = steps[:-1], steps[1:]
    factors = np.array([base, 1])
    slots = following[:, rows.FRONTIER : rows.FRONTIER + 2]
    open_factors = factors * (following[:, rows.KEEP_MASK : rows.KEEP_MASK + 2] > 0)
    is_written = slots == current[:, rows.FRONTIER : rows.FRONTIER + 2]
    fixed_key = following[:, rows.FIXED_COLOUR : rows.FIXED_COLOUR + 2] @ factors
    current[:, rows.NEXT_KEY] = following[:, rows.KIND] * base**2 + fixed_key
    current[:, rows.NEXT_FRONTIER : rows.NEXT_FRONTIER + 2] = slots
    current[:, rows.NEXT_FACTOR : rows.NEXT_FACTOR + 2] = open_factors * ~is_written
    current[:, rows.NEXT_FIELD] = np.where(is_written[:, 0], rows.DOWN_COLOUR, rows.RIGHT_COLOUR)
    current[:, rows.NEXT_FIELD_FACTOR] = (open_factors * is_written).sum(1)


def _build_options(
    inventory: PieceInventory,
    tiles: NDArray[np.int64],
    colours: NDArray[np.int64],
    changes: NDArray[np.int64],
) -> NDArray[np.int16]:
    options = np.zeros((len(tiles), OPTION_SIZE), np.int16)
    fields = inventory.kind_fields[inventory.piece_kinds[tiles // 4]]
    options[:, [rows.INVENTORY_OFFSET, rows.INVENTORY_MASK]] = fields
    options[:, rows.TILE] = tiles
    options[:, rows.UP_COLOUR : rows.DOWN_COLOUR + 1] = colours
    # A colour that occurs twice changes once, by the sum; its other sides change grey by zero.
    is_same = colours[:, :, None] == colours[:, None, :]
    is_first = is_same.argmax(2) == np.arange(4)
    options[:, rows.COLOURS : rows.COLOURS + 4] = colours * is_first
    options[:, rows.CHANGES : rows.CHANGES + 4] = is_same @ changes * is_first
    return options
