"""What is made of an attitude: the gimbal warning, the error and the rate command."""
