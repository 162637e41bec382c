import pytest

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.stream_settings import PipelineSettings, SyncSettings


def test_values_are_set_by_dotted_name():
    settings = PipelineSettings().updated({"sync.policy": "arrival", "sync.timeout": 2})
    assert settings == PipelineSettings(sync=SyncSettings(policy="arrival", timeout=2.0))


def test_the_declared_defaults_are_the_defaults():
    defaults = {name: declared.default for name, declared in PipelineSettings().declarations()}
    assert defaults["thermal.polarity"] == "white_hot"
    assert PipelineSettings(max_age=9.0).updated(defaults) == PipelineSettings()


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("sync.policy", "exact", "sync.policy must be one of auto, stamp"),
        ("max_age", -1.0, "max_age must be from 0 to 3600"),
        ("max_age", float("nan"), "max_age must be from"),
        ("thermal.crop_top", 1.5, "thermal.crop_top must be of type int"),
        ("thermal.crop_top", True, "thermal.crop_top must be of type int"),
        ("sync.slop", 0.1, "sync.slop is not a setting"),
    ],
)
def test_a_bad_value_is_named(name, value, complaint):
    with pytest.raises(RgbirError, match=complaint):
        PipelineSettings().updated({name: value})


def test_a_group_checks_itself():
    with pytest.raises(RgbirError, match="queue_size"):
        SyncSettings(queue_size=0)
