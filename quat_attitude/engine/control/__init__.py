"""What is derived from the attitude: the gimbal warning, the error and the rate command."""
