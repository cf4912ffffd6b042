// Projects from CPU time how many workers the runner can feed: the workers' CPU time over its busiest thread's.
import type { TestServer } from "../test/support/server.js";
import { type BenchOptions, selectWorkloads } from "./options.js";
import { SCALE_SCRIPT, submitToServer, type Workload, withWarmServer } from "./runs.js";
import { formatMarkdownTable, formatSeconds, measureMedians } from "./table.js";
import { readThreadCpuSeconds } from "./usage.js";

/** Each takes stock workers several CPU seconds. */
export const SATURATION_CASES: Workload[] = [
  { script: SCALE_SCRIPT, name: "timers", scale: 0.3 },
  { script: SCALE_SCRIPT, name: "fixed_windows", scale: 0.3 },
  { script: SCALE_SCRIPT, name: "sessions_of_one_key", scale: 0.2 },
  { script: SCALE_SCRIPT, name: "early_trigger_keys", scale: 0.1 },
  { script: SCALE_SCRIPT, name: "log_records", scale: 0.1 },
  { script: SCALE_SCRIPT, name: "state_cells", scale: 0.005 },
  { name: "wordcount" },
  { name: "group_many_keys" },
  { name: "group_large_values" },
  { name: "join" },
  { name: "sessions" },
  { name: "sliding_windows" },
  { name: "state_and_timers", scale: 0.5 },
  { name: "side_input_lookups" },
  { name: "many_stages" },
  { name: "heavy_user_code", scale: 0.5 },
];
/** The sizes of the run that has V8 compile the workload's code paths, and of the run that measures start-up. */
const [WARM_UP_FRACTION, START_UP_FRACTION] = [1 / 4, 1 / 50];
/** A smaller difference between two runs is noise, and can be negative. */
const MIN_THREAD_SECONDS = 0.02;

interface CpuSeconds {
  workers: number;
  busiestThread: number;
}

async function measureCpu(server: TestServer, workload: Workload): Promise<CpuSeconds> {
  const before = readThreadCpuSeconds(server.pid);
  const { workersCpu } = await submitToServer(server, workload);
  const threadSeconds = [...readThreadCpuSeconds(server.pid)].map(([id, seconds]) => seconds - (before.get(id) ?? 0));
  return { workers: workersCpu, busiestThread: Math.max(...threadSeconds) };
}

/** Both sides are less the same pipeline on little input, which has the cost of planning and of starting workers. */
async function measureNetCpu(
  server: TestServer,
  workload: Workload & { scale: number },
  runCount: number,
): Promise<CpuSeconds> {
  const measureFraction = (fraction: number) => measureCpu(server, { ...workload, scale: fraction * workload.scale });
  await measureFraction(WARM_UP_FRACTION);
  return measureMedians(runCount, async () => {
    const startUp = await measureFraction(START_UP_FRACTION);
    const total = await measureFraction(1);
    return { workers: total.workers - startUp.workers, busiestThread: total.busiestThread - startUp.busiestThread };
  });
}

function formatCells({ workers, busiestThread }: CpuSeconds): string[] {
  const threadSeconds = Math.max(busiestThread, MIN_THREAD_SECONDS);
  const [below, above] = busiestThread < MIN_THREAD_SECONDS ? ["< ", "> "] : ["", ""];
  return [formatSeconds(workers), below + formatSeconds(threadSeconds), above + (workers / threadSeconds).toFixed(1)];
}

export async function* measureSaturation(options: BenchOptions): AsyncGenerator<string> {
  const workloads = selectWorkloads(SATURATION_CASES, options);
  const rows = workloads.map(({ name }) => [name]);
  for (const flags of [["--set=sdk.optimizations=false"], []])
    await withWarmServer(["--memory=256MB", ...flags], async (server) => {
      for (const [index, workload] of workloads.entries())
        rows[index]!.push(...formatCells(await measureNetCpu(server, workload, options.runCount)));
    });
  const columns = ["Stock workers", "Compiled workers"].flatMap((name) => [name, "Runner's busiest thread", "Ratio"]);
  yield formatMarkdownTable(["CPU seconds", ...columns], rows);
}
