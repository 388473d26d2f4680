# robot_localization behind quat_attitude. See docs/outdoors.md.
# A config's rows are: position; roll, pitch and yaw; velocity; rates; acceleration.

# odom -> base_link. It is smooth, so it takes no heading.
/**/ekf_odom:
  ros__parameters:
    frequency: 30.0
    two_d_mode: true
    world_frame: odom
    odom0: wheel/odom
    odom0_config: [false, false, false,
                   false, false, false,
                   true,  true,  false,
                   false, false, false,
                   false, false, false]
    imu0: imu/data
    imu0_config: [false, false, false,
                  false, false, false,
                  false, false, false,
                  false, false, true,
                  false, false, false]

# map -> odom. Its x is east, and its y is north.
/**/ekf_map:
  ros__parameters:
    frequency: 30.0
    two_d_mode: true
    world_frame: map
    odom0: wheel/odom
    odom0_config: [false, false, false,
                   false, false, false,
                   true,  true,  false,
                   false, false, false,
                   false, false, false]
    odom1: odometry/gps
    odom1_config: [true,  true,  false,
                   false, false, false,
                   false, false, false,
                   false, false, false,
                   false, false, false]
    imu0: imu/data
    imu0_config: [false, false, false,
                  false, false, false,
                  false, false, false,
                  false, false, true,
                  false, false, false]
    imu1: imu/heading
    imu1_config: [false, false, false,
                  false, false, true,
                  false, false, false,
                  false, false, false,
                  false, false, false]

/**/navsat_transform:
  ros__parameters:
    frequency: 30.0
    zero_altitude: true
    # ekf_map's yaw is from north. This keeps the map's axes so, whichever node gets north first.
    use_odometry_yaw: true
