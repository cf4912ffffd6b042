"""The runner for a program that beamctl did not start."""

import json
import os

from apache_beam.options.pipeline_options import PipelineOptions

from beamctl import server, toolkit

toolkit.load_shim()

from beamctl_shim import connection, launcher, module_tracker, runner  # noqa: E402
from beamctl_shim.pipeline_options import BeamctlOptions  # noqa: E402

module_tracker.start_tracking()
launcher.stabilize_dataframe_ids()


class BeamctlRunner(runner.BeamctlRunner):
    """Runs pipelines on beamctl, which it starts on first use and which exits with this process."""

    def __init__(self) -> None:
        super().__init__("BeamctlRunner")

    def resolve_launch(self, options: PipelineOptions) -> connection.Launch:
        if launch := super().resolve_launch(options):
            return launch
        flags = server.split_flags(options.view_as(BeamctlOptions).beamctl_flags)
        variables = server.get_or_start_server(flags).variables
        # Workers inherit this environment, and must not reach beamctl through an HTTP proxy.
        os.environ["no_grpc_proxy"] = variables["no_grpc_proxy"]
        return dict(json.loads(variables["BEAMCTL_LAUNCH"]))
