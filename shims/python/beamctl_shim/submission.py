"""Submits a job, and responds to beamctl's requests until it is accepted. See launcher-job.ts."""

import base64
import selectors
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apache_beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_artifact_api_pb2, beam_job_api_pb2, beam_runner_api_pb2
from apache_beam.runners.portability import artifact_service, portable_runner

from beamctl_shim import explicit_options, launcher, program_state, snapshot, testing
from beamctl_shim.connection import Connection, current_launch
from beamctl_shim.relay_reader import RelayReader
from beamctl_shim.worker_context import STATE_FILE_NAME


def handle_staging_request(data: bytes) -> Iterator[Any]:
    request = beam_artifact_api_pb2.ArtifactRequestWrapper.FromString(data)
    create_response = beam_artifact_api_pb2.ArtifactResponseWrapper
    service = artifact_service.ArtifactRetrievalService(artifact_service.BeamFilesystemHandler(None).file_reader)
    if request.HasField("resolve_artifact"):
        yield create_response(resolve_artifact_response=service.ResolveArtifacts(request.resolve_artifact))
    else:
        for chunk in service.GetArtifact(request.get_artifact):
            yield create_response(get_artifact_response=chunk)
        yield create_response(is_last=True)


class Submission:
    """Holds the program's resources for one job, until `close`."""

    def __init__(self, exchange: Path) -> None:
        self.exchange = exchange
        self.connection = Connection(exchange.name, "program")
        self.relay = RelayReader(exchange)
        self._snapshot_pid: int | None = None

    def submit(self, proto: beam_runner_api_pb2.Pipeline, options: PipelineOptions) -> str:
        """Returns the job's id."""
        is_remote = current_launch.get().get("isRemote", False)
        explicit_values = options.get_all_options(drop_default=True, retain_unknown_options=is_remote)
        # The SDK's default is 0 and beamctl's is not, so an explicit 0 must arrive.
        if explicit_options.is_cache_size_explicit(options):
            explicit_values.setdefault(explicit_options.CACHE_OPTION, 0)
        request = beam_job_api_pb2.PrepareJobRequest(
            job_name=testing.get_test_id() or Path(sys.argv[0]).stem.strip("-") or "job",
            pipeline=proto,
            pipeline_options=portable_runner.JobServiceHandle.encode_pipeline_options(explicit_values),
        )
        request_path = self.exchange / "request.pb"
        request_path.write_bytes(request.SerializeToString())
        # Another runner starts its workers only after it has accepted the job.
        if is_remote:
            self._export_state()
        while True:
            match self.receive():
                case {"type": "describe"}:
                    self.connection.send({"requestPath": str(request_path), **describe_interpreter()})
                case {"type": "stage", "base64": data}:
                    for response in handle_staging_request(base64.b64decode(data)):
                        self.connection.send(base64.b64encode(response.SerializeToString()).decode())
                case {"type": "fork"}:
                    reply = snapshot.fork_snapshot(self.exchange.name, self.relay.open())
                    self._snapshot_pid = reply.get("pid")
                    self.connection.send(reply)
                case {"type": "export"}:
                    self._export_state()
                    self.connection.send(None)
                case {"type": "accepted", "jobId": job_id}:
                    request_path.unlink()
                    return str(job_id)
                case message:
                    raise RuntimeError(f"beamctl did not run the job as submitted: {message['message']}")

    def receive(self) -> dict[str, Any]:
        """Waits for beamctl's next message, and relays the workers' output meanwhile."""
        selector = selectors.PollSelector()
        for descriptor in (self.connection.descriptor, self.relay.descriptor):
            if descriptor is not None:
                selector.register(descriptor, selectors.EVENT_READ)
        while not self.connection.has_buffered_message:
            if any(key.fd == self.connection.descriptor for key, _ in selector.select()):
                break
            self.relay.deliver_messages()
        return self.connection.receive()

    def close(self) -> None:
        self.connection.close()
        self.relay.close()
        if self._snapshot_pid:
            snapshot.end_snapshot(self._snapshot_pid)

    def _export_state(self) -> None:
        (self.exchange / STATE_FILE_NAME).write_bytes(program_state.export_live_state(self.relay.open()))


def describe_interpreter() -> dict[str, object]:
    interpreter = {
        "executable": sys.executable,
        "runtime": f"{sys.version_info.major}.{sys.version_info.minor}",
        "version": apache_beam.__version__,
        "packages": None,
    }
    return {"interpreter": interpreter, "startupVariables": launcher.STARTUP_VARIABLES}
