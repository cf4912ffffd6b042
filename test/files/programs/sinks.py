"""Writes through each kind of file sink, in the current directory. FAIL=1 fails the job after the sinks finalize."""

import os
import sys
import zlib

import apache_beam as beam
import pyarrow
from apache_beam.io import fileio, tfrecordio
from apache_beam.options.value_provider import StaticValueProvider

AVRO_SCHEMA = {"type": "record", "name": "Row", "fields": [{"name": "text", "type": "string"}]}
SHOULD_FAIL = "FAIL" in os.environ


class RecordCoder(beam.coders.Coder):
    def encode(self, line):
        # The SDK has no CRC32C library without extras, and no test reads the checksums.
        tfrecordio._default_crc32c_fn.fn = zlib.crc32
        return line.encode()


def check_path(path):
    assert not SHOULD_FAIL, path


with beam.Pipeline(argv=sys.argv[1:]) as pipeline:
    lines = pipeline | beam.Create(["new"])
    rows = lines | beam.Map(lambda text: {"text": text})
    lines | "Text" >> beam.io.WriteToText("out/te[x]t", ".txt") | beam.Map(check_path)
    lines | "Custom" >> beam.io.WriteToText("out/custom", shard_name_template=".NN.SS")
    lines | "Fixed" >> beam.io.WriteToText("out/fixed", num_shards=1)
    lines | "Overlap1" >> beam.io.WriteToText("out/overlap")
    # With one empty shard, Beam's `pre_finalize` would delete `overlap-*-of-00001`, in a race with "Overlap1".
    two_lines = lines | beam.FlatMap(lambda text: [text, text])
    two_lines | "Overlap2" >> beam.io.WriteToText("out/overlap", num_shards=2)
    lines | beam.io.WriteToTFRecord(os.path.abspath("out/tfrecord"), RecordCoder())
    rows | beam.io.WriteToAvro("out/avro", AVRO_SCHEMA)
    rows | beam.io.WriteToParquet("out/parquet", pyarrow.schema([("text", pyarrow.string())]))
    lines | "Files" >> fileio.WriteToFiles("out")
    lines | "Destinations" >> fileio.WriteToFiles(
        "out", fileio.destination_prefix_naming(".csv"), lambda line: line, StaticValueProvider(str, "scratch/temp")
    )
