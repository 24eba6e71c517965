from codegenie.gate.settings import load_settings
from codegenie.git.folder import FolderSnapshot
from codegenie_node import settings


def test_a_value_for_a_text_setting_stays_text_at_any_depth(tmp_path):
    overrides = ["node.version=22", "tests.env.CI=1", "tests.services.mysql.version=5.7"]
    overrides += ["tests.services.mysql.port=3307", "tests.services.mysql.password=1234"]
    loaded = load_settings(FolderSnapshot(tmp_path), overrides)
    tests = loaded[settings.TestsSettings]
    assert (loaded[settings.NodeSettings].version, tests.env) == ("22", {"CI": "1"})
    assert tests.services["mysql"] == settings.ServiceSettings("5.7", 3307, password="1234")
    assert loaded.chosen["tests.services.mysql.password"] == "***"


def test_a_password_inside_a_url_is_masked(tmp_path):
    loaded = load_settings(FolderSnapshot(tmp_path), ["tests.env.DB=mysql://app:hunter2@db/shop"])
    assert loaded.chosen["tests.env.DB"] == "mysql://app:***@db/shop"
