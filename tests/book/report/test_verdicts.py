import numpy as np
import pytest
import scipy.stats

from fredbook import report
from fredbook.experiments import Profile
from fredbook.report.claims import Part
from fredbook.report.text import markdown_table
from fredbook.report.verdicts import MIME_TYPE, TESTS, combine
from fredlib import FredlibError


def test_standard_errors_equal_scipys():
    a, b = np.random.default_rng(0).normal(size=(2, 6))
    gap, error = report.difference(a, b)
    assert gap / error == pytest.approx(scipy.stats.ttest_ind(a, b, equal_var=False).statistic)
    gap, error = report.difference(a, b, paired=True)
    assert gap / error == pytest.approx(scipy.stats.ttest_rel(a, b).statistic)


@pytest.mark.parametrize(
    ("terms", "evidence", "at_full_scale", "reduced"),
    [
        ({"test": "exact", "within": 1e-9}, 1e-12, "reproduced", "reproduced"),
        ({"test": "exact"}, 1, "refuted", "refuted"),
        ({"test": "near", "paper": 7, "within": 2}, 6, "reproduced", "reproduced"),
        ({"test": "near", "paper": 7, "within": 2}, 14, "not reproduced", "inconclusive"),
        ({"test": "at_least", "paper": 80}, [79, 80.5, 80], "reproduced", "reproduced"),
        ({"test": "at_least", "paper": 80}, [70, 71, 72], "not reproduced", "inconclusive"),
        ({"test": "at_most", "paper": 1}, 3, "not reproduced", "inconclusive"),
        ({"test": "exceeds"}, ([5, 6, 7], [1, 2, 3]), "reproduced", "holds at reduced scale"),
        ({"test": "exceeds"}, ([2, 3, 4], [1, 2, 3]), "inconclusive", "inconclusive"),
        ({"test": "exceeds"}, ([9], [1]), "inconclusive", "inconclusive"),
        ({"test": "exceeds"}, ([1, 2, 3], [5, 6, 7]), "not reproduced", "not reproduced"),
    ],
)
def test_rules(terms, evidence, at_full_scale, reduced):
    part = Part(says="", **terms)
    found = [TESTS[part.test](part, evidence, short)[0] for short in (False, True)]
    assert found == [at_full_scale, reduced]


def test_parts_combine():
    assert combine(["reproduced", "holds at reduced scale"]) == "holds at reduced scale"
    assert combine(["reproduced", "not run"]) == combine(["reproduced", "refuted"]) == "partly"
    assert combine(["inconclusive", "refuted"]) == "refuted"
    assert combine([]) == "not run"


def test_quick_runs_and_bad_evidence_never_reach_the_scoreboard():
    part = next(iter(report.claim("F1").parts))
    assert MIME_TYPE in report.decide("F1", Profile("laptop"), **{part: 1})._repr_mimebundle_()
    assert MIME_TYPE not in report.decide("F1", Profile("quick"), **{part: 1})._repr_mimebundle_()
    for evidence in ({part: float("nan")}, {"misspelt": 0}):
        with pytest.raises(FredlibError):
            report.decide("F1", Profile("laptop"), **evidence)


def test_users_text_stays_text_in_a_table():
    row = markdown_table([{"Class": "<b>a|b</b> $x$\n# *c*"}]).splitlines()[-1]
    assert row.strip("| ") == r"\<b\>a\|b\</b\> \$x\$ \# \*c\*"
