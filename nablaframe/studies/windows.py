"""Two-hop's windows: three real ones to show, and what ignoring the query can score on them all."""

from nablaframe.meters.shortcut import answers_allowed, ceiling, chains_ending
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.zoo.two_hop import OBJECTS, TASK

SAMPLE = 100_000

windows = TASK.windows("choose", SAMPLE)
allowed, best = answers_allowed(windows), ceiling(windows)
shown = windows[[(allowed == count).argmax() for count in (1, 2, 3)]]
examples = [
    {
        "tokens": window,
        **{name: TASK.values(name, window[None])[0, 0] for name in TASK.variables},
        "answers": window[OBJECTS][ends > 0],
    }
    for window, ends in zip(shown, chains_ending(shown), strict=True)
]
ceilings = {"all": best.mean(), "one_answer": best[allowed == 1].mean(), "several_answers": best[allowed > 1].mean()}

catalog = Catalog()
catalog.record("results/window.json", {"windows": examples, "token_names": TASK.token_names})
catalog.record(
    "results/ceiling.json", {"windows": SAMPLE, "one_answer_share": (allowed == 1).mean(), "ceiling": ceilings}
)
