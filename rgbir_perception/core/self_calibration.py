"""Finding, checking and replacing one rig's calibration as its footage comes in."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from rgbir_perception.core.alignment import (
    WANTED_PAIRS,
    Estimate,
    Evidence,
    Refusal,
    Verdict,
    check,
    estimate,
)
from rgbir_perception.core.alignment.checking import TOLERANCE
from rgbir_perception.core.alignment.refinement import REFERENCE_WIDTH
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.lens import Lenses
from rgbir_perception.core.rig import Basis, Lineup

_FIRST_ROUND, _ROUND = 4, 8
"""The footage is studied whenever this many new pairs have come."""
# Seconds between the pairs. They set how soon an answer comes, and how much CPU it takes.
_HURRIED, _WATCHFUL, _RESIGNED = 0.35, 1.25, 6.0
# Parallax alone puts a real street's best mapping out by more than the tolerance for a while.
# So up to this many tolerances, it takes this many rounds in a row to overrule a calibration.
_MARGIN, _MARGINAL_ROUNDS = 2.0, 4
_UNPROVEN = (Basis.NONE, Basis.ASSUMED, Basis.KEPT)


class SelfCalibration:
    """Give it a pair every `interval` seconds. `add` then takes seconds, now and again."""

    def __init__(self, lineup: Lineup) -> None:
        self.lineup = lineup
        self.interval = _HURRIED
        self.knock: float | None = None
        """How far the last `add` moved a calibration that had once been right, in RGB pixels."""
        self._pool: deque[Evidence] = deque(maxlen=WANTED_PAIRS)
        self._awaited = _FIRST_ROUND
        self._failures = 0
        self._marginal_rounds = 0
        self._trusted_basis = lineup.basis
        self._provisional: Estimate | None = None

    def add(self, evidence: Evidence, lenses: Lenses = (None, None)) -> None:
        self.knock = None
        if evidence.fault:
            if self.lineup.basis in _UNPROVEN:
                self.lineup = replace(self.lineup, reason=evidence.fault)
            return
        self._pool.append(evidence)
        self._awaited -= 1
        if not self._awaited:
            self._awaited = _ROUND
            self._study(lenses)

    def _study(self, lenses: Lenses) -> None:
        """A check costs a tenth of an estimate, so it comes first."""
        lineup = self.lineup
        if lineup.calibration:
            checked = check(list(self._pool)[-_ROUND:], lineup.calibration)
            if checked.verdict is Verdict.CONFIRMED:
                self._improve(lenses)
                self._confirm()
                return
            if self._excuses(checked.offset, lineup.calibration):
                return
            if lineup.basis not in _UNPROVEN and not self._failures:
                # A lorry close ahead looks like a knock, and a knock spoils the pairs before it.
                self._pool.clear()
                self._failures, self.interval = 1, _HURRIED
                return
            if checked.verdict is Verdict.MOVED:
                self._contradict(checked.reason)
        self._failures += 1
        self.interval = min(_RESIGNED, _HURRIED * 2 ** min(self._failures - 1, 8))
        if not (lineup.given and self.lineup.basis is Basis.MOVED):
            self._search(lenses)

    def _search(self, lenses: Lenses) -> None:
        current = self.lineup.calibration
        if current and self.lineup.given:
            lenses = current.rgb_lens, current.thermal_lens
        found = estimate(list(self._pool), rgb_lens=lenses[0], thermal_lens=lenses[1])
        if isinstance(found, Refusal):
            if self.lineup.basis in _UNPROVEN:
                self.lineup = replace(self.lineup, reason=found.reason)
        elif current is None:
            self._adopt(found)
        elif _agree(found.calibration, current):
            self._confirm()
        elif not self._excuses(offset := found.calibration.distance_to(current), current):
            if self.lineup.given:
                self._contradict(f"the cameras are {offset:.0f} px out of line")
                return
            if self._trusted_basis is not Basis.ASSUMED and offset > _MARGIN * _tolerance(current):
                self.knock = offset
            self._adopt(found)

    def _excuses(self, offset: float | None, current: Calibration) -> bool:
        """Whether being this far out is to be put down to the scene, for now."""
        if offset is None or offset > _MARGIN * _tolerance(current):
            return False
        self._marginal_rounds += 1
        self.interval = max(self.interval, _WATCHFUL)
        return self._marginal_rounds < _MARGINAL_ROUNDS

    def _improve(self, lenses: Lenses) -> None:
        """An answer from the first few pairs is worked out once more, from all that are wanted."""
        first = self._provisional
        if first and len(self._pool) == WANTED_PAIRS:
            self._provisional = None
            found = estimate(list(self._pool), rgb_lens=lenses[0], thermal_lens=lenses[1])
            if isinstance(found, Estimate) and _agree(found.calibration, first.calibration):
                self._adopt(found)

    def _adopt(self, found: Estimate) -> None:
        self._provisional = found if found.pairs < WANTED_PAIRS else None
        identity = Calibration.identity(found.calibration.rgb_size)
        same_size = found.calibration.thermal_size == identity.rgb_size
        if same_size and _agree(found.calibration, identity):
            self._provisional = None
            self._settle(Lineup(Basis.ALIGNED, identity))
        else:
            self._settle(Lineup(Basis.FOUND, found.calibration))

    def _confirm(self) -> None:
        proven = {Basis.ASSUMED: Basis.ALIGNED, Basis.KEPT: Basis.FOUND}
        basis = proven.get(self._trusted_basis, self._trusted_basis)
        self._settle(replace(self.lineup, basis=basis, reason=""))

    def _settle(self, lineup: Lineup) -> None:
        self.lineup, self._trusted_basis = lineup, lineup.basis
        self._failures, self._marginal_rounds, self.interval = 0, 0, _WATCHFUL

    def _contradict(self, reason: str) -> None:
        self.lineup = replace(self.lineup, basis=Basis.MOVED, reason=reason)


def _agree(found: Calibration, other: Calibration) -> bool:
    return found.distance_to(other) <= _tolerance(found)


def _tolerance(calibration: Calibration) -> float:
    """What `check` allows, in RGB pixels."""
    return TOLERANCE * calibration.rgb_size[0] / REFERENCE_WIDTH
