"""The trace of a run: what each checkpoint computes on one held-out window."""

from collections.abc import Sequence

from nablaframe.model import passes
from nablaframe.training.run import Run
from nablaframe.training.traces import Trace
from nablaframe.zoo import Task


def usual_hooks(layers: int) -> list[str]:
    return [*(f"blocks.{block}.attn.hook_pattern" for block in range(layers)), "logits"]


def trace_checkpoints(run: Run, task: Task, hooks: Sequence[str] = ()) -> None:
    """Adds to RUN/trace what it lacks, so a run that was resumed, or trained without it, gets the same tensors."""
    trace, tokens = Trace(run.folder / "trace", create=True), task.windows("score", 1)[:, :-1]
    for event in run.events():
        if lacking := sorted(set(hooks or usual_hooks(task.model.layers)) - set(trace.hooks(event.step))):
            found = passes.run(run.checkpoint(event.step), tokens, read=lacking)
            trace.record(event.step, {"tokens": tokens, **found}, loss=event.loss, state_hash=event.state_hash)
