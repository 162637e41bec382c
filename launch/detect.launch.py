"""Starts the detector node on two camera topics."""

from fnmatch import fnmatchcase
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.utilities import prefix_namespace

CONFIG = Path(get_package_share_directory("rgbir_perception"), "config")

# Arguments that set the parameter of the same name. Left empty, they leave it to the parameter
# file, or to the node's own default.
OVERRIDES = {
    "model": (str, "The name of a shipped model, or a model folder"),
    "rgb_topic": (str, "The colour camera's topic"),
    "thermal_topic": (str, "The thermal camera's topic"),
    "calibration_file": (str, "Where thermal lies in the colour image; by default it is found"),
    "use_sim_time": (bool, "Take the time from /clock, for a bag or a simulator"),
}


def sections(tree, name=""):
    """The node names that a parameter file has parameters for."""
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters":
            yield name
        else:
            yield from sections(value, f"{name}/{str(key).strip('/')}")


def check_params_file(path, node):
    """ROS would run on the defaults, which may be less safe than what the file asks for."""
    if not path.is_file():
        raise FileNotFoundError(f"params_file {path} does not exist")
    names = sections(yaml.safe_load(path.read_bytes()))
    if not any(fnmatchcase(node, name.replace("/**", "*")) for name in names):
        raise ValueError(
            f"params_file {path} has nothing for {node}; put its settings under `/**:` and "
            "`ros__parameters:`"
        )


def detector(context):
    given = context.launch_configurations
    files = [CONFIG / "presets" / f"{given['preset']}.yaml"] if given["preset"] else []
    if given["params_file"]:
        files.append(Path(given["params_file"]).expanduser())
        namespace = prefix_namespace(given.get("ros_namespace"), given["namespace"] or None) or ""
        check_params_file(files[-1], str(Path("/", namespace, "detector")))
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (kind, _) in OVERRIDES.items()
        if given[name]
    }
    return [
        Node(
            package="rgbir_perception",
            executable="detector_node",
            name="detector",
            namespace=LaunchConfiguration("namespace"),
            parameters=[*files, overrides],
            output="screen",
        )
    ]


def generate_launch_description():
    presets = sorted(path.stem for path in (CONFIG / "presets").glob("*.yaml"))
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=meaning)
                for name, (_, meaning) in OVERRIDES.items()
            ),
            DeclareLaunchArgument(
                "preset",
                default_value="",
                choices=["", *presets],
                description="Settings for a kind of thermal camera",
            ),
            DeclareLaunchArgument(
                "params_file", default_value="", description="Parameters, applied over the preset"
            ),
            DeclareLaunchArgument("namespace", default_value="", description="One for each rig"),
            DeclareLaunchArgument("rviz", default_value="false", description="Also open rviz2"),
            # First: if rviz2 is missing, launch gives up, and would orphan a node already started.
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=LaunchConfiguration("namespace"),
                arguments=["--display-config", str(CONFIG / "detections.rviz")],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
            OpaqueFunction(function=detector),
        ]
    )
