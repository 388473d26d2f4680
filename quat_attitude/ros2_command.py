"""`ros2 attitude`: the `quat-attitude` command, as an extension of ros2cli."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ros2cli.command import CommandExtension


class AttitudeCommand(CommandExtension):  # type: ignore[misc]
    """Replay, check, calibrate and verify IMU recordings."""

    # `ros2 --help` loads every extension, so the rest is imported only once this one is chosen.

    def add_arguments(self, parser: ArgumentParser, cli_name: str) -> None:
        from quat_attitude import cli

        cli.add_arguments(parser)
        self._name = cli_name

    def main(self, *, parser: ArgumentParser, args: Namespace) -> int:
        from quat_attitude import cli

        return cli.run(args, self._name)
