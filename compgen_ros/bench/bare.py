"""The least that a node can do: take the camera and the joints as bytes, and drop them."""

import rclpy
from sensor_msgs.msg import Image, JointState

from compgen_ros.nodes.runner import ros

if __name__ == '__main__':
    with ros():
        node = rclpy.create_node('bare')
        node.create_subscription(Image, 'camera/image_raw', lambda _: None, 30, raw=True)
        node.create_subscription(JointState, 'joint_states', lambda _: None, 1000, raw=True)
        rclpy.spin(node)
