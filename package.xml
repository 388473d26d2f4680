<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>quat_attitude</name>
  <version>0.4.0</version>
  <description>Attitude, control error and gimbal-lock warnings from an IMU, bit-identical on every machine.</description>
  <maintainer email="maintainers@users.noreply.quatattitude.example">quat_attitude maintainers</maintainer>
  <license>Apache-2.0</license>
  <url type="website">https://index.ros.org/p/quat_attitude/</url>
  <url type="repository">https://quatattitude.example/quat_attitude</url>
  <url type="bugtracker">https://quatattitude.example/quat_attitude/issues</url>

  <build_depend>python3-dev</build_depend>
  <build_depend>python3-mypy</build_depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-argcomplete</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>ros2cli</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosbag2_py</exec_depend>
  <exec_depend>rosbag2_storage_default_plugins</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>

  <test_depend>launch_testing</test_depend>
  <test_depend>python3-catkin-pkg</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>robot_localization</test_depend>
  <test_depend>ros2param</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
