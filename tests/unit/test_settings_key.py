from codegenie.gate.settings import load_settings
from unit.memory import snapshot_of


def test_settings_that_differ_only_in_a_masked_value_have_different_keys():
    first, same, other = (
        load_settings(snapshot_of({}), [f"tests.env.API_TOKEN={value}"]) for value in "aab"
    )
    assert first.chosen == other.chosen
    assert first.key == same.key != other.key
