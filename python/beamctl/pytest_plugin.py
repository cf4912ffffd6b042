"""`pytest --beamctl`: starts beamctl, and installs the launch hook as if `beamctl run -- pytest` had been run."""

import os
import shlex
from argparse import Namespace
from collections.abc import Generator

import pytest

# A process can call `pytest.main` repeatedly, but the launch hook is installed once.
_started_flags: list[str] | None = None


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("beamctl")
    group.addoption("--beamctl", action="store_true", help="Run every Apache Beam pipeline on beamctl.")
    group.addoption("--beamctl-variant", metavar="NAME", help="With --beamctl, the variant, such as stress.")
    group.addoption("--beamctl-flags", metavar="FLAGS", help="With --beamctl, more flags of `beamctl run`.")


def start_beamctl(options: Namespace) -> None:
    global _started_flags
    if not options.beamctl:
        if options.beamctl_flags or options.beamctl_variant:
            raise pytest.UsageError("--beamctl-variant and --beamctl-flags require --beamctl")
        return
    from beamctl import server, toolkit

    flags = server.split_flags(options.beamctl_flags)
    if options.beamctl_variant:
        flags.append(f"--variant={options.beamctl_variant}")
    if _started_flags is not None:
        if flags != _started_flags:
            raise pytest.UsageError(f"this process has already started beamctl with the flags {_started_flags}")
        return
    if "BEAMCTL_LAUNCH" in os.environ:
        # An xdist worker inherits the hook from its controller, which has applied the flags.
        if flags and "PYTEST_XDIST_WORKER" not in os.environ:
            raise pytest.UsageError(f"pass {shlex.join(flags)} to the `beamctl run` that started pytest")
        return

    os.environ.update(server.get_or_start_server(["--test-runner", *flags]).variables)
    _started_flags = flags
    toolkit.load_shim()
    from beamctl_shim import launcher, propagation

    launcher.install()
    propagation.install_propagation()


# An old-style wrapper, which pytest 7 supports too.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)  # type: ignore[untyped-decorator]
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, None]:
    """Runs before a conftest.py can create a pipeline, and before pytest redirects standard error."""
    try:
        start_beamctl(early_config.known_args_namespace)
    except (RuntimeError, ValueError) as error:
        raise pytest.UsageError(str(error)) from None
    yield
