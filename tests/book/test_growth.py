import pytest

import fredlib
from fredbook.benchmark import growth


@pytest.mark.parametrize("kind", growth.WRITERS)
def test_each_measured_source_holds_every_example(kind, tmp_path):
    data = fredlib.load_dataset(growth._write(kind, 5100, tmp_path))
    assert (len(data.train) + len(data.test), len(data.classes)) == (5100, 10)
