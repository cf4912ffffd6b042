"""Writes FOLDER/NAME.pb for each pipeline here: `pipelines.py FOLDER`.

A pipeline talks to its test through files in the folder that the option `marks` names.
"""

import contextlib
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import apache_beam as beam
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.options.value_provider import RuntimeValueProvider
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import userstate
from apache_beam.transforms.periodicsequence import PeriodicImpulse


def mark(name: str) -> Path:
    return Path(RuntimeValueProvider.get_value("marks", str, "."), name)


def die_once(name: str = "killed") -> None:
    with contextlib.suppress(FileExistsError):
        mark(name).touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)


def counted(value: int) -> int:
    beam.metrics.Metrics.counter("test", "seen").inc()
    return value


def wait_for_release(_: object) -> None:
    mark("waiting").touch()
    while not mark("release").exists():
        time.sleep(0.02)


def numbers(p: beam.Pipeline, count: int) -> beam.PCollection:
    return p | beam.Impulse() | "Numbers" >> beam.FlatMap(lambda _: range(count)) | beam.Reshuffle()


def expect_numbers(values: beam.PCollection, count: int) -> None:
    assert_that(values | "Count" >> beam.Map(counted), equal_to(list(range(count))))


def small(p: beam.Pipeline) -> None:
    expect_numbers(numbers(p, 3), 3)


def false_assertion(p: beam.Pipeline) -> None:
    def check(value: int) -> None:
        assert value != 2, "two is not allowed"

    _ = numbers(p, 3) | "CheckNumbers" >> beam.Map(check)


def held(p: beam.Pipeline) -> None:
    """Counts 3, then waits in a later stage."""
    _ = numbers(p, 3) | "Count" >> beam.Map(counted) | "Again" >> beam.Reshuffle() | beam.Map(wait_for_release)


def spinning(p: beam.Pipeline) -> None:
    """Keeps every worker busy, and adds a byte to a file for each 10 ms of CPU that it gets."""

    def spin(_: int) -> None:
        until = time.thread_time() + 0.01
        while time.thread_time() < until:
            pass
        with mark("work").open("a") as work:
            work.write(".")

    _ = numbers(p, 100_000) | beam.Map(spin)


def endless(p: beam.Pipeline) -> None:
    """Is unbounded, and cannot finish a drain until it is released."""

    def keyed(tick: object) -> tuple[str, str]:
        mark("ticking").touch()
        return "key", str(tick)

    ticks = p | PeriodicImpulse(fire_interval=0.1) | beam.Map(keyed)
    _ = ticks | beam.WindowInto(beam.window.FixedWindows(10**10)) | beam.GroupByKey() | beam.Map(wait_for_release)


def fused_stream(p: beam.Pipeline) -> None:
    """Is unbounded, but no unbounded PCollection leaves a stage."""
    _ = p | PeriodicImpulse(fire_interval=0.1) | beam.Map(lambda _: mark("ticking").touch())


def text(p: beam.Pipeline) -> None:
    words = p | "Read" >> beam.io.ReadFromText("in/*.txt", validate=False) | beam.FlatMap(str.split)
    lines = words | beam.combiners.Count.PerElement() | beam.MapTuple("{} {}".format)
    _ = lines | beam.io.WriteToText("out/counts")


def chatty(p: beam.Pipeline) -> None:
    def talk(value: int) -> int:
        print(f"printed {value}", "." * 1000)
        if value % 10 == 0:
            logging.warning("logged %d", value)
        return value

    expect_numbers(numbers(p, 5000) | beam.Map(talk), 5000)


def bulky(p: beam.Pipeline) -> None:
    pairs = numbers(p, 2000) | beam.Map(lambda n: (n, bytes(10_000)))
    expect_numbers(pairs | beam.GroupByKey() | beam.Keys(), 2000)


def killed_mid_bundle(p: beam.Pipeline) -> None:
    """By then the bundle has sent output, and reported its counter."""

    def many(_: bytes) -> Iterator[tuple[int, bytes]]:
        for n in range(1500):
            if n == 1400 and not mark("killed").exists():
                time.sleep(1.5)
                die_once()
            yield counted(n), bytes(10_000)

    groups = p | beam.Impulse() | beam.FlatMap(many) | beam.GroupByKey()
    assert_that(groups | beam.FlatMapTuple(lambda n, values: [n for _ in values]), equal_to(list(range(1500))))


def killed_with_state(p: beam.Pipeline) -> None:
    class Collect(beam.DoFn):
        BAG = userstate.BagStateSpec("bag", beam.coders.VarIntCoder())
        END = userstate.TimerSpec("end", beam.TimeDomain.WATERMARK)

        def process(self, pair, bag=beam.DoFn.StateParam(BAG), end=beam.DoFn.TimerParam(END)):
            bag.add(pair[1])
            end.set(beam.window.GlobalWindow().max_timestamp())
            if pair[1] == 50:
                die_once()

        @userstate.on_timer(END)
        def flush(self, bag=beam.DoFn.StateParam(BAG)):
            yield from bag.read()
            bag.clear()
            die_once("killed in a timer")

    pairs = numbers(p, 100) | beam.Map(lambda n: (n % 5, n)).with_output_types(tuple[int, int])
    expect_numbers(pairs | beam.ParDo(Collect()), 100)


def splitting(p: beam.Pipeline, dies_before_answering: bool) -> None:
    class Tracker(OffsetRestrictionTracker):
        def try_split(self, fraction_of_remainder: float):
            parts = super().try_split(fraction_of_remainder)
            if parts and dies_before_answering:
                die_once()
            if parts:
                mark("split").touch()
            return parts

    class Offsets(beam.DoFn, beam.RestrictionProvider):
        def initial_restriction(self, _: bytes) -> OffsetRange:
            return OffsetRange(0, 1000)

        def create_tracker(self, restriction: OffsetRange) -> Tracker:
            return Tracker(restriction)

        def restriction_size(self, _: bytes, restriction: OffsetRange) -> int:
            return restriction.size()

        def process(self, _: bytes, tracker=beam.DoFn.RestrictionParam()) -> Iterator[int]:
            at = tracker.current_restriction().start
            is_primary = at == 0
            while tracker.try_claim(at):
                yield at
                at += 1
                if not mark("killed").exists():
                    time.sleep(0.1)
                    if is_primary and mark("split").exists():
                        time.sleep(0.3)
                        die_once()

    expect_numbers(p | beam.Impulse() | beam.ParDo(Offsets()), 1000)


def killed_mid_split(p: beam.Pipeline) -> None:
    splitting(p, dies_before_answering=True)


def killed_after_split(p: beam.Pipeline) -> None:
    splitting(p, dies_before_answering=False)


def killed_in_setup(p: beam.Pipeline) -> None:
    class Fragile(beam.DoFn):
        def setup(self) -> None:
            die_once()

        def process(self, value: int) -> list[int]:
            return [value]

    expect_numbers(numbers(p, 100) | beam.ParDo(Fragile()), 100)


def always_killed(p: beam.Pipeline) -> None:
    _ = p | beam.Impulse() | "Crash" >> beam.Map(lambda _: os.kill(os.getpid(), signal.SIGKILL))


PIPELINES = (
    *(small, false_assertion, held, spinning, endless, fused_stream, text, chatty, bulky),
    *(killed_mid_bundle, killed_with_state, killed_mid_split, killed_after_split, killed_in_setup, always_killed),
)

if __name__ == "__main__":
    for build in PIPELINES:
        pipeline = beam.Pipeline(options=PipelineOptions(["--pickle_library=cloudpickle"]))
        build(pipeline)
        Path(sys.argv[1], f"{build.__name__}.pb").write_bytes(pipeline.to_runner_api().SerializeToString())
