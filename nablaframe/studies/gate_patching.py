"""Gates G4.2 and G4.3: patching finds induction's mechanism, and two-hop's query patch has a quiet control."""

import numpy as np

from nablaframe.meters.behaviour import accuracy
from nablaframe.meters.induction_heads import attention_to_targets, induction_patch
from nablaframe.meters.query_patch import QUERY, query_patch
from nablaframe.model import Replace
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.checks import at_least, at_most
from nablaframe.studies.pipeline.timeline import RATE_WINDOWS
from nablaframe.zoo import induction, two_hop

catalog = Catalog()

bar, models = catalog.bar("g4_2"), catalog.pair("induction", catalog.specimen("induction"))
trained, windows = models["trained"], induction.TASK.windows("choose", RATE_WINDOWS)
attention = {kind: attention_to_targets(model, windows) for kind, model in models.items()}
zeroed = [
    Replace(f"blocks.{block}.attn.hook_z", 0, units=np.flatnonzero(heads >= bar["attention"]).tolist())
    for block, heads in enumerate(attention["trained"])
]
whole, without = (accuracy(trained, induction.TASK, RATE_WINDOWS, edits) for edits in ([], zeroed))
follows = {
    kind: np.array([induction_patch(model, at, bar["period"], RATE_WINDOWS) for at in bar["positions"]]).mean(-1)
    for kind, model in models.items()
}
catalog.record_gate(
    "g4_2",
    [
        at_least("the best head's attention to the targets", attention["trained"].max(), bar["attention"]),
        at_least(
            "accuracy above chance lost without such heads",
            (whole - without) / (whole - 1 / induction.VOCABULARY),
            bar["removed"],
        ),
        at_least(
            "the patch follows after block 0, worst position",
            follows["trained"][:, 0].min(),
            bar["follows_after_block_0"],
        ),
        at_most(
            "the patch follows after block 1, worst position",
            follows["trained"][:, 1].max(),
            bar["follows_after_block_1"],
        ),
    ],
    attention=attention,
    follows=follows,
)

bar, windows = catalog.bar("g4_3"), two_hop.TASK.windows("score", RATE_WINDOWS)
sites = {"the query": QUERY, "the facts": tuple(range(two_hop.QUERY_AT)), "both": tuple(range(two_hop.ANSWER_AT))}
patches = {
    kind: query_patch(model, windows, list(sites.values()))
    for kind, model in catalog.pair("two-hop", catalog.specimen("two-hop")).items()
}
least = {
    kind: {name: min(row.control for row in rows if row.at == at) for name, at in sites.items()}
    for kind, rows in patches.items()
}
catalog.record_gate(
    "g4_3",
    [
        at_least(f"predictions that the control leaves at {name}, worst block", kept, bar["unchanged"])
        for name, kept in least["trained"].items()
    ],
    twin=least["twin"],
    patches={kind: [row for row in rows if row.at == QUERY] for kind, rows in patches.items()},
)
