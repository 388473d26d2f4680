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
        distro: [humble, jazzy]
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
          apt-get install -y python3-venv
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y

      - name: Build and test
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
          colcon test --event-handlers console_direct+ --return-code-on-test-failure

      # Put your own recordings here, and commit the baselines that `check --update` writes.
      - name: Check a recording against its baseline
        run: |
          python3 -m venv /tmp/venv
          /tmp/venv/bin/pip install ./src/quat_attitude
          /tmp/venv/bin/quat-attitude check src/quat_attitude/examples/flight.mcap.zstd \
            --baseline src/quat_attitude/examples --max-dropped 0 --junit reports/attitude.xml

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports-${{ matrix.distro }}
          path: reports
