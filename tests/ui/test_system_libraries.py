import pytest

from bss_gui.ui import system_libraries as system


@pytest.fixture
def linux(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(system, "_loads", lambda name: "icccm" not in name)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    return monkeypatch


@pytest.mark.parametrize(
    ("manager", "remedy"),
    [
        ("apt-get", "sudo apt-get install -y --no-install-recommends libxcb-icccm4"),
        ("dnf", "sudo dnf install -y 'libxcb-icccm.so.4()(64bit)'"),
        ("pacman", "your package manager"),
    ],
)
def test_the_message_names_the_very_library_and_its_remedy(linux, manager, remedy):
    linux.setenv("DISPLAY", ":0")
    linux.setattr("shutil.which", lambda name: name == manager)
    message = system.missing_libraries_message()
    assert "lacks libxcb-icccm.so.4." in message
    assert remedy in message


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"DISPLAY": ":0", "QT_QPA_PLATFORM": "offscreen"},
        {"DISPLAY": ":0", "WAYLAND_DISPLAY": "w"},
    ],
)
def test_x11_libraries_are_wanted_only_for_x11(linux, variables):
    for name, value in variables.items():
        linux.setenv(name, value)
    assert system.missing_libraries_message() is None


def test_a_font_in_any_subfolder_will_do(linux, tmp_path):
    linux.setattr(system, "FONT_FOLDERS", [tmp_path / "absent", tmp_path])
    assert system.missing_fonts() == [system.FONT]
    (tmp_path / "truetype").mkdir()
    (tmp_path / "truetype" / "Sans.ttf").touch()
    assert system.missing_fonts() == []
