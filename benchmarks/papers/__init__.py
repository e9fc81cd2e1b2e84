"""The serving operators and examples/papers, each at the shape of its paper or model, against the best of its peers.

docs/reference/papers.md says where each shape comes from.
"""

from benchmarks.contest import OURS, Outcome
from benchmarks.papers import attention, products, serving
from benchmarks.papers.field import Paper
from benchmarks.table import BEST_PEER, Table


def _share(case: Paper, outcome: Outcome) -> str:
    return f"{100 * outcome.rates[OURS]:.0f}" if OURS in outcome.rates else "failed"


REMARKS = {
    f"{OURS}, % of the limit": _share,
    "Lines": lambda case, outcome: str(case.count_lines()),
    "The peer": lambda case, outcome: PAPERS.peer_in(outcome),
}
CASES = [*serving.CASES, *attention.CASES, *products.CASES]
PAPERS = Table("papers", CASES, BEST_PEER, unit="% of the limit", timeout=400, remarks=REMARKS)
TABLES = [PAPERS, serving.AGAINST_A_COPY]
