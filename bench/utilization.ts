// Measures how many of 64 workers are busy over a 30 s job. The DoFns sleep, so the result needs no more cores.
// --scale multiplies the worker count and the work alike.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type BenchOptions, selectWorkloads } from "./options.js";
import { SCALE_SCRIPT, submitToServer, tempDirectory, type Workload, withWarmServer } from "./runs.js";
import { formatMarkdownTable, formatSeconds, measureMedians } from "./table.js";

const WORKER_COUNT = 64;
const JOB_SECONDS = 30;

export const UTILIZATION_CASES: Workload[] = [
  { script: SCALE_SCRIPT, name: "sleep_stateless", scale: WORKER_COUNT * JOB_SECONDS },
  // A worker runs two stateful bundles at once.
  { script: SCALE_SCRIPT, name: "sleep_stateful", scale: 2 * WORKER_COUNT * JOB_SECONDS },
];

type Sleep = [pid: number, start: number, end: number];

/** Sums, over the workers, the time after `from` during which at least one DoFn slept. `sleeps` are sorted by start. */
function computeBusySeconds(sleeps: readonly Sleep[], from = 0): number {
  const busyUntil = new Map<number, number>();
  let busySeconds = 0;
  for (const [pid, start, end] of sleeps) {
    const previousEnd = busyUntil.get(pid) ?? from;
    busySeconds += Math.max(0, end - Math.max(start, previousEnd));
    busyUntil.set(pid, Math.max(end, previousEnd));
  }
  return busySeconds;
}

/** On few cores, starting the workers takes seconds. This average is from the last worker's first sleep. */
function computeBusyCountAfterStartUp(sleeps: readonly Sleep[]): number {
  const firstStarts = new Map<number, number>();
  for (const [pid, start] of sleeps) firstStarts.getOrInsert(pid, start);
  const from = Math.max(...firstStarts.values());
  return computeBusySeconds(sleeps, from) / (sleeps.at(-1)![2] - from);
}

async function measureRun(workload: Workload, workerCount: number) {
  const { seconds, workersCpu } = await withWarmServer([`--workers=${workerCount}`], (server) =>
    submitToServer(server, workload),
  );
  const path = join(tempDirectory, "sleeps.txt");
  const lines = readFileSync(path, "utf8").trim().split("\n");
  const sleeps = lines.map((line) => line.split(" ").map(Number) as Sleep).sort((a, b) => a[1] - b[1]);
  rmSync(path);
  const busyCount = computeBusySeconds(sleeps) / seconds;
  return { seconds, workersCpu, busyCount, busyCountAfterStartUp: computeBusyCountAfterStartUp(sleeps) };
}

export async function* measureUtilization(options: BenchOptions): AsyncGenerator<string> {
  const workerCount = Math.ceil(WORKER_COUNT * options.scale);
  const rows: string[][] = [];
  for (const workload of selectWorkloads(UTILIZATION_CASES, options)) {
    const medians = await measureMedians(options.runCount, () => measureRun(workload, workerCount));
    rows.push([
      workload.name,
      ...[medians.seconds, medians.workersCpu].map(formatSeconds),
      ...[medians.busyCount, medians.busyCountAfterStartUp].map((count) => count.toFixed(1)),
    ]);
  }
  const header = ["Seconds from submission", "Workers' CPU seconds", "Busy on average", "Once all have started"];
  yield formatMarkdownTable([`${workerCount} workers`, ...header], rows);
}
