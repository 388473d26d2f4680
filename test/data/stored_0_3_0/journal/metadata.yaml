rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 13999999998
  files:
  - duration:
      nanoseconds: 13999999998
    message_count: 714
    path: journal.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000068000000002
  message_count: 714
  relative_file_paths:
  - journal.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000068000000002
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 700
    topic_metadata:
      name: /attitude
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/QuaternionStamped
      type_description_hash: 
        RIHS01_381add86c6c3160644d228ca342182c7fd6c7fab11c7a85ad817a9cc22dbac6e
  - message_count: 14
    topic_metadata:
      name: /attitude/journal
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/UInt8MultiArray
      type_description_hash: 
        RIHS01_5687e861b8d307a5e48b7515467ae7a5fc2daf805bd0ce6d8e9e604bade9f385
  version: 8
