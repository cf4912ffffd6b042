// Statistics and Markdown formatting for benchmark results.
export const formatMarkdownRow = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;

export const formatMarkdownTable = (header: readonly string[], rows: readonly (readonly string[])[]): string =>
  [header, header.map((_, column) => (column === 0 ? "---" : "---:")), ...rows].map(formatMarkdownRow).join("\n");

export const geometricMean = (values: readonly number[]): number =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

export const median = (values: readonly number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]!;

/** Calls `measure` `runCount` times, and returns the median of each field. */
export async function measureMedians<Field extends string>(
  runCount: number,
  measure: () => Promise<Record<Field, number>>,
): Promise<Record<Field, number>> {
  const runs: Record<Field, number>[] = [];
  while (runs.length < runCount) runs.push(await measure());
  const fields = Object.keys(runs[0]!) as Field[];
  const entries = fields.map((field) => [field, median(runs.map((run) => run[field]))]);
  return Object.fromEntries(entries);
}

export const formatRatio = (ratio: number): string => `${ratio.toFixed(ratio < 10 ? 2 : 0)}x`;
export const formatPercent = (fraction: number): string => `${(100 * fraction).toFixed(0)}%`;
export const formatSeconds = (value: number): string => value.toFixed(value < 1 ? 3 : 2);
export const formatMegabytes = (value: number): string => `${value.toFixed(0)} MB`;
