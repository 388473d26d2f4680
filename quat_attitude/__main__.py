import sys

from quat_attitude.cli import main

if __name__ == "__main__":
    sys.exit(main())
