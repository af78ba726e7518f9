"""Small seeded changes to a built report: to its pages, its figures' code and its evidence.

Each kind of change is a function that picks one at random and gives it back undone, or gives None where the report
has nothing of the kind.
"""

import base64
import gzip
import hashlib
import json
import re
from dataclasses import dataclass, replace

from nablaframe.evidence import Manifest, Release, leaves, split_pointer
from nablaframe.publish.build import Options, render

NUMBER = re.compile(r"<data [^<>]*>([^<>]*\d[^<>]*)</data>")
CARRIER = re.compile(r'<script type="application/octet-stream"([^<>]*)>([^<>]+)</script>')
PATHS = ("line", "band", "cloud")


@dataclass(frozen=True)
class Mutation:
    """`files` has the new bytes of each file, or None to remove it. `figure` is the one to audit.

    `on_screen`: the audit must see it in the browser. That the page's code differs from its sources does not count.
    """

    what: str
    files: dict
    figure: str | None
    on_screen: bool = False


class Target:
    """A report as it was built."""

    def __init__(self, folder):
        self.folder, self.release = folder, Release.open(folder)
        self.figures = render(self.release, Options()).figures
        self.pages = {name: (folder / "dist" / name).read_text(encoding="utf-8") for name in self.figures}
        self.charts = [
            (name, figure) for name, figures in self.figures.items() for figure in figures if figure.declaration.layers
        ]

    def quickest(self, page="index.html"):
        """For a change that touches no figure: the one on its page with the fewest states."""
        figure = min(self.figures[page], key=lambda figure: len(figure.states()), default=None)
        return figure and figure.declaration.id

    def find(self, lot, pattern):
        """One match among all of the pages'."""
        found = [(name, match) for name, html in self.pages.items() for match in re.finditer(pattern, html)]
        return lot.choice(found) if found else (None, None)

    def edit(self, what, page, span, text, figure=None, on_screen=False):
        html = self.pages[page]
        files = {f"dist/{page}": (html[: span[0]] + text + html[span[1] :]).encode()}
        line = html.count("\n", 0, span[0]) + 1
        return Mutation(f"{page}:{line} {what}", files, figure or self.quickest(page), on_screen)

    def append(self, what, page, code, figure=None):
        end = self.pages[page].rindex("</body>")
        return self.edit(what, page, (end, end), code, figure, on_screen=True)


def other_digit(lot, text):
    at = lot.choice([match.start() for match in re.finditer(r"[0-9]", text)])
    return text[:at] + lot.choice("123456789".replace(text[at], "")) + text[at + 1 :]


def flipped(lot, data):
    at = lot.randrange(len(data))
    return at, data[:at] + bytes([data[at] ^ 1 << lot.randrange(8)]) + data[at + 1 :]


def prose_digit(target, lot):
    page, match = target.find(lot, NUMBER)
    return match and target.edit(f"{match[1]} as {(new := other_digit(lot, match[1]))}", page, match.span(1), new)


def number_unmarked(target, lot):
    page, match = target.find(lot, NUMBER)
    return match and target.edit(f"{match[1]} as {(new := other_digit(lot, match[1]))}", page, match.span(), new)


def number_swapped(target, lot):
    """For another that is true to its own pointer, which only the sources can tell."""
    page, match = target.find(lot, NUMBER)
    others = [other for other in NUMBER.finditer(target.pages[page]) if other[1] != match[1]] if match else []
    new = lot.choice(others) if others else None
    return new and target.edit(f"{match[1]} as {new[1]}", page, match.span(), new[0])


def pointer_swapped(target, lot):
    pointer = re.compile(r'<data [^<>]*?data-ev="([^"]*)"')
    page, match = target.find(lot, pointer)
    others = sorted(set(pointer.findall(target.pages[page])) - {match[1]}) if match else []
    new = lot.choice(others) if others else None
    return new and target.edit(f"{match[1][:60]} as {new[:60]}", page, match.span(1), new)


def word_added(target, lot):
    page, match = target.find(lot, r"(?m)^<p>[^<>\n]*? (is|are|the|a) ")
    return match and target.edit(f"`not` after `{match[1]}`", page, (match.end(), match.end()), "not ")


def no_script_digit(target, lot):
    page, table = target.find(lot, r'(?s)data-figure="([^"]*)">(?:(?!<noscript>).)*<noscript>(.*?)</noscript>')
    cells = list(re.finditer(r"<td>([^<&]*\d[^<&]*)<", table[2])) if table else []
    if cells:
        cell, start = lot.choice(cells), table.start(2)
        span, new = (start + cell.start(1), start + cell.end(1)), other_digit(lot, cell[1])
        return target.edit(f"{table[1]}: {cell[1][:30]} as {new[:30]}", page, span, new, table[1])
    return None


def embedded_byte(target, lot, pattern=CARRIER):
    page, match = target.find(lot, pattern)
    if match is None:
        return None
    is_packed, data = "data-gzip" in match[1], base64.b64decode(match[2])
    at, data = flipped(lot, gzip.decompress(data) if is_packed else data)
    text = base64.b64encode(gzip.compress(data, mtime=0) if is_packed else data).decode()
    return target.edit(f"byte {at} of {match[1].strip()[-80:]}", page, match.span(2), text)


def embedded_tensor_byte(target, lot):
    return embedded_byte(target, lot, r"<script ([^<>]*data-nf-tensor[^<>]*)>([^<>]+)</script>")


def beside_byte(target, lot):
    if paths := sorted((target.folder / "dist/data").glob("*.js")):
        path = lot.choice(paths)
        at, data = flipped(lot, path.read_bytes()[:-4])
        return Mutation(f"byte {at} of data/{path.name[:12]}", {f"dist/data/{path.name}": data + b'");\n'}, None)
    return None


def number_hidden(target, lot):
    page, match = target.find(lot, r'<data [^<>]*?(data-ev="[^"&]{1,200}")[^<>]*>[^<>]*\d')
    rule = lot.choice(["display:none", "opacity:0", "color:transparent", "font-size:0", "clip-path:inset(50%)"])
    return match and target.append(f"{match[1][:60]} {rule}", page, f"<style>data[{match[1]}]{{{rule}}}</style>")


def number_rewritten(target, lot):
    """By a script, once the page has checked itself."""
    page, match = target.find(lot, NUMBER)
    if match is None:
        return None
    place, new = target.pages[page].count("<data ", 0, match.start()), other_digit(lot, match[1])
    change = f"document.querySelectorAll('data')[{place}].textContent = {json.dumps(new)}"
    watch = (
        f"new MutationObserver(() => {change}).observe(document.documentElement, {{attributeFilter: ['data-figures']}})"
    )
    return target.append(f"{match[1]} as {new}", page, f"<script>{watch}</script>")


def drawing_changed(target, lot, choose):
    """Adds code that spoils one state's drawing. `choose` gives a selector, and what to do to its `element`."""
    if not target.charts:
        return None
    page, figure = lot.choice(target.charts)
    state, id_ = lot.choice(figure.states()), figure.declaration.id
    marks = figure.marks(state)
    if not marks or (chosen := choose(figure, marks)) is None:
        return None
    selector, change = chosen
    code = f"""<script>{{
      const root = document.querySelector('[data-figure="{id_}"]');
      new MutationObserver(() => {{
        if (root.dataset.drawn !== String(new URLSearchParams({json.dumps(list(state.items()))}))) return;
        const element = root.querySelector({json.dumps(selector)});
        {change};
      }}).observe(root, {{attributeFilter: ["data-drawn"]}});
    }}</script>"""
    return target.append(f"{id_} {state}: {selector} {change[:70]}", page, code, id_)


def panel_of(mark):
    return f"[data-panel={json.dumps(mark.panel, ensure_ascii=False)}]"


def mark_changed(target, lot, change, fits=lambda figure, mark: True):
    def choose(figure, marks):
        if marks := [mark for mark in marks if fits(figure, mark)]:
            mark = lot.choice(marks)
            return f'{panel_of(mark) if mark.points else ""} [data-key="{mark.key}"]', change(mark)
        return None

    return drawing_changed(target, lot, choose)


def number_axes(mark):
    return [name for name in "xy" if mark.points and isinstance(getattr(mark.points[0], name), float)]


def mark_moved(target, lot):
    def change(mark):
        pixels = lot.choice([-1, 1]) * lot.randint(4, 9)
        return f"element.style.translate = '{'0 ' * (lot.choice(number_axes(mark)) == 'y')}{pixels}px'"

    return mark_changed(target, lot, change, lambda _, mark: number_axes(mark) and mark.kind != "label")


def mark_dropped(target, lot):
    return mark_changed(target, lot, lambda _: "element.remove()")


def mark_hidden(target, lot):
    rule = lot.choice(["display:none", "visibility:hidden", "opacity:0.01"])
    return mark_changed(target, lot, lambda _: f"element.style.cssText = '{rule}'", lambda _, mark: mark.text != "")


def mark_doubled(target, lot):
    return mark_changed(target, lot, lambda _: "element.after(element.cloneNode(true))")


def mark_recoloured(target, lot):
    def fits(figure, mark):
        on_axis = mark.series in (*figure.axis("x").categories, *figure.axis("y").categories)
        in_legend = figure.series.get(mark.series) and not on_axis and not figure.declaration.script
        return mark.kind == "cell" or (in_legend and mark.kind in ("dot", "bar", "bin", "rule", *PATHS))

    paint = "element.style.cssText = `color:#f0f;${element.dataset.mark === 'line' ? '' : 'fill:#f0f'}`"
    return mark_changed(target, lot, lambda _: paint, fits)


def mark_text(target, lot):
    def change(mark):
        return f"element.textContent = {json.dumps(other_digit(lot, mark.text))}"

    return mark_changed(target, lot, change, lambda _, mark: re.search("[0-9]", mark.text or ""))


def tick_label(target, lot):
    def choose(figure, marks):
        mark, end = lot.choice(marks), lot.choice(["first", "last"])
        tick = f'{panel_of(mark)} [data-axis="{lot.choice("xy")}"] .nf-tick:{end}-of-type tspan'
        change = f"element.textContent = element.textContent.replace(/[^−+]/, '{lot.randint(11, 99)}$&')"
        return (tick, change) if mark.points else None

    return drawing_changed(target, lot, choose)


def script_digit(target, lot):
    """In an author's figure script or in the runtime, as the page holds them."""
    page, script = target.find(lot, r"(?s)<script>(\(\(\) => \{\n.*?)</script>")
    number = lot.choice(list(re.finditer(r"(?<=[ (])\d+(?=[ ,;)])", script[1])))
    span, new = (script.start(1) + number.start(), script.start(1) + number.end()), other_digit(lot, number[0])
    return target.edit(f"{number[0]} as {new}", page, span, new)


def evidence_byte(target, lot, fits=lambda entry: entry.size):
    if entries := [entry for entry in target.release.manifest.entries.values() if fits(entry)]:
        name = lot.choice(entries).name
        at, data = flipped(lot, target.release.read(name))
        return Mutation(f"byte {at} of {name}", {f"evidence/{name}": data}, target.quickest())
    return None


def tensor_byte(target, lot):
    return evidence_byte(target, lot, lambda entry: entry.tensors)


def sealed_again(target, what, name, data):
    """As a forger would, whom `seal` refuses: with the sidecar, the manifest and SHA256SUMS made to fit."""
    entries, files = dict(target.release.manifest.entries), {name: data}
    if data and (sidecar := entries[name].provenance):
        digest = hashlib.sha256(data).hexdigest()
        files[sidecar] = target.release.read(sidecar).replace(entries[name].sha256.encode(), digest.encode())
    for file, raw in files.items():
        entry = entries.pop(file)
        if raw is not None:
            entries[file] = replace(entry, size=len(raw), sha256=hashlib.sha256(raw).hexdigest())
    manifest = Manifest.of(entries.values())
    files |= {"manifest.json": manifest.raw, "SHA256SUMS": manifest.sums()}
    return Mutation(what, {f"evidence/{file}": raw for file, raw in files.items()}, target.quickest())


def log_entry_dropped(target, lot):
    name = lot.choice(target.release.log).name if target.release.log else None
    return name and sealed_again(target, name, name, None)


def value_edited(target, lot, names):
    name = lot.choice(names) if names else None
    value = json.loads(target.release.read(name)) if name else None
    numbers = [(at, leaf) for at, leaf in leaves(value) if at and type(leaf) in (int, float) and abs(leaf) < 1e15]
    if not numbers:
        return None
    (at, leaf), owner = lot.choice(numbers), value
    *steps, last = split_pointer(at)
    for step in steps:
        owner = owner[int(step) if isinstance(owner, list) else step]
    new = leaf + lot.randint(1, 9) * (1 if isinstance(leaf, int) else 0.01)
    owner[int(last) if isinstance(owner, list) else last] = new
    return sealed_again(target, f"{name}#{at} as {new:.4g}", name, json.dumps(value).encode())


def bar_moved(target, lot):
    return value_edited(target, lot, [bar.file for bar in target.release.bars.values()])


def result_edited(target, lot):
    shown = {name for html in target.pages.values() for name in re.findall(r'data-nf-file="([^"]*\.json)"', html)}
    return value_edited(target, lot, sorted(name for name in shown & {*target.release.files} if "bars/" not in name))


KINDS = (
    *(prose_digit, mark_moved, result_edited, pointer_swapped, tick_label, tensor_byte, mark_dropped, bar_moved),
    *(no_script_digit, log_entry_dropped, number_hidden, embedded_byte, script_digit, number_swapped, mark_hidden),
    *(word_added, embedded_tensor_byte, mark_text, evidence_byte, number_unmarked, mark_recoloured, beside_byte),
    *(number_rewritten, mark_doubled),
)


def mutations(target, count, lot):
    """`count` different changes, each with its kind's name. The kinds take turns."""
    found = {}
    for _ in range(count):
        for kind in KINDS:
            tries = (kind(target, lot) for _ in range(20))
            if mutation := next((new for new in tries if new and (kind, new.what) not in found), None):
                found[kind, mutation.what] = None
                yield kind.__name__, mutation
            if len(found) == count:
                return
