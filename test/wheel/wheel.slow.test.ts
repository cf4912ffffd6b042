// Installs the wheel and Beam into one new virtual environment, and uses it with no Node on PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { findExecutables } from "../../src/lib/workers/executables.js";
import { readProcessFile } from "../../src/lib/workers/process-tree.js";
import { createTempDirectory, runShellCommand } from "../support/cli.js";
import { getSdkPython, getVenvPython, ROOT } from "../support/python.js";
import { openTerminal } from "../support/terminal.js";
import { buildWheel, createVenv, getSitePackages } from "../support/wheel.js";
import { parseEventsOfType, readShardLines } from "../workers/support.js";

const root = mkdtempSync(join(tmpdir(), "wheel-test-"));
const VENV = join(root, "venv");
const PATH = `${join(VENV, "bin")}:${join(root, "bin")}`;
let WHEEL: string;

beforeAll(() => {
  const toolsPython = getVenvPython("python-wheel", ["tox", "uv"]);
  WHEEL = buildWheel(root);
  createVenv(VENV, [WHEEL, "apache-beam", "pytest-xdist", "debugpy"]);
  mkdirSync(join(root, "bin"));
  for (const name of ["sh", "cat", "which"]) symlinkSync(findExecutables(name)[0], join(root, "bin", name));
  for (const name of ["uv", "tox"]) symlinkSync(join(dirname(toolsPython), name), join(root, "bin", name));
}, 900_000);
afterAll(() => rmSync(root, { recursive: true, force: true }));

function createProject() {
  const cwd = createTempDirectory();
  cpSync(join(import.meta.dirname, "programs"), cwd, { recursive: true });
  cpSync(join(ROOT, "examples", "wordcount.py"), join(cwd, "wordcount.py"));
  writeFileSync(join(cwd, "in.txt"), "to be or\nnot to be\n");
  return {
    cwd,
    readEvents: (type: string) => parseEventsOfType(readFileSync(join(cwd, "events.jsonl"), "utf8"), type),
    async run(line: string, expectedStatus = 0) {
      const env = { WHEEL, VENV, VIRTUAL_ENV: VENV, SDK_PYTHON: getSdkPython() };
      const result = await runShellCommand(`unset -f beamctl; PATH=${PATH}; ${line}`, { cwd, env });
      expect(result.status, result.stdout + result.stderr).toBe(expectedStatus);
      return result;
    },
  };
}

const WORD_COUNTS = ["be: 2", "not: 1", "or: 1", "to: 2"];

describe("the command", () => {
  test("runs a program and a pipe", async () => {
    const { cwd, run } = createProject();
    await run("command -v node", 1);
    await run("beamctl run -- python wordcount.py in.txt run");
    const pipe = "beamctl capture -- python wordcount.py in.txt piped | beamctl plan | beamctl run | beamctl metrics";
    expect((await run(pipe)).stdout).toContain("Split");
    for (const prefix of ["run", "piped"]) expect(readShardLines(cwd, prefix)).toEqual(WORD_COUNTS);
  });

  test("has Node's licence, and requires no package", () => {
    const sitePackages = getSitePackages(join(VENV, "bin", "python"));
    const metadata = join(
      sitePackages,
      readdirSync(sitePackages).find((name) => /^beamctl-.*\.dist-info$/.test(name)),
    );
    expect(readFileSync(join(metadata, "licenses", "node", "LICENSE"), "utf8")).toMatch(/^Node.js is licensed/);
    expect(readFileSync(join(metadata, "METADATA"), "utf8")).not.toContain("Requires-Dist");
  });

  test("draws the live view", async () => {
    const terminal = openTerminal({ cwd: createProject().cwd });
    terminal.type(`PATH=${PATH} beamctl run -- python blocked_job.py`);
    await terminal.waitFor(/^blocked$.*RUNNING/ms);
    terminal.interrupt();
    await terminal.waitFor(/CANCELLED/);
  });

  test("installs as a uv tool, apart from Beam", async () => {
    const { cwd, run } = createProject();
    await run('UV_TOOL_DIR=tools UV_TOOL_BIN_DIR=bin uv tool install --offline --no-cache -p "$SDK_PYTHON" "$WHEEL"');
    await run('bin/beamctl run -- "$SDK_PYTHON" wordcount.py in.txt run');
    expect(readShardLines(cwd, "run")).toEqual(WORD_COUNTS);
  });
});

describe("the installed hook", () => {
  test.each([
    ["names the interpreter by path", 'PYTHONPATH=src "$VENV/bin/python" wordcount.py in.txt run'],
    ["activates an environment", '. "$VENV/bin/activate"; PYTHONPATH=src python wordcount.py in.txt run'],
  ])("intercepts a script that replaces PYTHONPATH and %s", async (_, script) => {
    const { cwd, run, readEvents } = createProject();
    await run(`beamctl run -o events.jsonl -- sh -c '${script}'`);
    expect(readEvents("end").map(({ state }) => state)).toEqual(["DONE"]);
    expect(readShardLines(cwd, "run")).toEqual(WORD_COUNTS);
  });

  test("loads nothing in a process that beamctl did not start", async () => {
    const script =
      'import sys; print([name for name in (*sys.modules, *sys.path) if "beamctl" in name.split("/venv/")[-1]])';
    expect((await createProject().run(`python -c '${script}'`)).stdout).toBe("[]\n");
  });
});

describe("the runner class", () => {
  const getOutput = (process: string) => `${`25cm in a ${process}\nDONE 1\n`.repeat(2)}blocking: True\n`;

  test("gives forked and transferred workers the program's state, and takes flags from options", async () => {
    const { run, readEvents } = createProject();
    const options = "--runner=beamctl.BeamctlRunner --beamctl_flags='-o events.jsonl'";
    const { stdout, stderr } = await run(
      `python inherited_state.py ${options} --beamctl_variant=default,bundles.seed=7 | cat`,
    );
    expect(stdout).toBe(getOutput("worker"));
    expect(stderr).not.toContain("sdk warning");
    expect(readEvents("start").map(({ variant }) => variant)).toEqual(Array(2).fill("default,bundles.seed=7"));
  });

  test("submits to the beamctl that started the program", async () => {
    const { run, readEvents } = createProject();
    const { stdout } = await run(
      "beamctl run -o events.jsonl -- python inherited_state.py --runner=beamctl.BeamctlRunner",
    );
    expect(stdout).toBe(getOutput("worker"));
    expect(readEvents("end")).toHaveLength(2);
  });

  test("keeps user code in the program under an IDE's debugger", async () => {
    const line = "python -m debugpy --listen 127.0.0.1:0 inherited_state.py --runner=beamctl.BeamctlRunner";
    expect((await createProject().run(line)).stdout).toBe(getOutput("program"));
  });

  test("raises and reports failures, and runs later jobs", async () => {
    const { stdout, stderr } = await createProject().run("python failures.py");
    expect(stdout.trimEnd().split("\n")).toEqual([
      expect.stringMatching(/^RuntimeError: .*--workers/),
      expect.stringMatching(/^ValueError: invalid literal .*Parse/),
      expect.stringMatching(/^RuntimeError: .*ran only part of job 1/),
      expect.stringMatching(/^RuntimeError: .*ran only part of job 1/),
      "5",
    ]);
    expect(stderr).toMatch(/--workers requires a positive integer.*Error in step 'Parse'/s);
  });

  test.each([
    ["", "sys.exit(3)", 3],
    ["--loopback", "raise KeyError", 1],
  ])("with flags %j, cancels a running job after %s", async (flags, statement, status) => {
    const { run, readEvents } = createProject();
    const options = `--runner=beamctl.BeamctlRunner --beamctl_flags='-o events.jsonl ${flags}'`;
    await run(`python running_job.py unbounded '${statement}' ${options}`, status);
    expect(readEvents("end").map(({ state }) => state)).toEqual(["CANCELLED"]);
  });

  test("waits for a running job after an error in an interactive session", async () => {
    const { run, readEvents } = createProject();
    const options = "--runner=beamctl.BeamctlRunner --beamctl_flags='-o events.jsonl'";
    const { stderr } = await run(`echo 1/0 | python -i running_job.py bounded pass ${options}`);
    expect(stderr).toContain("ZeroDivisionError");
    expect(readEvents("end").map(({ state }) => state)).toEqual(["DONE"]);
  });

  test("shows taps and the cache report, and leaves other runners alone", async () => {
    const { stdout, stderr } = await createProject().run("BEAMCTL_HOME=$PWD/home python cached.py");
    expect(stdout).toBe("Result\nResult\nRunnerResult\n");
    expect(stderr).toMatch(/Double.* 42$.*reused/ims);
  });

  test("bypasses an HTTP proxy", async () => {
    const proxy = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    onTestFinished(() => void proxy.close());
    await once(proxy, "listening");
    const variables = `no_proxy= http_proxy=http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const { stdout } = await createProject().run(
      `${variables} python inherited_state.py --runner=beamctl.BeamctlRunner`,
    );
    expect(stdout).toBe(getOutput("worker"));
  });

  test("runs under InteractiveRunner", async () => {
    const { run, readEvents } = createProject();
    const packages = getSitePackages(getVenvPython("python-interactive", ["apache-beam[interactive]"]));
    expect((await run(`PYTHONPATH=${packages} python interactive.py`)).stdout).toContain("[1, 4, 9]");
    expect(readEvents("end").map(({ state }) => state)).toEqual(["DONE"]);
  });

  test.each(["SIGKILL", "SIGINT"] as const)("leaves no process or file after %s of the program", async (signal) => {
    const TMPDIR = createTempDirectory();
    const listProcesses = () =>
      readdirSync("/proc")
        .map(Number)
        .filter((pid) => pid && readProcessFile(pid, "environ").includes(TMPDIR));
    const program = spawn(join(VENV, "bin", "python"), ["blocked_job.py"], {
      cwd: createProject().cwd,
      env: { ...process.env, PATH, TMPDIR },
    });
    onTestFinished(() => {
      for (const pid of listProcesses()) process.kill(pid, "SIGKILL");
    });
    const lines = createInterface(program.stdout)[Symbol.asyncIterator]();
    const forkPid = Number((await lines.next()).value);
    expect((await lines.next()).value).toBe("blocked");
    // The program, its fork, beamctl, the snapshot and a worker.
    expect(listProcesses().length).toBeGreaterThanOrEqual(5);
    program.kill(signal);
    await expect.poll(listProcesses, { timeout: 60_000 }).toEqual([forkPid]);
    expect(readdirSync(TMPDIR).filter((name) => name.startsWith("beamctl"))).toEqual([]);
  });
});

describe("the pytest plugin", () => {
  const FLAGS = "--beamctl --beamctl-variant stress --beamctl-flags=--output=events.jsonl";
  const TEST_IDS = ["fails", "passes", "raises", "subprocess"].map((name) => `suite.py::test_${name}`);

  test.each([
    ["alone", `python -m pytest suite.py ${FLAGS}`],
    ["under xdist", `python -m pytest -n 2 suite.py ${FLAGS}`],
    ["under tox", `tox -- suite.py ${FLAGS}`],
  ])("%s, names jobs by test id and reports only the failing test", async (_, line) => {
    const { cwd, run, readEvents } = createProject();
    const toxSettings = `deps=${WHEEL}\nset_env=PYTHONPATH=${getSitePackages(getSdkPython())}`;
    writeFileSync(join(cwd, "tox.ini"), `[testenv]\n${toxSettings}\ncommands=python -m pytest {posargs}\n`);
    const { stdout, stderr } = await run(line, 1);
    expect(stdout).toContain("1 failed, 3 passed");
    expect(stdout).toMatch(
      /Captured stderr call -+\nbeamctl: job \S+ failed: step 'Unexpected'.*\nelement: 'unexpected'/,
    );
    expect(stdout + stderr).not.toMatch(/'Expected'|Error in step/);
    const jobs = readEvents("start").map(({ name, variant }) => `${name} ${variant}`);
    expect(jobs.sort()).toEqual(TEST_IDS.map((id) => `${id} stress`));
  });

  test("intercepts a pipeline of conftest.py, also if Beam is already imported", async () => {
    const { cwd, run } = createProject();
    writeFileSync(join(cwd, "conftest.py"), "import print_runner\n");
    const { stdout } = await run("python -m pytest -s -p apache_beam --beamctl", 5);
    expect(stdout).toContain("beamctl_shim.runner");
  });

  test("changes nothing without --beamctl", async () => {
    const { cwd, run } = createProject();
    const assertion =
      'assert not [name for name in (*sys.modules, *os.environ) if "beamctl_shim" in name or "BEAMCTL_LAUNCH" in name]';
    writeFileSync(join(cwd, "test_state.py"), `import os, sys, print_runner\ndef test_state():\n  ${assertion}\n`);
    expect((await run("python -m pytest -s")).stdout).toContain("apache_beam.runners.direct");
    expect((await run("python -m pytest --beamctl-variant stress", 4)).stderr).toContain("require --beamctl");
  });

  test.each(["--loopback", "--no-loopback"])("with %s, cancels what tests left running", async (flag) => {
    const { run, readEvents } = createProject();
    await run(`python -m pytest running_job.py -k unbounded --beamctl --beamctl-flags='-o events.jsonl ${flag}'`, 1);
    expect(readEvents("end").map(({ state }) => state)).toEqual(["CANCELLED", "CANCELLED"]);
  });

  test("runs again in one process with the same flags, and rejects others", async () => {
    const call = "pytest.main(['suite.py::test_passes', '--beamctl', '--beamctl-variant', name])";
    const script = `import pytest; print([int(${call}) for name in ('stress', 'stress', 'unfused')])`;
    const { stdout, stderr } = await createProject().run(`python -c "${script}"`);
    expect(stdout).toContain("[0, 0, 4]");
    expect(stderr).toContain("already started beamctl with the flags ['--variant=stress']");
  });

  test("rejects flags with an unclosed quotation mark", async () => {
    const { stderr } = await createProject().run(`python -m pytest --beamctl --beamctl-flags="-o 'a"`, 4);
    expect(stderr).toContain(`ERROR: cannot split the flags of \`beamctl run\`, "-o 'a"`);
  });

  test("rejects an unknown variant before any test runs", async () => {
    const { stderr } = await createProject().run("python -m pytest --beamctl --beamctl-variant strss suite.py", 4);
    expect(stderr).toContain("strss");
  });
});
