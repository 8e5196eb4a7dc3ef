"""The task class of each command."""

from edge.commands import Command, CommandRequest
from edge.decision.tasks.assist import AssistTask
from edge.decision.tasks.come import ComeTask
from edge.decision.tasks.follow import FollowTask
from edge.decision.tasks.go_back import GoBackTask
from edge.decision.tasks.go_to_point import GoToPointTask
from edge.decision.tasks.go_to_position import GoToPositionTask
from edge.decision.tasks.nudge import NudgeTask
from edge.decision.tasks.task import Task
from edge.decision.tasks.throw import ThrowTask

TASK_CLASSES: dict[Command, type[Task]] = {
    Command.GO: GoToPointTask,
    Command.COME: ComeTask,
    Command.FOLLOW: FollowTask,
    Command.BACK: GoBackTask,
    Command.WATCH: ThrowTask,
    Command.ASSIST: AssistTask,
    Command.LEFT: NudgeTask,
    Command.RIGHT: NudgeTask,
    Command.CLOSER: NudgeTask,
    Command.FURTHER: NudgeTask,
}


def select_task_class(request: CommandRequest) -> type[Task]:
    """Return the class that carries out `request`, which is not a stop."""
    return TASK_CLASSES[request.command] if request.target is None else GoToPositionTask
