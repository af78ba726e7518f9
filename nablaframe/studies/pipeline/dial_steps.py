"""The steps of the architecture dial, and of the two questions about induction."""

from nablaframe.studies.pipeline.dial_jobs import missing_carry, missing_removals
from nablaframe.studies.pipeline.slow_jobs import missing_continuations
from nablaframe.studies.pipeline.steps import Step, script

STEPS = (
    Step("dial_runs", (), missing_removals),
    script("dial_removal", "dial_runs", "removal"),
    Step("dial_twins", (), missing_carry),
    script("dial_carry", "dial_twins"),
    Step("slow_runs", ("selection",), missing_continuations),
    script("slow_seeds", "slow_runs"),
    script("plateau", "selection"),
    script("over_steering", "steering"),
)
