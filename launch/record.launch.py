"""The recorder alone."""

from launch import LaunchDescription

from compgen_ros.nodes import launching


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*launching.common(), *launching.recorder(optional=False)])
