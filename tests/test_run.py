"""run.py, with the programs that it calls replaced by a record of the calls."""

import importlib.util
import shutil
from pathlib import Path

import pytest

from bss_gui.ui import system_libraries as system

ROOT = Path(__file__).resolve().parents[1]


class Machine:
    def __init__(self, script):
        self.script, self.calls, self.started = script, [], []
        self.refuses = lambda words: False

    def succeeds(self, *command, quiet=False):
        words = list(map(str, command))
        self.calls.append(words)
        if self.refuses(words):
            return False
        if "venv" in words:
            shutil.rmtree(self.script.VENV, ignore_errors=True)
            self.script.PROGRAMS.mkdir(parents=True)
            self.script.PYTHON.touch()
        return command[0] != self.script.PYTHON or self.script.PYTHON.exists()

    def run(self, *arguments):
        """The kinds of set-up work that it took."""
        self.calls.clear()
        self.script.main(list(arguments))
        return [word for words in self.calls for word in ("venv", "install") if word in words]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    for name in ("run.py", "pyproject.toml", "packaging/constraints.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    spec = importlib.util.spec_from_file_location("run", tmp_path / "run.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    machine = Machine(script)
    script.succeeds = machine.succeeds
    script.run_program = lambda *command: machine.started.append(list(map(str, command)))
    monkeypatch.setattr(system, "missing_libraries", list)
    monkeypatch.setattr(system, "missing_fonts", list)
    # The script changes both, and this puts them back.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    return machine


def test_only_the_first_run_sets_up(machine):
    assert machine.run("my scan.nii") == ["venv", "install"]
    assert machine.run("bss", "info", "test") == []
    assert machine.calls == []
    window, command_line = machine.started
    assert window[-2:] == ["bss_gui.ui", "my scan.nii"]
    assert command_line == [str(machine.script.PROGRAMS / "bss"), "info", "test"]


def test_the_tests_add_their_tools_once(machine):
    machine.run()
    assert machine.run("test", "-x") == ["install"]
    assert "pytest" in machine.started[-1] and machine.started[-1][-1] == "-x"
    assert machine.run() + machine.run("test") == []


def test_the_wine_tests_take_pytests_arguments(machine):
    machine.run("test-wine", "-x")
    _, script, *arguments = machine.started[-1]
    assert Path(script).name == "wine.py"
    assert arguments[:2] == ["-m", "pytest"] and arguments[-1] == "-x"


def test_changed_pins_are_installed(machine):
    machine.run()
    machine.script.PINS.write_text("numpy==2.4.5\n")
    assert machine.run() == ["install"]


def test_an_interrupted_set_up_starts_afresh(machine):
    def interrupt(words):
        if "install" in words:
            raise KeyboardInterrupt

    machine.run()
    machine.refuses = interrupt
    with pytest.raises(KeyboardInterrupt):
        machine.run("test")
    machine.refuses = lambda words: False
    assert machine.run() == ["venv", "install"]


def test_pins_that_do_not_fit_are_given_up_with_a_word(machine, capsys):
    machine.refuses = lambda words: "--constraint" in words
    assert machine.run() == ["venv", "install", "install", "install"]
    with_dependencies, without = machine.calls[-2:]
    assert "highdicom" not in str(with_dependencies)
    assert {"--no-deps", "--editable"} < set(without) and "highdicom" in str(without)
    assert "tested versions" in capsys.readouterr().err
    assert machine.started


def test_without_a_network_what_is_installed_stays_usable(machine):
    machine.run()
    machine.refuses = lambda words: "install" in words
    with pytest.raises(SystemExit, match=r"docs/install\.md"):
        machine.run("test")
    assert machine.run() == []


@pytest.mark.parametrize("user", [0, 1000])
def test_libraries_are_installed_where_permitted_and_else_named(machine, monkeypatch, capsys, user):
    def missing():
        return [] if any("libegl1" in words for words in machine.calls) else system.ALWAYS[1:2]

    monkeypatch.setattr(system, "missing_libraries", missing)
    monkeypatch.setattr("shutil.which", lambda name: name == "apt-get")
    monkeypatch.setattr("os.geteuid", lambda: user, raising=False)
    machine.refuses = lambda words: words[0] == "sudo"
    if user:
        with pytest.raises(SystemExit):
            machine.run()
        assert "sudo apt-get install -y --no-install-recommends libegl1" in capsys.readouterr().err
    else:
        machine.run()
    assert bool(machine.started) == (not user)
