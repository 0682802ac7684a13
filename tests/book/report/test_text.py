import numpy as np

from fredbook.report import spread


def test_a_spread_takes_numpys_integers():
    assert spread(np.array([1, 3])) == spread([1.0, 3.0]) == "2.0 ± 1.0"
