/quat_attitude:
  ros__parameters:
    accel_noise: 0.01
    accel_unit: auto
    base_frame: base_link
    constant_dt: 0.0
    declination: 0.0
    euler_sequence: ZYX
    fixed_frame: odom
    gimbal_margin_deg: 10.0
    gyro_bias_drift: 3.0e-05
    gyro_noise: 0.0009
    gyro_range: 34.0
    gyro_unit: rad/s
    heading_slew_rate: 0.5
    initial_rpy: null
    input_timeout: null
    kd: 0.0
    ki: 0.0
    kp: 2.5
    lossless: false
    mag_bias_x: 1.2e-05
    mag_bias_y: 0.0
    mag_bias_z: 0.0
    max_dt: 0.5
    max_rate: 1.0
    max_yaw_rate: null
    mounting_rpy:
    - 0.0
    - 0.0
    - 1.5708
    orientation_stddev: 0.0
    publish_debug_topics: false
    publish_tf: false
    qos_overrides:
      /attitude:
        publisher:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: reliable
      /attitude/error:
        publisher:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: reliable
      /attitude/euler:
        publisher:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: reliable
      /attitude/gimbal_lock:
        publisher:
          depth: 1
          durability: transient_local
          history: keep_last
          reliability: reliable
      /attitude/journal:
        publisher:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: reliable
      /attitude/rate_command:
        publisher:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: reliable
      /attitude/reference:
        subscription:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: best_effort
      /attitude/setpoint:
        subscription:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: best_effort
      /imu/data:
        publisher:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: reliable
      /imu/data_raw:
        subscription:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: best_effort
      /imu/mag:
        subscription:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: best_effort
    reference_stddev: 0.035
    remove_gravity_vector: false
    restart_on_time_jump: null
    reverse_tf: false
    setpoint_rpy: null
    setpoint_slew_rate: null
    setpoint_timeout: 0.5
    source: auto
    start_type_description_service: true
    use_mag: true
    use_sim_time: false
    world_frame: nwu
    yaw_offset: 0.0
    yaw_weight: 0.4

