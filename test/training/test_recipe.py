import pytest

from rgbir_perception.core.errors import RgbirError
from rgbir_training.recipe import load_recipe, shipped_recipes


@pytest.mark.parametrize("name", shipped_recipes())
def test_overrides_reach_into_shipped_recipes(name):
    recipe = load_recipe(name, ["optimiser.rate=1e-4", "crop=[64, 96]", "switches.dwqh=false"])
    assert (recipe.optimiser.rate, recipe.crop, recipe.switches) == (
        1e-4,
        (64, 96),
        {"dwqh": False},
    )


@pytest.mark.parametrize(
    "override",
    [
        "stpes=5",
        "optimiser.rat=1",
        "steps=-1",
        "steps",
        "crop=[50,64]",
        "name.x.y=1",
        "crop=[",
        "augmentation.scale=[2,1]",
        "name=2024-13-45",
    ],
)
def test_a_bad_override_is_named(override):
    with pytest.raises(RgbirError) as error:
        load_recipe("fqdnet-n", [override])
    assert str(error.value).startswith(override)


def test_a_file_saved_on_windows(tmp_path):
    (tmp_path / "r.yaml").write_bytes(b"\xef\xbb\xbfsteps: 7\r\n\r\nname: mine\r\n")
    recipe = load_recipe(tmp_path / "r.yaml")
    assert (recipe.steps, recipe.name) == (7, "mine")
