import pytest

from rgbir_perception.core.errors import RgbirError
from rgbir_training.recipe import load_recipe


@pytest.mark.parametrize("name", ["default", "fqdnet-n"])
def test_overrides_reach_into_shipped_recipes(name):
    recipe = load_recipe(name, ["optimiser.rate=1e-4", "crop=[64, 96]", "switches.dwqh=false"])
    assert (recipe.optimiser.rate, recipe.crop, recipe.switches) == (
        1e-4,
        (64, 96),
        load_recipe(name).switches | {"dwqh": False},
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


def test_a_recipe_extends_a_neighbour_or_a_shipped_one(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: fqdnet-n\noptimiser: {rate: 0.5}\nsteps: 3\n")
    (tmp_path / "r.yaml").write_text("extends: base.yaml\nsteps: 7\ndata: [{folder: mine}]\n")
    recipe, shipped = load_recipe(tmp_path / "r.yaml"), load_recipe("fqdnet-n")
    assert (recipe.steps, recipe.optimiser.rate, len(recipe.data)) == (7, 0.5, 1)
    assert recipe.optimiser.decay_share == shipped.optimiser.decay_share
    (tmp_path / "base.yaml").write_text("extends: r.yaml\n")
    with pytest.raises(RgbirError, match="extends itself"):
        load_recipe(tmp_path / "r.yaml")
