"""Gyro integration and its corrections. docs/estimator.md explains how the parts fit."""
