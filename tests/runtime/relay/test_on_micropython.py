import pytest

from runtime.stated.rules import RULE_NAMES, BandRule, StatedRules, Stop
from tests.micropython import on_boards_and_by_read
from tests.relays import SKIPPING, mesh_network, mesh_plan, same

# As large as the planner's tables get: 16 rows, 30 columns and a dozen rules.
RULES = tuple(BandRule(1 + k % 4, 20 + k / 7, True, (-12 - k,) * 4, (15,) * 4) for k in range(12))
CHOICE = tuple("".join(RULE_NAMES[(r + c) % 12] for c in range(30)) for r in range(16))
LARGE = StatedRules(
    0.0,
    1.0,
    (Stop(RULES, CHOICE, 0.1),) * 3,
    spent_edges=tuple(0.5 + 0.75 * k for k in range(15)),
    best_edges=tuple(17.01 + 0.27 * k for k in range(29)),
)


@pytest.mark.parametrize("rules", [SKIPPING, LARGE], ids=["skipping", "large"])
def test_boards_with_a_64_kb_heap_relay_as_read_does(tmp_path, rules):
    plan = mesh_plan(mesh_network(), rules=rules)
    for ours, theirs in zip(*on_boards_and_by_read(tmp_path, plan, 20), strict=True):
        same(ours, theirs)
