"""Recordings in; tracks, plots and checks out. Needs no ROS."""
