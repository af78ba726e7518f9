import re

import pytest

from nablaframe.publish.template.numbers import t_quantile

R = "{% set r = ev.results %}"


def test_a_value_names_its_file_and_pointer(draft):
    body = draft.body("{{ ev.results.accuracy | pct }}")
    assert '<data value="0.9134" data-ev="results.json#/accuracy" data-format=".1%">91.3%</data>' in body


EXPRESSIONS = {
    "r.ours | pct": "56.3%",
    "r.steps": "20000",
    "r.steps | commas": "20,000",
    "r.accuracy | digits(2)": "0.91",
    "r.p | sig(2)": "0.030",
    "r.p | sci": "3.0e−2",
    "(r.accuracy * 100) | round(1)": "91.3",
    "(r.baseline - r.ours) | points | signed": "−6.3",
    "(r.ours - r.baseline) | signed | points(0)": "+6",
    "1 - r.baseline / 2": "0.75",
    "-r.p": "−0.03",
    "r.seeds | pct(0) | range": "35% to 56%",
    "r.seeds | range('–') | pct(0)": "35%–56%",
    "[r.ours, r.ours] | range | pct": "56.3%",
    "r.seeds | pct(0)": "35%, 56% and 41%",
    "[r.ours, r.baseline] | pct(0)": "56% and 50%",
    "r.seeds | max | pct(0)": "56%",
    "r.seeds[1:] | min": "0.41",
    "r.seeds[-1]": "0.41",
    "r.seeds | sort | first": "0.35",
    "r.seeds | reverse | last": "0.35",
    "(r.seeds - r.baseline) | abs | max": "0.15",
    "(r.seeds - r.seeds | reverse) | max": "0.06",
    "(r.seeds + [r.p]) | min": "0.03",
    "r.seeds | map('pct', 0) | join(' / ')": "35% / 56% / 41%",
    "r.ok | tally": "4 of 5",
    "(r.seeds > 0.4) | tally": "2 of 3",
    "r.ok | select | list | length": "4",
    "r.seeds | select('>', r.baseline) | count": "1",
    "[r.ours > r.p, r.p > r.ours] | select | count": "1",
    "r.ok[2] | yesno('held', 'failed')": "failed",
    "(r.p < 0.05 and not r.ok[2]) | yesno": "yes",
    "r.rows | count | plural('run')": "runs",
    "r.rows | column('loss') | spread | digits(1)": "2.0 ± 1.0",
    "r.rows | column('loss') | interval | digits(2)": "2.00 (95% CI −0.48 to 4.48)",
    "r.rows | column('loss') | median": "2",
    "r.rows | where(task='a') | map(attribute='weak.cost') | sum": "0.3",
    "r.rows | where({'weak.cost': [0.1, 0.4]}) | column('seed')": "0 and 3",
    "r.rows | selectattr('ok') | column('seed')": "0 and 3",
    "r.rows | rejectattr('loss', 'lt', 9) | column('seed')": "none",
    "r.rows | selectattr('seed', 'odd') | column('loss') | mean": "2.5",
    "r.rows | sort(attribute='loss', reverse=true) | column('seed')": "1, 3 and 0",
    "r.rows | column('task') | unique": "a and b",
    "(r.rows | max(attribute='loss')).seed": "1",
    "(r.rows | pick(task='a', seed=1)).loss": "3",
    "r.by_seed | values | column('loss') | range": "0.25 to 0.75",
    "r.by_seed | length": "3",
    "r.by_seed[10].loss": "0.75",
    "r.by_seed['1' ~ r.rows[0].seed].loss": "0.75",
    "r.by_seed[r.rows[0].seed].loss": "0.25",
    "r.rows | where(task='' ~ r.rows[2].task) | count": "1",
    "(r.rows[0].task ~ r.rows[1].seed == 'a1' and r.p < 1) | yesno": "yes",
    "r.by_seed[(r.by_seed | list)[1].removesuffix('0') ~ 0].loss": "0.75",
    "r.nothing | default(r.p)": "0.03",
    "r.get('p')": "0.03",
    "'p=' ~ r.p": "p=0.03",
}


def test_expressions_worked_by_hand_keep_their_provenance(draft, strip):
    body = draft.body(R + "".join(f"\n\n{{{{ {expression} }}}}" for expression in EXPRESSIONS), strict=True)
    paragraphs = re.findall("<p>(.*)</p>", body)
    assert dict(zip(EXPRESSIONS, map(strip, paragraphs), strict=True)) == EXPRESSIONS
    assert [text for text in paragraphs if 'data-ev="results.json#' not in text] == []


def test_t_quantiles_match_the_printed_table():
    table = {(0.95, 1): 12.706, (0.95, 2): 4.303, (0.95, 5): 2.571, (0.99, 10): 3.169, (0.9, 120): 1.658}
    assert {key: round(t_quantile(*key), 3) for key in table} == table


def test_loops_sets_and_macros_keep_provenance(draft, strip):
    body = draft.body(
        """{% macro gap(a, b) %}{{ (a - b) | points(0) | signed }}{% endmacro %}
{% set ns = namespace(wins=[]) %}
{% for task, rows in ev.results.rows | groupby("task") %}
{% set ns.wins = ns.wins + [rows | column("loss") | max > 2] %}
- {{ task }}: {{ rows | column("loss") | mean }}
{% endfor %}
{% for seed, run in ev.results.by_seed.items() if run.loss > 0.3 %}
- {{ seed }}: {{ gap(run.loss, ev.results.baseline) }}
{% endfor %}

{{ ns.wins | tally }}""",
        strict=True,
    )
    assert strip(body) == "a: 2 b: 2 10: +25 2: 0 1 of 2"
    assert body.count("<ul>") == 1
    assert 'data-ev="results.json#/by_seed/10/loss results.json#/baseline"' in body


def test_a_glob_reads_as_one_table(draft, strip):
    for seed, loss in ((10, 3), (2, 1)):
        draft.write(f"evidence/runs/seed-{seed}/metrics.csv", f"step,loss\n1,9\n2,{loss}\n")
    body = draft.body(
        """{% set runs = glob("runs/seed-{seed}/metrics.csv") %}
{{ runs | where(step=2) | column("loss") | mean }} over {{ runs | column("seed") | unique }};
{{ (runs | pick(seed=10, step=2)).loss }} in {{ glob("runs/*/*.csv")[0].file }};
{{ ev.runs | column("metrics.1.loss") | max }}"""
    )
    assert strip(body) == "2 over 2 and 10; 3 in runs/seed-2/metrics.csv; 3"
    assert 'data-ev="runs/seed-10/metrics.csv#/1/loss"' in body


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("r.acuracy", "results.json has no `acuracy`. Did you mean `accuracy`?"),
        ("ev.reslts.accuracy | pct", "evidence/ has no `reslts`. Did you mean `results`?"),
        ("r.rows | pick(task='a')", "2 rows of results.json#/rows match task='a'"),
        ("r.rows | pick(task='z')", "0 rows"),
        ("r.rows | column('los')", "results.json#/rows/0 has no `los`"),
        ("r.rows.loss", "is a list of 3"),
        ("r.by_seed", "is an object"),
        ("r.p / 0", "divides by zero"),
        ("r.ours - r.baseline | pct", "Write (a - b) | pct."),
        ("r.rows | where(seed='0') | count", "The rows hold 0, not '0'."),
        ("r.rows | groupby(['task', 'seed']) | count", "takes one field"),
        ("r.rows[0].task | pct", "is the text 'a', not a number"),
        ("r.p | pcnt", "Did you mean `pct`?"),
        ("'%.2f' % r.p", "`digits` or `pct`"),
        ("'{:.2f}'.format(r.p)", "`digits` or `pct`"),
        ("results.p", "`results` is not defined"),
        ("glob('nothing/*.csv')", "matches `nothing/*.csv`"),
        ("r.rows | where(task='z') | column('loss') | mean", "the list is empty. If `where` chose its rows"),
        ("[r.p, none] | mean", '`| select("number")`'),
        ("'%.2f' | format(r.p)", "Write `x | digits(2)`"),
        ("max(r.seeds)", "write `x | max`"),
        ("len(r.seeds)", "write `x | count`"),
    ],
)
def test_a_mistake_is_named_with_its_line(draft, expression, message):
    [error] = draft.errors(f"{R}\n\n{{{{ {expression} }}}}")
    assert error.startswith("site/index.md:3: ")
    assert message in error


def test_a_failed_set_is_reported_once(draft):
    [error] = draft.errors("{% set x = ev.results.nope + 1 %}\n{{ x }} {{ x | pct }} {% claim x > 1 %}a{% endclaim %}")
    assert error.startswith("site/index.md:1: ")


@pytest.mark.parametrize(
    "expression",
    [
        "ev.__class__.__mro__",
        "ev._release.report",
        "ev.results.p.raw",
        "''.__class__.__mro__",
        "glob.__globals__",
        "table.__self__.release.report",
        "ev | attr('_release')",
        "[glob] | column('__closure__')",
        "9 ** (9 ** 9)",
        "'a' * 10 ** 12",
    ],
)
def test_templates_stay_in_the_sandbox(draft, expression):
    assert len(draft.errors(f"{{{{ {expression} }}}}")) == 1


def test_includes_stay_in_the_site(draft):
    secret = draft.write("notes.md", "secret")
    (draft.folder / "site").mkdir()
    (draft.folder / "site/_link.md").symlink_to(secret)
    for name in ("../notes.md", "_link.md"):
        [error] = draft.errors(f'\n{{% include "{name}" %}}')
        assert error.startswith("site/index.md:2: ")
        assert "outside site/" in error


def test_a_claim_carries_its_condition(draft):
    body = draft.body(R + "{% claim r.p < r.baseline < r.ours %}**We win.**{% endclaim %}\nNext.")
    assert 'data-ev="results.json#/p results.json#/baseline results.json#/ours"' in body
    assert "<strong>We win.</strong></span>\nNext." in body


def test_a_claim_may_cover_several_blocks(draft):
    body = draft.body("Before.\n\n{% claim ev.results.ok | any %}\nOne.\n\n- two\n- three\n{% endclaim %}\n\nAfter.")
    assert re.findall(r"<(p|li)><span[^>]*data-claim[^>]*>([^<]*)</span></", body) == [
        ("p", "One."),
        ("li", "two"),
        ("li", "three"),
    ]


def test_a_false_claim_stops_the_build_with_its_values(draft):
    [error] = draft.errors("\n{% claim ev.results.baseline > ev.results.ours %}We lose.{% endclaim %}")
    assert error.startswith("site/index.md:2: The claim is false: 0.5 > 0.5625")


@pytest.mark.parametrize("condition", ["r.seeds > 0.5", "r.seeds > 0.5 and r.p < 1", "r.ok or r.p > 1", "r.p"])
def test_a_claim_is_never_true_by_accident(draft, condition):
    assert "`all`" in draft.errors(f"{R}{{% claim {condition} %}}All of them.{{% endclaim %}}")[0]


def test_a_claim_must_read_evidence(draft):
    assert "reads no evidence" in draft.errors("{% claim 2 > 1 %}Sure.{% endclaim %}")[0]


@pytest.mark.parametrize("constant", ["NaN", "Infinity"])
def test_nan_builds_until_prose_prints_it(draft, constant):
    draft.write("evidence/odd.json", f'{{"good": 1, "bad": {constant}, "both": [1, NaN]}}')
    assert draft.text("{{ ev.odd.good }}") == "1"
    assert "odd.json#/bad is " in draft.errors("{{ ev.odd.bad }}")[0]
    assert "odd.json#/both" in draft.errors("{{ ev.odd.both | max }}")[0]


def test_awkward_numbers_keep_their_digits(draft):
    draft.write("evidence/n.json", '{"big": 9007199254740993, "tiny": 0.00003, "below": -0.0004}')
    assert draft.text("{{ ev.n.big }} {{ ev.n.tiny }} {{ ev.n.below }}") == "9007199254740993 0.00003 −0.0004"


def test_awkward_keys_give_the_data(draft):
    keys = ["items", "values", "keys", "top-1", "val/loss", "a~b", "0.5", "a b"]
    draft.write("evidence/k.json", {key: place for place, key in enumerate(keys)})
    body = draft.body(
        "{{ ev.k.items }} {{ ev.k.values }} {{ ev.k.keys }}" + "".join(f" {{{{ ev.k['{key}'] }}}}" for key in keys[3:])
    )
    pointers = ["items", "values", "keys", "top-1", "val~1loss", "a~0b", "0.5", "a%20b"]
    assert re.findall(r'k.json#/(\S*)">(\d)', body) == [(pointer, str(place)) for place, pointer in enumerate(pointers)]


def test_strings_stay_text(draft, strip):
    nasty = "</script> <b> *x* a | b {{ 1 }} $x$ @who \U000f0001"
    draft.write("evidence/s.json", {"text": nasty, "rows": [{nasty: nasty}]})
    body = draft.body(
        "{{ ev.s.text }}\n\n{{ ev.s.text | lower }}\n\n{{ ('' ~ ev.s.text) | trim }}\n\n{{ [ev.s.text] | join }}\n\n"
        "| h |\n|---|\n| {{ ev.s.text }} |\n\n{{ table(ev.s.rows) }}"
    )
    assert strip(body).count(nasty) == 7
    assert not re.search("<(b|em|math|/script)>", body)


def test_a_file_and_a_folder_may_share_a_name(draft):
    draft.write("evidence/results/more.json", {"x": 4})
    assert draft.text("{{ ev.results.p }} {{ ev.results.more.x }}") == "0.03 4"


def test_files_that_share_a_stem_need_their_whole_name(draft):
    draft.write("evidence/results.csv", "loss\n7\n")
    assert "could be results.csv or results.json" in draft.errors("{{ ev.results.p }}")[0]
    assert draft.text('{{ ev["results.csv"][0].loss }}') == "7"


def test_a_table_is_generated_from_rows(draft, strip):
    draft.write("evidence/log.jsonl", '{"step": 1, "acc": 0.5}\n{"step": 2}\n{"step": 3, "acc": NaN}\n')
    body = draft.body('{{ table(ev.log, {"Step": "step", "Accuracy": "acc | pct(0)"}) }}', strict=True)
    assert strip(body) == "imported Step Accuracy 1 50% 2 – 3 –"
    assert draft.text("{{ table(ev.results.by_seed) }}", strict=True) == "imported loss 0 0.25 10 0.75 2 0.5"
