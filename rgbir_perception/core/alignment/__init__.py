"""Lining the two cameras up from ordinary footage, with no target and no first guess.

`evidence` keeps what is needed of a pair, `edges` turns it into what both spectra share, and
`footage` pools the pairs. `search` tries every plausible pose on thumbnails, and `refinement`
sharpens the best ones by `fitting`. `estimation` and `checking` give the verdicts.
"""

from rgbir_perception.core.alignment.checking import Check, Verdict, check
from rgbir_perception.core.alignment.estimation import WANTED_PAIRS, Estimate, Refusal, estimate
from rgbir_perception.core.alignment.evidence import Evidence
from rgbir_perception.core.alignment.overlay import draw_overlay

__all__ = [
    "WANTED_PAIRS",
    "Check",
    "Estimate",
    "Evidence",
    "Refusal",
    "Verdict",
    "check",
    "draw_overlay",
    "estimate",
]
