import re

PASSING = """---
date: 2027-01-03
names: [seed]
---
## 1. Method

In 2023, and on 3 March 2026 (2026-03-03), GPT-2, Pythia-14M and Qwen3.6-35B met pass@1, top-5 and L2 in 3D.
See Figure 3, Figures 5 and 6, Section 2.1, §4, Table 2b, Eq. (3), Result 1 and Python 3.11; seed 0, seeds 1, 2 and 4.
`x = 0.5`, $x^2 + 1$, https://example.org/a/12, [75%]{.literal}, [$p = 0.05$]{.literal} and {{ 12 | literal }}.

1. A list

```
42
```
"""
TYPED = """It reaches 91.3% after 4,000 steps
and 2000 steps, at 3e-4, for $25.

{{ 0.5 | pct }} of {{ 7 }} in Figure 2 and 60% of a 4-layer net, 10x.

| a |
|---|
| −0.25 |

Then $p < 0.05$.^[In 17 notes.] On seed 5.

<div>
Raw 88 <code>1</code>
</div>
"""


def test_years_names_and_marked_numbers_pass(draft):
    assert draft.site(PASSING, strict=True).notes == []


def test_typed_numbers_are_listed_and_stop_a_strict_build(draft):
    errors = draft.errors(TYPED, strict=True)
    assert [" ".join(re.match(r"site/index.md:(\d+): The number (\S+)", error).groups()) for error in errors] == [
        *("1 91.3%", "1 4,000", "2 2000", "2 3e-4", "2 $25", "4 50.0%", "4 7", "4 60%", "4 4", "4 10x", "8 0.25"),
        *("10 0.05", "10 5", "10 17", "13 88"),
    ]
    assert [str(note) for note in draft.site().notes] == errors
