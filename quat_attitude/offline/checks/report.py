"""Verdicts as one web page, which has no script and loads nothing."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from quat_attitude.build import VERSION
from quat_attitude.offline.checks.baseline import describe_movement
from quat_attitude.offline.checks.truth import describe_scores
from quat_attitude.offline.checks.verdict import RESULTS, Verdict, worst_first
from quat_attitude.offline.files import SIGNATURE
from quat_attitude.offline.text import printable
from quat_attitude.offline.writers import svg
from quat_attitude.settings import SPECS

_HEAD = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="{SIGNATURE}">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width"><title>Attitude check</title><style>
body {{ font: 15px/1.45 sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse; width: 100% }}
th, td {{ text-align: left; vertical-align: top; padding: 4px 8px; border-bottom: 1px solid #ddd }}
.number {{ text-align: right; white-space: nowrap }}
a, h2, li {{ overflow-wrap: anywhere }}
td a {{ display: block; min-width: 12em }}
h2 {{ font-size: 1.2em; margin-top: 2.5em; border-top: 2px solid #888; padding-top: 0.6em }}
.ok {{ color: #007a58 }} .FAIL, .ERROR {{ color: #c03a00 }}{svg.STYLE}</style></head><body>
"""
_TITLES = """<tr><th>Result</th><th>Recording</th><th class="number">Length</th>
<th class="number">From baseline</th><th class="number">Tilt error</th><th>First fault</th></tr>"""


def write_report(verdicts: Sequence[Verdict], path: Path) -> None:
    ordered, counts = worst_first(verdicts), Counter(each.status() for each in verdicts)
    page = "\n".join(
        [
            f'{_HEAD}<h1 id="top">Attitude check</h1>',
            f"<p>Passed: {counts[0]}. Failed: {counts[1]}. Could not be checked: {counts[2]}. The "
            f"worst comes first. By quat_attitude {VERSION}.</p>",
            f"<table>{_TITLES}",
            *(_row(number, verdict) for number, verdict in enumerate(ordered)),
            "</table>",
            *(_section(number, verdict) for number, verdict in enumerate(ordered)),
            "</body></html>\n",
        ]
    )
    path.write_text(page, encoding="utf-8")


def _row(number: int, verdict: Verdict) -> str:
    summary, moved, truth = verdict.summary, verdict.baseline, verdict.truth
    numbers = (
        f"{summary.seconds:.0f} s" if summary else "",
        f"{moved['worst_deg']:.3g}°" if moved else "",
        f"{truth['tilt_rms_deg']:.2f}°" if truth else "",
    )
    warned = [e.finding.text for e in summary.episodes if e.finding.level] if summary else []
    fault = next(filter(None, [verdict.error, *warned, *verdict.failed]), "")
    fault = fault.removeprefix(f"{verdict.recording}: ").partition(". ")[0]
    cells = "".join(f'<td class="number">{text}</td>' for text in numbers)
    link = f'<a href="#r{number}">{_text(verdict.recording)}</a>'
    return f"<tr><td>{_result(verdict)}</td><td>{link}</td>{cells}<td>{_sentence(fault)}</td></tr>"


def _section(number: int, verdict: Verdict) -> str:
    parts = [f'<h2 id="r{number}">{_result(verdict)} {_text(verdict.recording)}</h2>']
    parts.append(_list("Could not be checked", filter(None, [verdict.error])))
    if summary := verdict.summary:
        parts.append(f"<p>{_text(summary.input)}. {summary.describe()}</p>")
    parts += [_list("Failed", verdict.failed), _list("Passed", verdict.passed)]
    compared = [describe_movement(verdict.baseline)] if verdict.baseline else []
    compared += [describe_scores(verdict.truth)] if verdict.truth else []
    parts.append(_list("Compared", compared))
    parts.append(_list("Findings", summary.sentences() if summary else ()))
    return f'{"".join(parts)}{verdict.plot}<p><a href="#top">To the table</a></p>'


def _list(title: str, texts: Iterable[str]) -> str:
    items = "".join(f"<li>{_sentence(text)}</li>" for text in texts)
    return f"<b>{title}</b><ul>{items}</ul>" if items else ""


def _result(verdict: Verdict) -> str:
    word = RESULTS[verdict.status()]
    return f'<b class="{word}">{word}</b>'


def _sentence(text: str) -> str:
    """A first word that is a setting's name or a path keeps its case."""
    word = text.partition(" ")[0].rstrip(":")
    text = text[:1].upper() + text[1:] if word.isalpha() and word not in SPECS else text
    return _text(text if text.endswith((".", "?", ".)")) or not text else f"{text}.")


def _text(text: object) -> str:
    return html.escape(printable(str(text)))
