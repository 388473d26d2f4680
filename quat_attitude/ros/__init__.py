"""The node: messages in, one pipeline call, messages out. Only this folder imports ROS."""
