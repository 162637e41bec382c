"""Plays the simulated rig, or a dataset, through the detector node until Ctrl-C."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rgbir_perception.ros.demo_environment import large_images, localhost_only


def generate_launch_description():
    dataset = ParameterValue(LaunchConfiguration("dataset"), value_type=str)
    detect = Path(__file__).with_name("detect.launch.py")
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "dataset",
                default_value="",
                description="A folder to play in place of the simulation",
            ),
            DeclareLaunchArgument(
                "namespace", default_value="demo", description="Keeps the demo off real topics"
            ),
            *(SetEnvironmentVariable(*variable) for variable in localhost_only().items()),
            Node(
                package="rgbir_perception",
                executable="camera_player",
                namespace=LaunchConfiguration("namespace"),
                parameters=[{"dataset": dataset, "wait_for_subscribers": 1}],
                additional_env=large_images(),
                output="screen",
                on_exit=Shutdown(),
            ),
            # Its arguments, such as model and rviz, are this file's too.
            IncludeLaunchDescription(PythonLaunchDescriptionSource(str(detect))),
        ]
    )
