/**:
  ros__parameters:
    publish_tf: true
    setpoint_rpy: [0.0, 0.0, 0.0]
