"""Whether calls that overlapped can be put in one order, in which a model gives their results."""
import time
from collections import namedtuple

from calls import outcome

Call = namedtuple("Call", "began ended operation arguments result")
CALLS_SHOWN = 6


def record(subject, operation, arguments):
    began = time.monotonic_ns()
    result = outcome(getattr(subject, operation), *arguments)
    return Call(began, time.monotonic_ns(), operation, arguments, result)


def describe(histories, done, states):
    calls = sorted((call, caller, index < count)
                   for caller, (history, count) in enumerate(zip(histories, done))
                   for index, call in enumerate(history) if abs(index - count) < CALLS_SHOWN)
    origin = calls[0][0].began
    return "\n".join([f"no call can follow those marked *, which may leave {states}", *(
        f"{'*' if is_done else ' '} caller {caller}, {(call.began - origin) // 1000} to "
        f"{(call.ended - origin) // 1000} us: {call.operation}{call.arguments} = {call.result}"
        for call, caller, is_done in calls)])


def find_violation(histories, state, model):
    """Returns None, or a text that shows how far any order gets.

    There is one history for each caller. model(state, operation, *arguments) gives the next state,
    which must be hashable, and the result.
    """
    reached = {((0,) * len(histories), state)}
    for _ in range(sum(map(len, histories))):
        further = set()
        for done, before in reached:
            waiting = {caller: history[done[caller]] for caller, history in enumerate(histories)
                       if done[caller] < len(history)}
            first_end = min(call.ended for call in waiting.values())
            for caller, call in waiting.items():
                after, result = model(before, call.operation, *call.arguments)
                if call.began <= first_end and result == call.result:
                    further.add((done[:caller] + (done[caller] + 1,) + done[caller + 1:], after))
        if not further:
            furthest = max(done for done, _ in reached)
            return describe(histories, furthest,
                            [each for done, each in reached if done == furthest])
        reached = further
    return None
