"""The steps of the release that train dictionaries or read through them."""

from nablaframe.studies.pipeline.dictionary_jobs import missing_dictionaries, missing_retraining
from nablaframe.studies.pipeline.formation_jobs import missing_envelopes, missing_names
from nablaframe.studies.pipeline.steps import Step, script

STEPS = (
    Step("dictionaries", ("selection",), missing_dictionaries),
    Step("retraining", ("dictionaries",), missing_retraining),
    Step("forming_names", ("selection",), missing_names),
    Step("envelopes", ("dictionaries",), missing_envelopes),
    script("gate_dictionaries", "retraining"),
    script("gate_names", "dictionaries"),
    script("gate_edges", "dictionaries"),
    script("gate_envelopes", "envelopes"),
    script("edges", "dictionaries"),
    script("steering", "dictionaries"),
    script("tuned_neurons", "dictionaries"),
    script("neuron_reuse", "forming_names"),
)
