"""The Python API. Import its names from `quat_attitude` itself."""
