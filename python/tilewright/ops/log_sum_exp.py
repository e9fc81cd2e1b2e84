"""What a backward pass does where a saved log-sum-exp is too coarse to give a row's probabilities back.

A log-sum-exp is `peak + log(total)`, rounded. If a mask of -1e9 covers a whole row, the second term is lost, and
`exp(score - lse)` is 1 for every score. Such rows are rare, so a backward pass finds their two terms again.
"""

from __future__ import annotations

from typing import Any

import tilewright as tw

#: Up to this magnitude, rounding a log-sum-exp moves a probability by at most 2^-16 of itself.
FINE = 512
#: Two computations of one log-sum-exp agree to within this part of it.
AGREEMENT = 2.0**-21


def is_coarse(lse: tw.Tile) -> Any:
    return (abs(lse) > FINE) & (lse != -tw.inf)


def split(lse: tw.Tile, peak: tw.Tile, total: tw.Tile) -> tuple[Any, Any]:
    """Two terms to subtract from a row's scores in turn, in place of `lse`.

    If they do not add up to it, `lse` also covers scores that are elsewhere, as in ring attention, and must stand.
    """
    log_total = tw.log(total)
    agrees = abs(peak + log_total - lse) <= abs(lse) * AGREEMENT
    return tw.where(agrees, peak, tw.where(lse == -tw.inf, 0, lse)), tw.where(agrees, log_total, 0)
