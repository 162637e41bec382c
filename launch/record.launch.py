"""Records both cameras, their camera_info and TF as MCAP, through rosbag2."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rgbir_perception.ros.recorder import RecorderSettings

ARGUMENTS = {
    **{name: (d.default, d.meaning) for name, d in RecorderSettings().declarations()},
    "use_sim_time": (False, "Take the time from /clock, for a simulator."),
}


def generate_launch_description():
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=type(default))
        for name, (default, _) in ARGUMENTS.items()
    }
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=str(default), description=meaning)
                for name, (default, meaning) in ARGUMENTS.items()
            ),
            DeclareLaunchArgument("namespace", default_value="", description="One for each rig."),
            Node(
                package="rgbir_perception",
                executable="recorder",
                namespace=LaunchConfiguration("namespace"),
                parameters=[parameters],
                output="screen",
                sigterm_timeout="30",  # rosbag2 has to empty its cache onto the disk.
            ),
        ]
    )
