# An example to copy: build, test, and gate on a recording, on each supported distro.
name: CI

on: [push, pull_request]

jobs:
  ros:
    runs-on: ubuntu-latest
    container: ros:${{ matrix.distro }}
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted, lyrical]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/quat_attitude

      - name: Install what package.xml declares
        run: |
          apt-get update
          apt-get install -y python3-venv python3-zstandard
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y

      # The commands need none of this. The tests use it as an independent check, and Humble's mypy is too old.
      - name: Install the tests' own packages with pip
        run: |
          python3 -m venv --system-site-packages /tmp/venv
          /tmp/venv/bin/pip install "numpy==$(python3 -c 'import numpy; print(numpy.__version__)')" \
            rosbags mcap 'mypy>=1.9'

      - name: Build and test
        env:
          QUAT_ATTITUDE_REQUIRE: compiled,offline,node,launches
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          /tmp/venv/bin/python -m colcon build
          /tmp/venv/bin/python -m colcon test --event-handlers console_direct+ --return-code-on-test-failure

      # Put your own recordings here, and commit the baselines that `check --update` writes.
      - name: Check a recording against its baseline
        run: |
          source install/setup.bash
          ros2 attitude check src/quat_attitude/examples/flight.mcap.zstd \
            --baseline src/quat_attitude/examples --max-dropped 0 --junit reports/attitude.xml

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports-${{ matrix.distro }}
          path: reports
