// Compares the runner's CPU time on I/O-bound workloads with that of a gRPC echo server under the same traffic.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { getSdkPython } from "../test/support/python.js";
import { type BenchOptions, selectWorkloads } from "./options.js";
import { execute, LOOPBACK, submitToServer, withWarmServer } from "./runs.js";
import { formatMarkdownTable, formatRatio, formatSeconds, measureMedians } from "./table.js";
import { readCpuSeconds } from "./usage.js";

/** On loopback workers each side input lookup is one state request; local workers batch them. */
export const ECHO_CASES = [
  { name: "group_large_values", options: [], what: "500 MB each way", messages: 500, bytes: 1 << 20, inFlight: 8 },
  { name: "side_input_lookups", options: LOOPBACK, what: "20,000 calls", messages: 20_000, bytes: 100, inFlight: 1 },
];

async function measureEchoCpu({ messages, bytes, inFlight }: (typeof ECHO_CASES)[number]): Promise<number> {
  const server = spawn(process.execPath, ["--import=tsx", join(import.meta.dirname, "echo-server.ts")]);
  try {
    const port = Number.parseInt(String(await once(server.stdout, "data")), 10);
    const before = readCpuSeconds(server.pid!);
    const args = [port, messages, bytes, inFlight].map(String);
    await execute(getSdkPython(), [join(import.meta.dirname, "echo_client.py"), ...args]);
    return readCpuSeconds(server.pid!) - before;
  } finally {
    server.kill();
  }
}

export async function* compareEcho(options: BenchOptions): AsyncGenerator<string> {
  const rows: string[][] = [];
  for (const traffic of selectWorkloads(ECHO_CASES, options)) {
    const { runnerCpu, echoCpu } = await measureMedians(options.runCount, async () => {
      const cost = await withWarmServer([], (server) => submitToServer(server, traffic, traffic.options));
      const messages = Math.ceil(traffic.messages * traffic.scale);
      return { runnerCpu: cost.runnerCpu, echoCpu: await measureEchoCpu({ ...traffic, messages }) };
    });
    rows.push([
      traffic.name,
      traffic.scale === 1 ? traffic.what : `${traffic.scale} of ${traffic.what}`,
      formatSeconds(runnerCpu),
      formatSeconds(echoCpu),
      formatRatio(runnerCpu / echoCpu),
    ]);
  }
  yield formatMarkdownTable(["CPU seconds", "Traffic", "Runner", "Bare echo", "Ratio"], rows);
}
