"""A submitted job, as its program sees it."""

import base64
import os
import queue
import shutil
import threading
import weakref
from typing import Any

from apache_beam.portability.api import beam_job_api_pb2
from apache_beam.runners.portability import portable_runner
from apache_beam.runners.runner import PipelineState

from beamctl_shim import exceptions, program_exit, reported, testing
from beamctl_shim.connection import current_launch
from beamctl_shim.failures import Failure
from beamctl_shim.fork_safety import FOLLOWER_THREAD_NAME
from beamctl_shim.submission import Submission


def decode_metrics(text: str) -> portable_runner.PortableMetrics:
    results = beam_job_api_pb2.MetricResults.FromString(base64.b64decode(text))
    # The SDK would list each step's timings among the counters, which its own runners do not.
    user_metrics = {
        kind: [info for info in getattr(results, kind) if info.urn.startswith("beam:metric:user:")]
        for kind in ("attempted", "committed")
    }
    return portable_runner.PortableMetrics(beam_job_api_pb2.GetJobMetricsResponse(metrics=user_metrics))


class Result(portable_runner.PipelineResult):
    """Raises the user's own exception, and logs nothing, since beamctl shares the terminal and has said it all."""

    def __init__(self, submission: Submission, job_id: str, loopback_failures: list[Failure], pool: Any, is_bounded: bool) -> None:
        super().__init__(None, job_id, (), ())
        self._state = PipelineState.RUNNING
        self._submission = submission
        self._failures = loopback_failures
        self._pool = pool
        self._prints_report = current_launch.get().get("printsReports", False)
        self._is_cancel_ours = False
        self._is_unbounded_test_job = not is_bounded and testing.is_in_test()
        self._ended = threading.Event()
        self._final_metrics = ""
        # None means that the job has ended.
        self._metrics_replies: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._metrics_lock = threading.Lock()
        self._follower = threading.Thread(target=self._follow, name=FOLLOWER_THREAD_NAME, daemon=True)
        self._follower.start()
        if pool:
            # The workers are our threads. By the time of `atexit`, the SDK can start no more of them.
            threading._register_atexit(self._end_before_exit, weakref.ref(self), os.getpid())

    @staticmethod
    def _end_before_exit(reference: "weakref.ref[Result]", program_pid: int) -> None:
        """Applies the rule of run-program.ts, which cannot act until the process has exited. A fork has no follower."""
        result = reference()
        if result is None or result._ended.is_set() or os.getpid() != program_pid:
            return
        if result._is_unbounded_test_job or program_exit.has_program_failed():
            result._send_request("cancel")
        result._ended.wait()

    @property
    def state(self) -> str:
        return self._state

    def job_id(self) -> str:
        return self._job_id

    def is_in_terminal_state(self) -> bool:
        return self._ended.is_set()

    def cancel(self) -> None:
        if not self._ended.is_set():
            self._is_cancel_ours = True
            self._send_request("cancel")
            self._ended.wait()

    def metrics(self) -> portable_runner.PortableMetrics:
        with self._metrics_lock:
            if not self._ended.is_set():
                self._send_request("metrics")
                if (reply := self._metrics_replies.get()) is not None:
                    return decode_metrics(reply)
        return decode_metrics(self._final_metrics)

    def wait_until_finish(self, duration: float | None = None) -> str:
        try:
            if self._ended.wait(duration / 1000 if duration else None):
                self._follower.join()
        except KeyboardInterrupt as interrupt:
            reported.mark(interrupt)
            raise
        if self._runtime_exception:
            raise self._runtime_exception
        return self._state

    def _send_request(self, request: str) -> None:
        try:
            self._submission.connection.send(request)
        except ConnectionError:
            # The job has just ended, which the follower reports.
            pass

    def _follow(self) -> None:
        state, exception = PipelineState.UNKNOWN, None
        try:
            while (end := self._submission.receive())["type"] != "end":
                self._metrics_replies.put(end["metrics"])
            # The SDK compares states with `is`.
            state, self._final_metrics = getattr(PipelineState, end["state"]), end["metrics"]
            if state == PipelineState.FAILED:
                exception = self._cause(end["error"] or "unknown error")
                if self._prints_report:
                    testing.attach_report(exception, self._job_id, end["error"])
            elif state != PipelineState.DONE and not self._is_cancel_ours:
                exception = RuntimeError(f"Pipeline {self._job_id} ended in state {state}")
            if exception:
                reported.mark(exception)
        except Exception as error:
            exception = exception or error
        finally:
            if self._pool:
                self._pool.close()
            self._submission.close()
            shutil.rmtree(self._submission.exchange, ignore_errors=True)
            self._state, self._runtime_exception = state, exception
            self._ended.set()
            self._metrics_replies.put(None)

    def _cause(self, report: str) -> BaseException:
        """Several bundles may have failed. The job's report tells which of them ended it."""
        raised = [(failure.error, failure.step) for failure in self._failures] or exceptions.load(self._submission.exchange)
        raised.sort(key=lambda pair: str(pair[0]).strip("'\"") not in report)
        # A SystemExit raised here would end the program as if it had succeeded.
        if not raised or not isinstance(raised[0][0], Exception):
            return RuntimeError(f"Pipeline {self._job_id} failed in state FAILED: {report}")
        error = exceptions.name_step(*raised[0])
        if not self._failures:
            error.__cause__ = exceptions.WorkerTraceback(f"\n{report}")
        return error
