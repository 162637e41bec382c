import pytest

from rgbir_perception.core.sampling import evenly_spread


@pytest.mark.parametrize(
    ("items", "most", "expected"),
    [("abcdefghij", 4, "acfh"), ("abc", 5, "abc"), ("abc", 1, "a"), ("", 3, "")],
)
def test_evenly_spread(items, most, expected):
    assert "".join(evenly_spread(items, most)) == expected
