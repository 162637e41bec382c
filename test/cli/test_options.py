import pytest
from click.testing import CliRunner

from rgbir_perception.cli.main import main


@pytest.mark.parametrize("option", ["--rate", "--gap", "--val"])
def test_nan_is_refused_by_name(option, tmp_path):
    result = CliRunner().invoke(
        main, ["bag", "extract", "b", "--out", str(tmp_path), option, "nan"]
    )
    assert result.exit_code == 2
    assert f"'{option}': 'nan' is not a number" in result.output
