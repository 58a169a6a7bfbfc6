"""Reading and writing rosbag2 bags and label files, without ROS."""
