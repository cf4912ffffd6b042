// A program's exit waits for its running jobs or cancels them, also if their workers are the program's own threads.
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory, runShellCommand } from "../support/cli.js";
import { getSdkPython, ROOT } from "../support/python.js";
import { parseEventsOfType } from "./support.js";

async function runProgram(line: string) {
  const cwd = createTempDirectory();
  cpSync(join(ROOT, "test", "wheel", "programs", "running_job.py"), join(cwd, "running_job.py"));
  const { status } = await runShellCommand(`beamctl run -o events.jsonl ${line}`, { cwd });
  const events = parseEventsOfType(readFileSync(join(cwd, "events.jsonl"), "utf8"), "end");
  return { status, states: events.map(({ state }) => state) };
}

const START_FORK = "import multiprocessing; multiprocessing.get_context('fork').Process(target=int).start()";

test.each([
  ["unbounded", "raise KeyError", 1, "CANCELLED"],
  ["unbounded", "sys.exit(3)", 3, "CANCELLED"],
  ["unbounded", "raise SystemExit('message')", 1, "CANCELLED"],
  ["bounded", "sys.exit(0)", 0, "DONE"],
  ["bounded", "import contextlib\nwith contextlib.suppress(SystemExit): (lambda: sys.exit(1))()", 0, "DONE"],
  ["bounded", START_FORK, 0, "DONE"],
])("the end of a loopback job that is %s, after %j", async (kind, statement, status, state) => {
  const result = await runProgram(`--loopback -- python running_job.py ${kind} "${statement}"`);
  expect(result).toEqual({ status, states: [state] });
});

test.for(
  ["--loopback", "--no-loopback"].flatMap((flag) => [
    [flag, "leaves_bounded_job", 0, "DONE"],
    [flag, "leaves_unbounded_job", 0, "CANCELLED"],
    [flag, "fails_with_unbounded_job", 1, "CANCELLED"],
  ]),
)("pytest with %s exits after test_%s", async ([flag, name, status, state]) => {
  const result = await runProgram(`${flag} -- pytest running_job.py::test_${name}`);
  expect(result).toEqual({ status, states: [state] });
});

// Python 3.10 and 3.11 use the second tracker. It runs on every version, so both are tested on the SDK's.
test.for(
  ["monitor_unwinding", "trace_outermost_frame"].flatMap((tracker) => [
    [tracker, "pass", "False"],
    [tracker, "sys.exit(0)", "False"],
    [tracker, "sys.exit(3)", "True"],
    [tracker, "raise KeyError", "True"],
    [tracker, "(lambda: sys.exit('message'))()", "True"],
    [tracker, "try: sys.exit(3)\nfinally: int()", "True"],
    [tracker, "try: sys.exit(3)\nexcept SystemExit: pass", "False"],
    [tracker, "try: sys.exit(3)\nfinally: sys.exit(0)", "False"],
  ]),
)("with %s, has_program_failed() after %j is %s", ([tracker, statement, expected]) => {
  const source = [
    "import atexit, sys",
    "from beamctl_shim import program_exit",
    "atexit.register(lambda: print(program_exit.has_program_failed()))",
    `program_exit.${tracker}()`,
    statement,
  ].join("\n");
  const { stdout } = spawnSync(getSdkPython(), ["-c", source], {
    cwd: join(ROOT, "shims", "python"),
    encoding: "utf8",
  });
  expect(stdout).toBe(`${expected}\n`);
});
