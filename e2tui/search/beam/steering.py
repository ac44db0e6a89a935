"""Heats and cools the beam search, without losing the beam that ran at the tuned temperature."""

import math

from msgspec.structs import replace

from e2tui.search.beam.coordinator import BeamCoordinator
from e2tui.search.beam.state import StreamingBeam
from e2tui.search.state import BeamState

MIN_PENALTY_SCALE, MAX_PENALTY_SCALE = 0.5, 2.0


def set_penalty_scale(state: BeamState, coordinator: BeamCoordinator, scale: float) -> None:
    """Start a beam whose mismatch penalty is `scale` times the tuned one; 1 resumes the tuned beam.

    Values under different penalties are not comparable, so each scale needs a beam of its own.
    """
    scale, beam = min(max(scale, MIN_PENALTY_SCALE), MAX_PENALTY_SCALE), coordinator.beam
    if math.isclose(scale, beam.definition.penalty_scale):
        return
    tuned_beam = state.parked_beam or coordinator.get_saved_beam()
    coordinator.cancel_jobs()
    if math.isclose(scale, 1):
        beam, state.parked_beam = tuned_beam, None
    else:
        definition = replace(beam.definition, penalty_scale=scale)
        beam = StreamingBeam(beam.kind, definition, beam.target_width)
        state.parked_beam = tuned_beam
    coordinator.replace_beam(beam)
