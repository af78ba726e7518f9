"""The steps of the release that the viewer reads."""

from nablaframe.studies.pipeline.steps import Step
from nablaframe.studies.pipeline.viewer_jobs import missing_training, missing_views

STEPS = (
    Step("viewer_training", ("selection",), missing_training),
    Step("viewer_views", ("dictionaries",), missing_views),
)
