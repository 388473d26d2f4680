# quat_attitude on an outdoor robot with wheels and a GNSS receiver. See docs/outdoors.md.
/**:
  ros__parameters:
    base_frame: base_link
    required_inputs: [odometry, receiver]
    state_file: ~/.ros/quat_attitude.json
