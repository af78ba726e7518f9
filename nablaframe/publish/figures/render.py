"""A figure's body in HTML: what the runtime needs to draw it, and a table for readers without scripts.

The spec says where the values are and how to lay them out. It holds no measured value: those come from the embedded
evidence, after the browser has hashed it.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from html import escape
from typing import Any

from nablaframe.publish.figures.figure import Figure
from nablaframe.publish.figures.keys import key_label
from nablaframe.publish.figures.layers import Source
from nablaframe.publish.figures.palette import NAMED_THINGS, Palette
from nablaframe.publish.figures.traces import Trace


def render(figure: Figure, palette: Palette) -> str:
    spec = json.dumps(_spec(figure, palette), ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return (
        f'<div class="nf-figure" data-figure="{escape(figure.declaration.id)}">'
        f'<script type="application/json" class="nf-spec">{spec}</script>'
        f"<noscript>{_without_scripts(figure)}</noscript></div>"
    )


def _spec(figure: Figure, palette: Palette) -> dict[str, Any]:
    d = figure.declaration
    drawn = {group.series for group in figure.groups if group.trace.layer.mark != "rule"}
    names = list(dict.fromkeys([*figure.series, *d.styles, *(NAMED_THINGS if d.script else ())]))
    styles = palette.assign(names, d.styles, [name for name in figure.series if name not in drawn])
    sources = list(dict.fromkeys(layer.source for layer in d.layers))
    return {
        "id": d.id,
        "script": d.script,
        "description": d.description,
        "height": d.height,
        "controls": [asdict(control) for control in figure.controls],
        "axes": {name: asdict(figure.axis(name)) for name in d.axes},
        "facet": d.facet,
        "panels": [
            {"key": key, "label": key and key_label(d.facet, key, d.labels, alone=True)} for key in figure.panels
        ],
        "series": [
            {"key": name, "label": figure.series.get(name, d.labels.get(name, name)), **asdict(style)}
            for name, style in styles.items()
        ],
        "labels": d.labels,
        "formats": d.formats,
        "edges": figure.plotter.edges,
        "sources": [_source(figure, source) for source in sources],
        "traces": [_trace(figure, trace, sources) for trace in figure.traces],
        "reads": {name: _source(figure, source) for name, source in d.reads.items()},
        "loads": {name: _source(figure, source) for name, source in d.loads.items()},
    }


def _source(figure: Figure, source: Source) -> dict[str, Any]:
    located = figure.located[source]
    return {"parts": [vars(part) for part in located.parts], "steps": [asdict(step) for step in located.steps]}


def _trace(figure: Figure, trace: Trace, sources: Sequence[Source]) -> dict[str, Any]:
    layer = trace.layer
    return {
        **asdict(trace.column),
        **{key: getattr(layer, key) for key in ("mark", "series", "spread", "each", "link", "show")},
        "key": trace.key,
        "over": layer.over or None,
        "source": sources.index(layer.source),
        "where": [asdict(condition) for condition in layer.where],
        "fields": trace.fields,
        "filters": trace.filters,
        "along": trace.along,
        "labelled": trace.key in figure.plotter.labelled,
    }


def _without_scripts(figure: Figure) -> str:
    d, table = figure.declaration, figure.table()
    html = f"<p>{escape(d.description)}</p>" if d.description else ""
    if not table.rows:
        return html
    head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in table.header)
    body = "".join(f"<tr><td>{'<td>'.join(map(escape, row))}" for row in table.rows)
    html += (
        f'<div class="nf-scroll nf-data" tabindex="0" role="group" aria-label="The data of {escape(d.id)}">'
        f"<table><thead><tr>{head}</thead><tbody>{body}</tbody></table></div>"
    )
    return html + (f"<p>The first {len(table.rows):,} rows are shown.</p>" if table.cut else "")
