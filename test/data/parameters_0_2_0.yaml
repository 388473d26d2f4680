/quat_attitude:
  ros__parameters:
    accel_bias:
    - 0.499796
    - -0.401917
    - 0.499315
    accel_bias_stddev: 0.0300248
    accel_noise: 0.01
    accel_scale:
    - 0.98037
    - 1.02044
    - 0.985313
    accel_unit: auto
    base_frame: ''
    constant_dt: 0.0
    declination: 0.05
    euler_sequence: ZXY
    fixed_frame: map
    gimbal_margin_deg: 10.0
    gyro_bias:
    - 0.0199473
    - -0.0299952
    - 0.0149903
    gyro_bias_drift: 0.0001
    gyro_bias_stddev: 0.0100015
    gyro_matrix:
    - 0.980235
    - 0.00814765
    - -0.0038733
    - -0.0100236
    - 1.02044
    - -0.00548522
    - 0.00498844
    - -0.0101238
    - 0.980133
    gyro_noise: 0.0012
    gyro_range: 34.0
    gyro_scale_stddev: 0.00201642
    gyro_unit: rad/s
    heading_slew_rate: 0.5
    initial_rpy: unset
    input_timeout: unset
    kd: 0.0
    ki: 0.0
    kp: 3.0
    lossless: false
    mag_bias_stddev:
    - 4.64415e-07
    - 4.64415e-07
    - 4.64415e-07
    mag_bias_x: 3.00025e-05
    mag_bias_y: -3.50093e-05
    mag_bias_z: 2.00038e-05
    mag_delay: 0.0200032
    mag_matrix:
    - -0.0305825
    - 0.942686
    - -0.0198336
    - 1.0643
    - -0.0311746
    - 0.042964
    - -0.0438264
    - 0.0203267
    - -0.999799
    mag_unit: T
    max_dt: 0.5
    max_rate: 1.0
    max_yaw_rate: 0.5
    mounting_rpy:
    - 3.14159
    - 0.0
    - 0.0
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
      /attitude/odometry:
        subscription:
          depth: 1000
          durability: volatile
          history: keep_last
          reliability: best_effort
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
      /attitude/velocity:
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
    restart_on_time_jump: unset
    reverse_tf: false
    setpoint_rpy:
    - 0.0
    - 0.1
    - 1.5
    setpoint_slew_rate: unset
    setpoint_timeout: 0.5
    source: auto
    start_type_description_service: true
    use_mag: true
    use_sim_time: false
    world_frame: nwu
    yaw_offset: 0.0
    yaw_weight: 0.4

