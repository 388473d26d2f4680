"""The definitions of the message types that we write, which a bag holds for its readers."""

from __future__ import annotations

_HEADER = "std_msgs/Header header"
_XYZ = "float64 x, float64 y, float64 z"
_COVARIANCE = "float64[36] covariance"
_FIELDS = {
    "builtin_interfaces/Time": "int32 sec, uint32 nanosec",
    "rosgraph_msgs/Clock": "builtin_interfaces/Time clock",
    "std_msgs/Header": "builtin_interfaces/Time stamp, string frame_id",
    "std_msgs/Bool": "bool data",
    "std_msgs/String": "string data",
    "geometry_msgs/Point": _XYZ,
    "geometry_msgs/Vector3": _XYZ,
    "geometry_msgs/Quaternion": f"{_XYZ}, float64 w",
    "geometry_msgs/Pose": "geometry_msgs/Point position, geometry_msgs/Quaternion orientation",
    "geometry_msgs/Twist": "geometry_msgs/Vector3 linear, geometry_msgs/Vector3 angular",
    "geometry_msgs/Transform": (
        "geometry_msgs/Vector3 translation, geometry_msgs/Quaternion rotation"
    ),
    "geometry_msgs/PoseWithCovariance": f"geometry_msgs/Pose pose, {_COVARIANCE}",
    "geometry_msgs/TwistWithCovariance": f"geometry_msgs/Twist twist, {_COVARIANCE}",
    **{
        f"geometry_msgs/{name}Stamped": f"{_HEADER}, geometry_msgs/{name} {field}"
        for name, field in {
            "Vector3": "vector",
            "Quaternion": "quaternion",
            "Pose": "pose",
            "PoseWithCovariance": "pose",
            "Twist": "twist",
            "TwistWithCovariance": "twist",
        }.items()
    },
    "geometry_msgs/TransformStamped": (
        f"{_HEADER}, string child_frame_id, geometry_msgs/Transform transform"
    ),
    "tf2_msgs/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "nav_msgs/Odometry": (
        f"{_HEADER}, string child_frame_id, geometry_msgs/PoseWithCovariance pose, "
        "geometry_msgs/TwistWithCovariance twist"
    ),
    "sensor_msgs/Imu": (
        f"{_HEADER}, geometry_msgs/Quaternion orientation, float64[9] orientation_covariance, "
        "geometry_msgs/Vector3 angular_velocity, float64[9] angular_velocity_covariance, "
        "geometry_msgs/Vector3 linear_acceleration, float64[9] linear_acceleration_covariance"
    ),
    "sensor_msgs/MagneticField": (
        f"{_HEADER}, geometry_msgs/Vector3 magnetic_field, float64[9] magnetic_field_covariance"
    ),
    "sensor_msgs/NavSatStatus": "int8 status, uint16 service",
    "sensor_msgs/NavSatFix": (
        f"{_HEADER}, sensor_msgs/NavSatStatus status, float64 latitude, float64 longitude, "
        "float64 altitude, float64[9] position_covariance, uint8 position_covariance_type"
    ),
    "diagnostic_msgs/KeyValue": "string key, string value",
    "diagnostic_msgs/DiagnosticStatus": (
        "byte level, string name, string message, string hardware_id, "
        "diagnostic_msgs/KeyValue[] values"
    ),
    "diagnostic_msgs/DiagnosticArray": f"{_HEADER}, diagnostic_msgs/DiagnosticStatus[] status",
}


def definition(kind: str) -> str:
    """Give a type's fields and then those of each type within it, in the `ros2msg` encoding."""
    names = [kind.replace("/msg/", "/")]
    sections: list[str] = []
    for name in names:
        fields = _FIELDS[name].split(", ")
        sections.append("\n".join([f"{'=' * 80}\nMSG: {name}", *fields] if sections else fields))
        inner = dict.fromkeys(field.split()[0].removesuffix("[]") for field in fields)
        names += [each for each in inner if each in _FIELDS and each not in names]
    return "\n".join(sections) + "\n"
