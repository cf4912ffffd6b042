// Compares the Python workloads on beamctl with the other local runners.
import { availableParallelism } from "node:os";
import type { TestServer } from "../test/support/server.js";
import { type BenchOptions, selectWorkloads } from "./options.js";
import { PEER_NAMES } from "./peers.js";
import {
  type Cost,
  dumpWorkload,
  LOOPBACK,
  PEER_TIMEOUT_SECONDS,
  runWithLoopback,
  submitToServer,
  submitWorkload,
  type Timing,
  timePipe,
  type Workload,
  withWarmServer,
} from "./runs.js";
import {
  formatMarkdownTable,
  formatMegabytes,
  formatPercent,
  formatRatio,
  formatSeconds,
  geometricMean,
} from "./table.js";
import {
  findFastestPeer,
  formatTiming,
  measureMedianRun,
  measureWorkloadPeers,
  PEER_RUNNERS,
  type PeerTimings,
} from "./workload-peers.js";

export const STANDARD_WORKLOADS = [
  "wordcount",
  "group_many_keys",
  "group_large_values",
  "join",
  "sessions",
  "sliding_windows",
  "state_and_timers",
  "side_input_lookups",
  "many_stages",
  "heavy_user_code",
].map((name) => ({ name }));
export const UNTUNED_WORKLOADS = [
  "skewed_keys",
  "one_slow_element",
  "text_files",
  "small_windows",
  "early_triggers",
  "unbounded_source",
].map((name) => ({ name }));
const COLD_SCALE = 4;

interface Row {
  workload: Workload;
  beamctl: Cost;
  peers: PeerTimings;
}

interface LoopbackRow extends Row {
  /** With `run --loopback`. */
  patched: Timing;
  /** With the SDK's own loopback pool. */
  stock: Cost;
}

/** Omits the rows in which every peer failed. */
const computeMean = (values: readonly number[]): number => geometricMean(values.filter(Number.isFinite));

function measureRows<T extends Row>(
  workloads: readonly Workload[],
  options: BenchOptions,
  measure: (server: TestServer, workload: Workload, runCount: number) => Promise<T>,
): Promise<T[]> {
  return withWarmServer([], (server) =>
    Array.fromAsync(selectWorkloads(workloads, options), (workload) => measure(server, workload, options.runCount)),
  );
}

async function measureRow(server: TestServer, workload: Workload, runCount: number): Promise<Row> {
  const beamctl = await measureMedianRun(runCount, () => submitToServer(server, workload));
  return { workload, beamctl, peers: await measureWorkloadPeers(workload, runCount) };
}

/**
 * The loopback runs directly follow Prism's, because the machine's speed varies over minutes. Like Prism's, they have a
 * runner process that has run no other large workload.
 */
async function measureLoopbackRow(server: TestServer, workload: Workload, runCount: number): Promise<LoopbackRow> {
  const row = await measureRow(server, workload, runCount);
  const patched = await measureMedianRun(runCount, () => runWithLoopback(workload));
  const stock = await withWarmServer([], (newServer) =>
    measureMedianRun(runCount, () => submitToServer(newServer, workload, LOOPBACK)),
  );
  return { ...row, patched, stock };
}

function formatWarmTable(rows: readonly Row[]): string {
  const computeFloor = ({ beamctl }: Row): number => beamctl.workersCpu / availableParallelism() + beamctl.clientCpu;
  const computeSpeedup = (row: Row): number => findFastestPeer(row.peers).seconds / row.beamctl.seconds;
  const computeFloorRatio = (row: Row): number => row.beamctl.seconds / computeFloor(row);
  const computeCpuRatio = ({ beamctl }: Row): number => beamctl.runnerCpu / beamctl.workersCpu;
  return formatMarkdownTable(
    ["Seconds", ...PEER_NAMES, "beamctl", "Speed-up", "Floor", "Over floor", "Runner's CPU / SDK's"],
    [
      ...rows.map((row) => [
        row.workload.name,
        ...PEER_NAMES.map((name) => formatTiming(row.peers[name])),
        formatTiming(row.beamctl),
        formatRatio(computeSpeedup(row)),
        formatSeconds(computeFloor(row)),
        formatRatio(computeFloorRatio(row)),
        formatPercent(computeCpuRatio(row)),
      ]),
      [
        "**geometric mean**",
        ...["", "", "", ""],
        `**${formatRatio(computeMean(rows.map(computeSpeedup)))}**`,
        "",
        formatRatio(computeMean(rows.map(computeFloorRatio))),
        formatPercent(computeMean(rows.map(computeCpuRatio))),
      ],
    ],
  );
}

function formatLoopbackTable(rows: readonly LoopbackRow[]): string {
  const results = rows.map(({ workload, peers: { Prism: prism }, patched, stock }) => {
    const speedups = [patched, stock].map(({ seconds }) => (prism?.seconds ?? Number.NaN) / seconds);
    const cells = [
      workload.name,
      formatTiming(prism),
      ...[patched, stock].flatMap((timing, index) => [
        formatTiming(timing),
        prism ? formatRatio(speedups[index]!) : "",
      ]),
      formatSeconds(stock.clientCpu),
      ...[prism, stock].map((cost) => (cost ? formatMegabytes(cost.peakMegabytes) : "")),
    ];
    return { speedups, cells };
  });
  const formatMean = (index: number): string =>
    `**${formatRatio(computeMean(results.map(({ speedups }) => speedups[index]!)))}**`;
  return formatMarkdownTable(
    [
      ...["Loopback, seconds", "Prism", "`run --loopback`", "Speed-up", "The SDK's pool", "Speed-up"],
      ...["SDK's CPU", "Prism's peak", "beamctl's peak"],
    ],
    [
      ...results.map(({ cells }) => cells),
      ["**geometric mean**", "", "", formatMean(0), "", formatMean(1), "", "", ""],
    ],
  );
}

async function measureUnitTest(server: TestServer): Promise<string> {
  const workload = { name: "unit_test", repeat: 30 };
  const timings = [
    await submitWorkload(workload, []),
    await submitToServer(server, workload, LOOPBACK),
    await submitToServer(server, workload),
  ];
  return formatMarkdownTable(
    ["Median of 30 jobs, seconds", "FnApiRunner, 1", "`serve`, the SDK's pool", "`serve`, its own workers"],
    [[workload.name, ...timings.map(formatTiming)]],
  );
}

export async function* compareWorkloads(options: BenchOptions): AsyncGenerator<string> {
  const rows = await measureRows(STANDARD_WORKLOADS, options, measureLoopbackRow);
  if (rows.length === 0) return;
  yield formatWarmTable(rows);
  yield formatLoopbackTable(rows);
  yield withWarmServer([], measureUnitTest);
}

export async function* compareUntuned(options: BenchOptions): AsyncGenerator<string> {
  const rows = await measureRows(UNTUNED_WORKLOADS, options, measureRow);
  if (rows.length > 0) yield formatWarmTable(rows);
}

/** Runs only the peer that is fastest at scale 1. Its time excludes start-up; beamctl's includes it. */
export async function* compareColdStart(options: BenchOptions): AsyncGenerator<string> {
  const results = await Array.fromAsync(selectWorkloads(STANDARD_WORKLOADS, options), async (workload) => {
    const { name: peerName } = findFastestPeer(await measureWorkloadPeers(workload, 1));
    const largeWorkload = { ...workload, scale: COLD_SCALE * workload.scale };
    const peer = await PEER_RUNNERS[peerName](largeWorkload, COLD_SCALE * PEER_TIMEOUT_SECONDS);
    const seconds = await timePipe(await dumpWorkload(largeWorkload));
    const speedup = peer.seconds / seconds;
    return {
      speedup,
      cells: [workload.name, peerName, formatTiming(peer), formatSeconds(seconds), formatRatio(speedup)],
    };
  });
  if (results.length === 0) return;
  const mean = computeMean(results.map(({ speedup }) => speedup));
  yield formatMarkdownTable(
    [`Cold, scale ${COLD_SCALE}, seconds`, "Best peer", "Its time", "`plan \\| run`", "Speed-up"],
    [...results.map(({ cells }) => cells), ["**geometric mean**", "", "", "", `**${formatRatio(mean)}**`]],
  );
}
