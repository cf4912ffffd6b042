"""Determines during the interpreter's shutdown whether the program has failed, which Python does not expose."""

import dis
import functools
import sys
import threading
import traceback
from types import CodeType, FrameType
from typing import Any

# The ids of `sys.monitoring` that are not reserved for a debugger, a coverage tool, a profiler or an optimizer.
UNRESERVED_TOOL_IDS = (3, 4)

_has_nonzero_status: bool | None = None


def record_uncaught_exception(error: BaseException | None) -> None:
    global _has_nonzero_status
    if isinstance(error, SystemExit):
        _has_nonzero_status = error.code not in (None, 0)


@functools.cache
def monitor_unwinding() -> None:
    def handle_unwind(_code: CodeType, _offset: int, error: BaseException) -> None:
        # An exception is uncaught once it unwinds the outermost frame.
        if sys._getframe(1).f_back is None:
            record_uncaught_exception(error)

    if sys.version_info >= (3, 12):
        for tool_id in UNRESERVED_TOOL_IDS:
            if sys.monitoring.get_tool(tool_id) is None:
                sys.monitoring.use_tool_id(tool_id, "beamctl")
                sys.monitoring.register_callback(tool_id, sys.monitoring.events.PY_UNWIND, handle_unwind)
                sys.monitoring.set_events(tool_id, sys.monitoring.events.PY_UNWIND)
                return


def trace_outermost_frame() -> None:
    """A thread can set only its own trace function, and has only one, which a debugger or a coverage tool may own."""
    if threading.current_thread() is not threading.main_thread() or sys.gettrace() is not None:
        return
    last_error: BaseException | None = None

    def handle_event(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal last_error
        if event == "exception":
            last_error = argument[1]
        # Unwinding is a "return" event too, at an instruction that does not return.
        elif event == "return" and not dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_"):
            record_uncaught_exception(last_error)
        return handle_event

    *_, (outermost_frame, _line) = traceback.walk_stack(sys._getframe())
    outermost_frame.f_trace = handle_event
    sys.settrace(lambda *_: None)


def track_system_exit(is_job_bounded: bool) -> None:
    """Has a cost at run time, so it is for a program that continues while a job is running."""
    if sys.version_info >= (3, 12):
        monitor_unwinding()
    # Tracing slows the whole main thread, and the wait for a bounded job ends without it.
    elif not is_job_bounded:
        trace_outermost_frame()


def has_program_failed() -> bool:
    if _has_nonzero_status is not None:
        return _has_nonzero_status
    # The interpreter sets `last_value` for an uncaught exception, which does not end an interactive session.
    return hasattr(sys, "last_value") and not hasattr(sys, "ps1")
