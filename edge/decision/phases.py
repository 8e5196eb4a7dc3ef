"""The transitions that the decision state machine allows. docs/architecture.md draws them."""

from edge.messages.state import Phase

TRANSITIONS: dict[Phase, frozenset[Phase]] = {
    Phase.IDLE: frozenset({Phase.WATCHING, Phase.LOOKING, Phase.MANUAL_DRIVE}),
    Phase.WATCHING: frozenset({Phase.LOOKING, Phase.IDLE}),
    # The only way to DRIVING is through LOOKING, so no drive starts without a look for people.
    Phase.LOOKING: frozenset({Phase.TURNING, Phase.REVERSING, Phase.DRIVING, Phase.IDLE}),
    Phase.TURNING: frozenset({Phase.LOOKING, Phase.IDLE}),
    Phase.REVERSING: frozenset({Phase.LOOKING, Phase.IDLE}),
    Phase.DRIVING: frozenset({Phase.LOOKING, Phase.IDLE}),
    Phase.MANUAL_DRIVE: frozenset({Phase.IDLE}),
}


def check_transition(current: Phase, following: Phase) -> None:
    """Raise RuntimeError if TRANSITIONS forbids the change. That ends the service and the trip."""
    if following not in TRANSITIONS[current]:
        raise RuntimeError(f"a task tried to change from {current.name} to {following.name}")
