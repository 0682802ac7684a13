from fredbook.benchmark.interfaces import interface_rows
from fredbook.experiments import Interfaces, Records, from_spec


def test_each_function_is_timed_and_recorded():
    record = Records()(from_spec(Interfaces(brief=True).spec()))
    calls = [row["Call"] for row in interface_rows(record.results)]
    assert calls[:3] == ["load_dataset()", "distill()", "evaluate()"]
    assert sum(row["cpu_seconds"] for row in record["rows"]) > 0
