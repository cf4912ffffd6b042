"""Exits while a job is running. The arguments are its kind, a statement that ends the program, and pipeline options."""

import sys
import time

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.periodicsequence import PeriodicImpulse


def start_job(kind, arguments=()):
    pipeline = beam.Pipeline(options=PipelineOptions(list(arguments), streaming=True))
    if kind == "unbounded":
        pipeline | PeriodicImpulse(fire_interval=1)
    else:
        pipeline | beam.Create([1]) | beam.Map(time.sleep)
    pipeline.run()


def test_leaves_bounded_job():
    start_job("bounded")


def test_leaves_unbounded_job():
    start_job("unbounded")


def test_fails_with_unbounded_job():
    start_job("unbounded")
    raise AssertionError


if __name__ == "__main__":
    start_job(sys.argv[1], sys.argv[3:])
    exec(sys.argv[2])
