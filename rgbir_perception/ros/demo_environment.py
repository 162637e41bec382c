"""The DDS settings of the demo and its launch file, as environment variables."""

from __future__ import annotations

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory


def localhost_only() -> dict[str, str]:
    """A vehicle on the same network must never hear of simulated pedestrians."""
    no_peers = {"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
    if _is_humble():
        return {"ROS_LOCALHOST_ONLY": "1", **no_peers}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", **no_peers}


def large_images() -> dict[str, str]:
    """For the process that publishes them."""
    if _is_humble():  # There, the profile's own UDP transport would escape ROS_LOCALHOST_ONLY.
        return {}
    config = Path(get_package_share_directory("rgbir_perception"), "config")
    return {"FASTRTPS_DEFAULT_PROFILES_FILE": str(config / "fastdds_large_images.xml")}


def _is_humble() -> bool:
    return os.environ.get("ROS_DISTRO") == "humble"
