"""Prints docs/titles.md from the table of CSV titles. `make docs` runs it."""

from quat_attitude.offline.readers.csv_titles import TABLE

HEAD = """# CSV titles

A column of a [CSV file](replay.md#csv) is used if its title is in this table, or if `--column`
names it. `make docs` generates this page from `quat_attitude/offline/readers/csv_titles.py`.

- Case, spaces and punctuation do not count: `gyro_x`, `GyroX` and `Gyro X` are one title.
- A unit may follow, in brackets or after `_` or a space: `gyro_x (deg/s)`, `accel_x_g`.
  Some titles imply the unit that is shown with them.
- With any other unit or ending, the column is not used. A gyro or an accelerometer with another
  unit in brackets is refused.
- `*/` stands for a topic, if there is one. It ends in `/` or `.`, as in `/imu/angular_velocity/x`.
  `--topic` chooses among several IMUs.
- A title is shown for the first axis. The others are alike: `gyro_y`, `qx`, `vn`.

| Quantity | Titles | Units |
|---|---|---|"""


def _quoted(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def page() -> str:
    lines = [HEAD]
    for row in TABLE:
        titles = _quoted(row.titles.replace("{}", row.roles[0][1:]).split())
        units = "; ".join(
            _quoted(spellings.split()) + ("" if unit else " (told from the numbers)")
            for unit, spellings in row.units.items()
        )
        lines.append(f"| {row.name} | {titles} | {units} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(), end="")
