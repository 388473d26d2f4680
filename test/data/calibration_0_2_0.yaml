# Written by quat-attitude calibrate. corrected = matrix (reading - bias)
/**:
  ros__parameters:
    mag_unit: T
    gyro_bias_stddev: 0.0100015
    gyro_bias: [0.0199473, -0.0299952, 0.0149903]
    gyro_matrix: [0.980235, 0.00814765, -0.0038733, -0.0100236, 1.02044, -0.00548522, 0.00498844, -0.0101238, 0.980133]
    gyro_scale_stddev: 0.00201642
    accel_bias: [0.499796, -0.401917, 0.499315]
    accel_scale: [0.98037, 1.02044, 0.985313]
    accel_bias_stddev: 0.0300248
    mag_bias_x: 3.00025e-05
    mag_bias_y: -3.50093e-05
    mag_bias_z: 2.00038e-05
    mag_matrix: [-0.0305825, 0.942686, -0.0198336, 1.0643, -0.0311746, 0.042964, -0.0438264, 0.0203267, -0.999799]
    mag_bias_stddev: [4.64415e-07, 4.64415e-07, 4.64415e-07]
    mag_delay: 0.0200032
