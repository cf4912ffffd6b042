// After a job whose workers were forks of the program, the program forks while the next job is still being planned.
import { expect, test } from "vitest";
import { runShellCommand } from "../support/cli.js";
import { copyFixtureDirectory } from "./support.js";

test("each job sees the program's state at its run(), and an unused fork is ended", async () => {
  const { stdout, stderr } = await runShellCommand("beamctl run -o events.jsonl -- python consecutive_jobs.py", {
    cwd: copyFixtureDirectory("programs"),
  });
  expect(stdout.trim().split("\n"), stderr).toEqual([
    "first in fork",
    "second in fork",
    "beamctl did not run the job as submitted",
    "third in fork",
    "loopback in program",
  ]);
});
