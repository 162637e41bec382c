"""The ROS 2 nodes. Nothing outside this package imports rclpy or a message."""

import pkgutil

import rgbir_perception

# colcon generates rgbir_perception.msg into its own copy of the package. A clone or a pip
# installation that comes first on the path would otherwise hide it.
rgbir_perception.__path__ = pkgutil.extend_path(rgbir_perception.__path__, "rgbir_perception")
