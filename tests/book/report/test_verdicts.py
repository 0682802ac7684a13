import numpy as np
import pytest
import scipy.stats

from fredbook import report
from fredbook.experiments import Profile
from fredbook.report.claims import Claim, Part
from fredbook.report.judging import Finding, p_value
from fredbook.report.text import markdown_table
from fredbook.report.verdicts import MIME_TYPE, TESTS, Verdict, combine
from fredlib import FredlibError

NETWORKS = {"test": "exceeds", "repeats": "networks"}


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
        ({"test": "near", "paper": 7, "within": 2}, 6, "reproduced", "holds at reduced scale"),
        ({"test": "near", "paper": 7, "within": 2}, 14, "not reproduced", "inconclusive"),
        ({"test": "at_least", "paper": 80}, [79, 80.5, 80], "reproduced", "holds at reduced scale"),
        ({"test": "at_least", "paper": 80}, [70, 71, 72], "not reproduced", "inconclusive"),
        ({"test": "at_most", "paper": 1}, 3, "not reproduced", "inconclusive"),
        ({"test": "exceeds"}, ([5, 6, 7], [1, 2, 3]), "reproduced", "holds at reduced scale"),
        ({"test": "exceeds"}, ([2, 3, 4], [1, 2, 3]), "inconclusive", "inconclusive"),
        ({"test": "exceeds"}, ([9], [1]), "inconclusive", "inconclusive"),
        ({"test": "exceeds"}, ([1, 2, 3], [5, 6, 7]), "not reproduced", "inconclusive"),
        ({"test": "exact", "paper": 28}, 2, "refuted", "refuted"),
        ({"test": "at_least", "paper": 80}, [77, 78, 79.5], "inconclusive", "inconclusive"),
        # Two standard errors from three repeats are not significant.
        ({"test": "exceeds"}, ([3, 4, 5], [1, 2, 3]), "inconclusive", "inconclusive"),
        (NETWORKS, ([82, 82.1], [80, 80.1]), "inconclusive", "inconclusive"),
        (NETWORKS, ([84, 84.1], [80, 80.1]), "reproduced", "holds at reduced scale"),
        (
            {"test": "exceeds"},
            {"ahead": ([5, 6, 7], [1, 2, 3]), "behind": ([1, 2, 3], [5, 6, 7])},
            "not reproduced",
            "inconclusive",
        ),
    ],
)
def test_rules(terms, evidence, at_full_scale, reduced):
    part = Part(says="", **terms)
    found = [TESTS[part.test](part, evidence, short)[0] for short in (False, True)]
    assert found == [at_full_scale, reduced]


def test_parts_combine():
    assert combine(["reproduced", "holds at reduced scale"]) == "holds at reduced scale"
    assert combine(["reproduced", "refuted"]) == "partly"
    assert combine(["reproduced", "not run"]) == "holds at reduced scale"
    assert combine(["reproduced", "inconclusive"]) == "inconclusive"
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


def test_p_values_equal_scipys():
    a, b = np.random.default_rng(0).normal(size=(2, 6))
    welch = scipy.stats.ttest_ind(a, b[:4], equal_var=False)
    assert p_value(a.mean() - b[:4].mean(), [a, b[:4]]) == pytest.approx(welch.pvalue)
    assert p_value((a - b).mean(), [a - b]) == pytest.approx(scipy.stats.ttest_rel(a, b).pvalue)


@pytest.mark.parametrize(
    ("failing", "terms", "expected"),
    [
        ({}, {}, "refuted"),
        ({}, {"misprint": True}, "misprint"),
        ({"data": "other"}, {}, "partly"),
        ({"added": True}, {}, "reproduced"),
    ],
)
def test_what_one_failing_part_does_to_a_claim(failing, terms, expected):
    parts = {"a": Part("A", "exact"), "b": Part("B", "exact", **failing)}
    stated = Claim("F4b", "", "", "", parts=parts, defect="size", **terms)
    verdict = Verdict(stated, {"a": Finding("reproduced"), "b": Finding("refuted")})
    box = verdict._repr_mimebundle_()["text/markdown"]
    assert verdict.verdict == expected and 'id="claim-f4b"' in box
    assert ("larger defect" in box) == (expected in ("refuted", "partly"))


@pytest.mark.parametrize(
    ("found", "says"),
    [("reproduced", "cases that we have run"), ("holds at reduced scale", "shorter run")],
)
def test_a_box_tells_open_cases_from_shortened_runs(found, says):
    stated = Claim("F4b", "", "", "", parts={"a": Part("A", "exact"), "b": Part("B", "exact")})
    verdict = Verdict(stated, {"a": Finding(found), "b": Finding("not run")})
    assert verdict.verdict == "holds at reduced scale"
    assert says in verdict._repr_mimebundle_()["text/markdown"]


def test_a_split_claim_keeps_its_place():
    ids = list(report.load_claims())
    assert ids.index("F3") < ids.index("F24") == ids.index("F24b") - 1 < ids.index("L1")


def test_an_ordering_reports_its_smallest_lead_and_the_case_that_fails():
    part = Part("A", "exceeds", unit="%")
    cases = {"noisy": ([90, 92, 94], [70, 72, 74]), "close": ([81, 81.01, 81.02], [80, 80, 80.01])}
    found = TESTS["exceeds"](part, cases, False)
    assert (found.verdict, found.ours, found.gap) == (
        "reproduced",
        "81.0 against 80.0%",
        "1.0 points",
    )
    assert "close has the smallest lead" in found.sentence and "noisy" not in found.sentence
    found = TESTS["exceeds"](part, cases | {"noisy": ([60, 92, 94], [70, 72, 74])}, False)
    assert found.verdict == "inconclusive" and "The case that decides is noisy" in found.sentence


@pytest.mark.parametrize(
    ("evidence", "shown"),
    [
        (([5, 6, 7], [1, 2, 3]), "reduced scale.** A has 6.0 against 2.0%, $x_{a}$ by 4.0 points."),
        (([1, 2, 3], [5, 6, 7]), "reversed at our scale.** The paper says: *A wins.* A smaller"),
        (([1, 2, 9], [5, 6, 7]), "inconclusive.** The paper says: *A wins.* Our evidence does not"),
    ],
)
def test_a_written_answer_is_shown_only_for_its_own_outcome(evidence, shown):
    part = Part("A", "exceeds", unit="%")
    answer = {"holds at reduced scale": "A has {a}, $x_{a}$ by {a.gap}."}
    stated = Claim("F4b", "", "A wins.", "", answer=answer, parts={"a": part})
    box = Verdict(stated, {"a": TESTS["exceeds"](part, evidence, True)})._repr_mimebundle_()
    assert shown in box["text/markdown"].split("<details>")[0]
