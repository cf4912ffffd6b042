// Prints the tables of docs/performance.md; see USAGE. It reads /proc, so it needs Linux.
import { availableParallelism, cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { GO_SDK_VERSION } from "../test/support/go.js";
import { getSdkPython } from "../test/support/python.js";
import { measureCache } from "./cache.js";
import { measureCheckpointCost } from "./checkpoints.js";
import { timeCommands } from "./commands.js";
import { compareEcho, ECHO_CASES } from "./echo.js";
import { measureEndurance } from "./endurance.js";
import { measureGrowth } from "./growth.js";
import { compareInterfaces } from "./interfaces.js";
import { MEMORY_CASES, measureMemory, measureSpillCost } from "./memory.js";
import { type BenchOptions, filterByName, SIZES } from "./options.js";
import { PEER_NAMES } from "./peers.js";
import { timePlanning } from "./plan.js";
import { comparePorts } from "./ports.js";
import { PROGRAMS } from "./program-catalog.js";
import { comparePrograms } from "./programs.js";
import { execute } from "./runs.js";
import { measureSaturation, SATURATION_CASES } from "./saturation.js";
import { compareFlink } from "./scaling.js";
import { compareSmallJobs, SUITES } from "./small-jobs.js";
import { measureSpillingStream } from "./spilling-stream.js";
import { measureStreaming } from "./streaming.js";
import { measureUtilization, UTILIZATION_CASES } from "./utilization.js";
import {
  compareColdStart,
  compareUntuned,
  compareWorkloads,
  STANDARD_WORKLOADS,
  UNTUNED_WORKLOADS,
} from "./workloads.js";

const SECTIONS = new Map<string, (options: BenchOptions) => Iterable<string> | AsyncIterable<string>>([
  ["programs", comparePrograms],
  ["small-jobs", compareSmallJobs],
  ["interfaces", compareInterfaces],
  ["checkpoints", measureCheckpointCost],
  ["peers", compareWorkloads],
  ["cold", compareColdStart],
  ["untuned", compareUntuned],
  ["ports", comparePorts],
  ["cache", measureCache],
  ["growth", measureGrowth],
  ["memory", measureMemory],
  ["spill-cost", measureSpillCost],
  ["saturation", measureSaturation],
  ["utilization", measureUtilization],
  ["spilling-stream", measureSpillingStream],
  ["streaming", measureStreaming],
  ["planning", timePlanning],
  ["commands", timeCommands],
  ["echo", compareEcho],
  ["endurance", measureEndurance],
  ["flink", compareFlink],
]);

const COMMANDS = [...PROGRAMS, ...SUITES];
const WORKLOADS = [
  ...STANDARD_WORKLOADS,
  ...UNTUNED_WORKLOADS,
  ...MEMORY_CASES,
  ...SATURATION_CASES,
  ...UTILIZATION_CASES,
  ...ECHO_CASES,
];
const USAGE = `Usage: npm run bench -- [SECTION...] [GLOB...] [--scale X] [--runs N] [--size ${SIZES.join("|")}] [--peers N]
Sections: ${[...SECTIONS.keys()].join(", ")}
Programs: ${COMMANDS.map(({ name }) => name).join(", ")}
Workloads: ${[...new Set(WORKLOADS.map(({ name }) => name))].join(", ")}
Globs select programs and workloads. --scale multiplies the sizes of workloads and of cache's slow job.
The other options apply to programs, small-jobs, interfaces, ports, cache and checkpoints.
There, and in peers, untuned, growth, saturation, utilization and echo, a figure is the median of --runs runs (3).
--peers N runs only the N peers that are likely to be the fastest.`;

function parseCommandLine(): { names: string[]; options: BenchOptions } {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      scale: { type: "string", default: "1" },
      runs: { type: "string", default: "3" },
      size: { type: "string", default: "default" },
      peers: { type: "string", default: String(PEER_NAMES.length) },
    },
  });
  const size = SIZES.find((name) => name === values.size);
  if (!size) throw new Error(`Unknown --size ${values.size}.`);
  if (!/^[1-9]\d*$/.test(values.runs)) throw new Error(`--runs must be a positive integer, not ${values.runs}.`);
  if (!/^\d+$/.test(values.peers)) throw new Error(`--peers must be a non-negative integer, not ${values.peers}.`);
  const scale = Number(values.scale);
  if (!(scale > 0)) throw new Error(`--scale must be a positive number, not ${values.scale}.`);
  const { names = [...SECTIONS.keys()], patterns = [] } = Object.groupBy(positionals, (argument) =>
    SECTIONS.has(argument) ? "names" : "patterns",
  );
  const unmatched = patterns.find((pattern) => filterByName([...COMMANDS, ...WORKLOADS], [pattern]).length === 0);
  if (unmatched !== undefined) throw new Error(`No section, program or workload matches ${unmatched}.`);
  if (patterns.length > 0 && patterns.length === positionals.length) throw new Error("A glob needs a section.");
  return { names, options: { runCount: Number(values.runs), size, scale, peerCount: Number(values.peers), patterns } };
}

let commandLine: ReturnType<typeof parseCommandLine>;
try {
  commandLine = parseCommandLine();
} catch (error) {
  console.error(`${(error as Error).message}\n${USAGE}`);
  process.exit(2);
}
const { names, options } = commandLine;

const versions = "import apache_beam, platform; print(apache_beam.__version__, 'on Python', platform.python_version())";
const python = (await execute(getSdkPython(), ["-c", versions])).stdout.trim();
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`${machine}; Node ${process.versions.node}, Beam ${python}, Prism ${GO_SDK_VERSION}.`);
for (const name of names) {
  console.log(`\n## ${name}`);
  // A part that is a single table row continues the previous table.
  for await (const part of SECTIONS.get(name)!(options)) console.log(/^\|.*$/.test(part) ? part : `\n${part}`);
}
