import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listFilesRecursively, waitUntil } from "../job/observation.js";
import { getPipelineFile } from "../job/pipelines.js";
import { startBeamctl } from "./beamctl-process.js";

test("Ctrl-C drains an unbounded job, and a second one cancels it", async () => {
  const run = startBeamctl(["run", getPipelineFile("endless")]);
  await run.waitForMarker("ticking");
  run.child.kill("SIGINT");
  // Only a drain closes the window.
  await run.waitForMarker("waiting");
  expect(run.text.stderr).toContain("draining; Ctrl-C again cancels");
  run.child.kill("SIGINT");
  expect(await run.end()).toMatchObject({ status: 130, last: { type: "end", state: "CANCELLED" } });
});

test("Ctrl-C drains a stream whose source is fused with its consumers", async () => {
  const run = startBeamctl(["run", getPipelineFile("fused_stream")]);
  await run.waitForMarker("ticking");
  run.child.kill("SIGINT");
  expect(await run.end()).toMatchObject({ last: { type: "end", state: "DRAINED" } });
});

test("after SIGKILL the workers exit, and the next run removes the orphaned temporary files", async () => {
  const killed = startBeamctl(["run", getPipelineFile("held")]);
  await killed.waitForMarker("waiting");
  killed.child.kill("SIGKILL");
  await waitUntil(() => killed.listRunningDescendants().length === 0);
  expect(listFilesRecursively(killed.temp)).not.toEqual([]);

  const next = startBeamctl(["run", getPipelineFile("held")], { temp: killed.temp });
  writeFileSync(join(next.directory, "release"), "");
  expect(await next.end()).toMatchObject({ status: 0 });
});
