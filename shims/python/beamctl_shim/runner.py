"""The runner that the launcher gives to a program's pipelines. It submits them to the beamctl that started it."""

import copy
import functools
import inspect
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from apache_beam import Pipeline
from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions, StandardOptions
from apache_beam.portability import common_urns, python_urns
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.runner import PipelineResult, PipelineRunner
from apache_beam.transforms import environments, ptransform

from beamctl_shim import context, dependencies, main_module, patches, program_exit, testing
from beamctl_shim.connection import LAUNCH, Launch, current_launch
from beamctl_shim.failures import Failure
from beamctl_shim.loopback import Pool
from beamctl_shim.pipeline_options import remove_beamctl_options
from beamctl_shim.result import Result
from beamctl_shim.submission import Submission


def get_launch_directory() -> Path:
    return Path(current_launch.get()["directory"])


def gather_dependencies(options: PipelineOptions, tmp_dir: str | None = None) -> Any:
    launch = current_launch.get()
    # Without the launch hook, the program's other runners are unchanged.
    if not launch:
        return dependencies.sdk_dependencies(options, tmp_dir)
    saves_state = launch["capture"] or launch.get("savesJobs", False)
    return dependencies.gather(options, tmp_dir or get_launch_directory(), saves_state)


patch_program = functools.cache(patches.patch_program)

# The SDK's own makes a temporary folder for each job and never removes it.
environments.python_sdk_dependencies = gather_dependencies
main_module.send_cached_functions_by_value()
if LAUNCH.get("optimizesSdk"):
    patch_program()


def is_under_debugger() -> bool:
    """PyCharm and VS Code use pydevd, whose breakpoints apply only in this process."""
    pydevd = sys.modules.get("pydevd")
    return pydevd is not None and pydevd.get_global_debugger() is not None


def is_eager(pipeline: Pipeline) -> bool:
    """Whether it is `[1, 2] | Map(f)`, whose result comes back through a variable of this process."""
    return (os.getpid(), id(pipeline)) in ptransform._pipeline_materialization_cache


def is_bounded(proto: beam_runner_api_pb2.Pipeline) -> bool:
    unbounded = beam_runner_api_pb2.IsBounded.UNBOUNDED
    return all(pcollection.is_bounded != unbounded for pcollection in proto.components.pcollections.values())


class BeamctlRunner(PipelineRunner):
    def __init__(self, replaced: str) -> None:
        # On these, `run` returns when a batch job is over, and programs rely on that.
        self._blocks = any(name in replaced.lower() for name in ("direct", "fnapi", "beamctl"))

    def default_pickle_library_override(self) -> str:
        return "cloudpickle"

    def resolve_launch(self, options: PipelineOptions) -> Launch:
        """Selects the beamctl that receives a job."""
        return LAUNCH

    def run_pipeline(self, pipeline: Pipeline, options: PipelineOptions) -> PipelineResult:
        token = current_launch.set(self.resolve_launch(options))
        try:
            return self._submit_pipeline(pipeline, options)
        finally:
            current_launch.reset(token)

    def _submit_pipeline(self, pipeline: Pipeline, options: PipelineOptions) -> PipelineResult:
        launch = current_launch.get()
        if launch.get("optimizesSdk"):
            patch_program()
        if launch["capture"] and is_eager(pipeline):
            return inspect.unwrap(FnApiRunner.run_pipeline)(FnApiRunner(), pipeline, options)
        options.view_as(StandardOptions).runner = None
        options = copy.deepcopy(options)
        remove_beamctl_options(options)
        portable = options.view_as(PortableOptions)
        if launch["capture"]:
            # The program will be gone when the job runs.
            portable.environment_type = None if portable.environment_type == "LOOPBACK" else portable.environment_type
        elif is_eager(pipeline) or launch.get("loopback", testing.is_in_test() or is_under_debugger()):
            portable.environment_type = "LOOPBACK"
        elif launch.get("loopback") is False and portable.environment_type == "LOOPBACK":
            portable.environment_type = None
        if not launch.get("recordsFingerprints"):
            return super().run_pipeline(pipeline, options)
        from beamctl_shim.fingerprint import recorder

        with recorder.collect_pickled_objects():
            return super().run_pipeline(pipeline, options)

    def run_portable_pipeline(self, proto: beam_runner_api_pb2.Pipeline, options: PipelineOptions) -> PipelineResult:
        launch = current_launch.get()
        exchange = Path(tempfile.mkdtemp(dir=get_launch_directory()))
        record = context.describe_program(launch["command"], None if launch["capture"] else exchange)
        proto.display_data.add(urn=context.CONTEXT_URN, payload=record)
        if launch.get("recordsFingerprints"):
            from beamctl_shim.fingerprint import recorder

            recorder.add_fingerprints(proto, None if launch["capture"] else exchange)
        failures: list[Failure] = []
        pool = start_pool(proto, failures)
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        is_job_bounded = is_bounded(proto)
        submission = Submission(exchange)
        try:
            result = Result(submission, submission.submit(proto, options), failures, pool, is_job_bounded)
        except BaseException:
            submission.close()
            if pool:
                pool.close()
            raise
        standard = options.view_as(StandardOptions)
        try:
            if self._blocks and is_job_bounded and not (standard.streaming or standard.no_wait_until_finish):
                result.wait_until_finish()
        finally:
            if not result.is_in_terminal_state():
                program_exit.track_system_exit(is_job_bounded)
        return result


def start_pool(proto: beam_runner_api_pb2.Pipeline, failures: list[Failure]) -> Pool | None:
    pool = None
    for environment in proto.components.environments.values():
        if environment.urn == python_urns.EMBEDDED_PYTHON_LOOPBACK:
            pool = pool or Pool(failures.append)
            environment.urn = common_urns.environments.EXTERNAL.urn
            payload = beam_runner_api_pb2.ExternalPayload(endpoint={"url": pool.address}, params={"beamctl_samples": "yes"})
            environment.payload = payload.SerializeToString()
    return pool


def runner_in_place_of(runner: Any, options: Any, argv: Any) -> Any:
    if isinstance(runner, BeamctlRunner) or not isinstance(runner, (str, PipelineRunner, type(None))):
        return runner
    if runner is None and (isinstance(options, PipelineOptions) or isinstance(argv, list)):
        runner = (options or PipelineOptions(argv)).view_as(StandardOptions).runner
    name = type(runner).__name__ if isinstance(runner, PipelineRunner) else runner or "DirectRunner"
    names = [kind.__name__ for kind in type(runner).__mro__] if isinstance(runner, PipelineRunner) else [name]
    # These draw or cache a pipeline, and are not ways to submit one.
    if not any(each.rpartition(".")[2].lower().removesuffix("runner") in ("interactive", "render") for each in names):
        return BeamctlRunner(name)
    # For an underlying FlinkRunner, the interactive runner would create a cluster before it submits.
    if underlying_runner := getattr(runner, "_underlying_runner", None):
        runner._underlying_runner = runner_in_place_of(underlying_runner, None, None)
    return runner


def adopt_temporary_folder(pipeline: Pipeline) -> None:
    """Puts it where beamctl removes it, since a captured or killed program cannot tidy up."""
    os.rmdir(pipeline.local_tempdir)
    pipeline.local_tempdir = tempfile.mkdtemp(dir=get_launch_directory())
