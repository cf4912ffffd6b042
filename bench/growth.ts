// Measures the slowdown at ten times the input, stages, keys, windows or timers. Each base run takes about 2 s.
import type { BenchOptions } from "./options.js";
import { submitToServer, withWarmServer } from "./runs.js";
import { formatMarkdownTable, formatRatio, formatSeconds } from "./table.js";
import { measureMedianRun } from "./workload-peers.js";

const SERIES: [dimension: string, name: string, scale: number][] = [
  ["input", "wordcount", 0.6],
  ["stages", "many_stages", 1.5],
  ["keys", "group_many_keys", 0.8],
  ["windows", "small_windows", 1],
  ["timers", "state_and_timers", 1.5],
];

export async function* measureGrowth({ runCount }: BenchOptions): AsyncGenerator<string> {
  yield withWarmServer([], async (server) => {
    const rows: string[][] = [];
    for (const [dimension, name, scale] of SERIES) {
      const small = await measureMedianRun(runCount, () => submitToServer(server, { name, scale }));
      const large = await measureMedianRun(runCount, () => submitToServer(server, { name, scale: 10 * scale }));
      rows.push([
        dimension,
        name,
        formatSeconds(small.seconds),
        formatSeconds(large.seconds),
        formatRatio(large.seconds / small.seconds),
      ]);
    }
    return formatMarkdownTable(["Ten times the", "Workload", "Seconds before", "After", "Ratio"], rows);
  });
}
