"""The simulator alone."""

from launch import LaunchDescription

from compgen_ros.nodes import launching


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*launching.common(), *launching.simulator()])
