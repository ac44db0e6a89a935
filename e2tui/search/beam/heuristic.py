"""The fitted constants of the beam search. `e2tui tune` writes them to `heuristic.json`."""

from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

COLOUR_FEATURES = (
    "pairings",
    "higher fugacity",
    "demand * log supply",
    "log supply",
    "supply * log supply",
    "log surplus",
    "odd surplus",
    "no supply",
)
"""See `estimate.py`."""
PIECE_FEATURES = (
    "inner piece outside group",
    "edge piece outside group",
    "inner colour deficit",
    "inward colour deficit",
    "frame colour deficit",
    "inner piece repeats",
    "edge piece repeats",
)
"""See `composition.py`."""
SEAM_FEATURES = (
    "inner seam: log tiles",
    "inward seam: log tiles",
    "frame seam: log tiles",
    "inner seam: log supply",
    "inward seam: log supply",
    "frame seam: log supply",
    "seam: tiles that match pins",
)
CHAIN_FEATURES = (
    "corner: any",
    "corner: any, on the frame",
    "corner: many",
    "corner: expected",
    "pair: many",
    "pair: many, on the frame",
    "pair: many, in a column",
    "bend: any",
    "bend: any, on the frame",
    "bend: many",
    "bend: expected",
    "line: many",
    "line: many, on the frame",
    "line: many, in a column",
)
"""A shape of seams, a measure of the ways to tile its cells, and where the weight adds to it."""
FRONTIER_FEATURES = SEAM_FEATURES + CHAIN_FEATURES
"""See `lookahead.py`."""
FEATURE_GROUPS = (
    tuple(f"inner: {name}" for name in COLOUR_FEATURES),
    tuple(f"frame: {name}" for name in COLOUR_FEATURES),
    PIECE_FEATURES,
    FRONTIER_FEATURES,
    ("dead end", "mismatch"),
)
FEATURES = tuple(name for group in FEATURE_GROUPS for name in group)
"""A partial board's value is a weighted sum of these."""
EDGE_LENGTHS, BRANCHING_DECAYS = (2, 8), (0.0, 0.5, 0.8, 0.93)
WIDTH_FEATURES = (
    "constant",
    *(f"{edge} {length} cells" for edge in ("first", "last") for length in EDGE_LENGTHS),
    *(
        f"branching {direction}, decay {decay}"
        for direction in ("behind", "ahead")
        for decay in BRANCHING_DECAYS
    ),
)
"""The logarithm of a layer's width is a weighted sum of these: see `widths.py`."""


class Heuristic(msgspec.Struct, frozen=True):
    """A curve has a value at each of `shares`, the filled share of the board."""

    shares: tuple[float, ...]
    widths: dict[str, tuple[float, ...]]
    """A curve for each of `WIDTH_FEATURES`."""
    weights: dict[str, tuple[float, ...]]
    """A curve for each of `FEATURES`, in natural-log units."""
    tail_factor: float
    """The height of the final columns, as a multiple of the square root of the row length."""
    saved_shares: tuple[float, float]
    """The shares of the inner pieces and of the edge pieces that are saved for last."""

    def get_interpolation(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the matrix that turns a curve into its values at `shares`."""
        units = np.eye(len(self.shares))
        return np.array([np.interp(shares, self.shares, unit) for unit in units]).T

    def get_weight_matrix(self) -> NDArray[np.float64]:
        """Return a row for each of `shares` and a column for each of `FEATURES`."""
        return np.array([self.weights[name] for name in FEATURES]).T

    def get_width_matrix(self) -> NDArray[np.float64]:
        """Return a row for each of `shares` and a column for each of `WIDTH_FEATURES`."""
        return np.array([self.widths[name] for name in WIDTH_FEATURES]).T

    def replace_weights(self, matrix: NDArray[np.float64]) -> "Heuristic":
        return msgspec.structs.replace(self, weights=_name_curves(FEATURES, matrix))

    def replace_widths(self, matrix: NDArray[np.float64]) -> "Heuristic":
        return msgspec.structs.replace(self, widths=_name_curves(WIDTH_FEATURES, matrix))


def _name_curves(
    names: tuple[str, ...], matrix: NDArray[np.float64]
) -> dict[str, tuple[float, ...]]:
    return dict(zip(names, map(tuple, (matrix.T.round(3) + 0.0).tolist()), strict=True))


def load_heuristic(path: Path) -> Heuristic:
    return msgspec.json.decode(path.read_bytes(), type=Heuristic)


HEURISTIC = load_heuristic(Path(__file__).with_suffix(".json"))
