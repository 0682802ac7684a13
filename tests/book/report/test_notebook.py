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
