"""How many held-out windows a tool should ask for, when it must work on any task."""

from nablaframe.zoo.task import PARTS, Task

TOY_WINDOW = 4096  # Positions × width. No model of the zoo is larger.


def available(task: Task, count: int) -> int:
    """`count`, unless the task holds out fewer windows for each part."""
    return count if task.held_out is None else min(count, len(task.held_out()) // len(PARTS))


def affordable(task: Task, count: int) -> int:
    """The same, or fewer windows of a larger model, so that their activations take no more memory than a toy's."""
    return available(task, max(1, min(count, count * TOY_WINDOW // (task.model.context * task.model.width))))
