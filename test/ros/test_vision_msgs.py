"""The vision_msgs types built for ROS 2 from pip must be the real ones, on the wire."""

import json
from pathlib import Path

import pytest

packages = pytest.importorskip("ament_index_python.packages", reason="needs ROS 2")

# The RIHS01 type hashes of vision_msgs 4.1.
HASHES = {
    "Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "Detection2D": "0d12b69df5c593b3455b7346fac8205437a7d4bcb09b9e0e0b2dde787ded38ea",
    "BoundingBox2D": "008eacbb0cf8f26e83795547bed013eec3675485ef386ec056d80eaaf1c1ce2f",
    "Pose2D": "b0b5d1d7b4c20dd4fcde3ed1d4b289a919290572007d67a97043814db25d3648",
    "Point2D": "eab0e83f44ab4de92ceaf76dd7d0e7638f2bdd1d16ffbe16c7a136c48e407247",
    "ObjectHypothesisWithPose": "41c12344c0396c48b81df12467c192d99b2a0eb1463c5c37194e4223251c80bc",
    "ObjectHypothesis": "51da43cec11c01957a64d1e05a24acd18aae7745ec30b74348ad5f6d634f7f90",
    "LabelInfo": "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
    "VisionClass": "1e4a11f0fed50b5623cb8ff26ca0e37952a48a9c074d16f804b44e9164c2037a",
}


@pytest.mark.parametrize("name", HASHES)
def test_type_hash_is_that_of_the_real_message(name):
    description = Path(packages.get_package_share_directory("vision_msgs"), "msg", f"{name}.json")
    if not description.exists():
        pytest.skip("this distribution has no type hashes")
    hashes = json.loads(description.read_text())["type_hashes"]
    ours = {entry["type_name"]: entry["hash_string"] for entry in hashes}
    assert ours[f"vision_msgs/msg/{name}"] == f"RIHS01_{HASHES[name]}"
