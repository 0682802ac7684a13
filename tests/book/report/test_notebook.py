import pytest
from IPython.core.interactiveshell import InteractiveShell

DECLARED = 'profile = "laptop"\nrerun = False\ndevice = "auto"\nk = 49\noptions = {}\nseeds = [0]\n'
BEGIN = """
from fredbook.report import begin, rules
begin(k=rules.whole(1, 784), options=rules.mapping, seeds=rules.several(rules.whole()))
"""


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    own = InteractiveShell.instance()
    yield own
    own.restore_sys_module_state()
    InteractiveShell.clear_instance()


def run(shell, *cells):
    return [shell.run_cell(cell, store_history=True) for cell in cells][-1].error_in_exec


@pytest.mark.parametrize("injected", [False, True])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("kk = 3", "did you mean 'k'"),
        ("k = 0", "whole number from 1 to 784"),
        ("k = True", "whole number"),
        ("profile = 'lapto'", "did you mean 'laptop'"),
        ("device = 'gpu'", "not available"),
        ("options = '{seed'", "a dict"),
        ("seeds = '[]'", "at least one"),
    ],
)
def test_a_bad_parameter_is_refused_in_one_line(shell, capsys, injected, line, words):
    cells = [DECLARED, f"# Parameters\n{line}"] if injected else [DECLARED + line]
    assert words in str(run(shell, *cells, BEGIN))
    (shown,) = capsys.readouterr().out.strip().splitlines()
    assert words in shown
    assert run(shell, DECLARED, BEGIN) is None  # mending the cell is enough


def test_json_text_is_converted(shell):
    given = "# Parameters\noptions = '{\"seed\": 1}'\nseeds = '[1, 2]'\nrerun = 'true'"
    assert run(shell, DECLARED, given, BEGIN) is None
    assert [shell.user_ns[n] for n in ("options", "seeds", "rerun")] == [{"seed": 1}, [1, 2], True]


@pytest.mark.parametrize("change", ["k = 0", "k = 7"])
def test_after_a_refusal_the_rest_of_a_second_run_all_does_not_run(shell, change):
    """Every cell is sent, as when the refusal comes before the others are queued."""
    compute = "import fredlib\nif k == 7: raise fredlib.FredlibError('no')\nmade = k"
    save = "saved.append(made)"
    shell.user_ns["saved"] = saved = []
    assert run(shell, DECLARED, BEGIN, compute, save) is None
    assert "a cell above was refused" in str(run(shell, DECLARED + change, BEGIN, compute, save))
    assert run(shell, "print('a new cell still runs')") is None
    assert run(shell, DECLARED + "k = 3", BEGIN, compute, save) is None
    assert saved == [49, 3]
