from opencode_tray.core.opencode.v1 import plugin


def test_someone_elses_plugin_of_our_name_is_left_alone(home):
    plugin.path().parent.mkdir(parents=True)
    plugin.path().write_text("mine")
    for action in ("install", "remove"):
        assert "not our plugin" in home.cli("plugin", action, code=1).stderr
    assert plugin.path().read_text() == "mine"
