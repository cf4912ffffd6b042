// Runs a user's program against a dedicated job server, which closes after the program and its jobs have ended.
import { BeamctlError } from "../base/errors.js";
import { isSuccessState } from "../events/types.js";
import type { Emit, JobHandle, Submission } from "../job/runner.js";
import { createTempDirectory, removeDirectory } from "../job/temp-directory.js";
import type { JobRegistryOptions } from "../job-service/job-registry.js";
import { startProgramServer } from "../job-service/launcher/program-server.js";
import { JobState } from "../proto/beam.js";
import { STOP_GRACE_MS, stopWithin } from "../workers/process.js";
import { createNoJobError, type ProgramRequest, type RunningProgram, startProgram } from "../workers/program.js";
import { FinalJob } from "./final-job.js";

export interface RunProgramOptions
  extends Pick<
      ProgramRequest,
      "command" | "loopback" | "isRemote" | "optimizesSdk" | "recordsFingerprints" | "stdout" | "print" | "parent"
    >,
    Pick<JobRegistryOptions, "emit" | "stagesExternalArtifacts"> {
  /** `isFinal` is set for job `finalJobNumber`. */
  accept(submission: Submission, emit: Emit, isFinal: boolean): Promise<JobHandle>;
  /** The program is a test runner: it prints the reports of failed jobs, and it alone decides the exit status. */
  isTestRun?: boolean | undefined;
  /** Called once the program has been spawned. */
  onStart?(): void;
  /** The program is terminated when this job, counted from 1, has ended or is rejected. */
  finalJobNumber?: number | undefined;
  /**
   * Cancels the jobs and terminates the program. A string `reason` names the signal to send; the default is SIGTERM.
   */
  signal?: AbortSignal | undefined;
}

export interface ProgramResult {
  /** The program's exit status, or 1 if a job failed after the program exited. A final job's state overrides both. */
  status: number;
  hasReachedFinalJob?: boolean;
  /** Set if the program submitted no job. */
  noJobError: Error | undefined;
  /** The error of the last rejected job. */
  rejection: unknown;
}

export async function runProgram(run: RunProgramOptions): Promise<ProgramResult> {
  const { command, loopback, isRemote, stdout, print, signal, accept, emit, stagesExternalArtifacts } = run;
  await using resources = new AsyncDisposableStack();
  const directory = resources.adopt(createTempDirectory("program"), removeDirectory);
  let hasJobs = false;
  let rejection: unknown;
  let program: RunningProgram;
  const finalJob = run.finalJobNumber === undefined ? undefined : new FinalJob(run.finalJobNumber);
  const server = await startProgramServer(command, {
    accept: (submission, emitEvent) =>
      finalJob?.acceptJob(program, (isFinal) => accept(submission, emitEvent, isFinal)) ??
      accept(submission, emitEvent, false),
    emit,
    stagesExternalArtifacts,
    omitsLogs: true,
    onBusy: () => {
      hasJobs = true;
    },
    onRejection: (error) => {
      rejection = error;
    },
  });
  resources.defer(() => server.close());
  const termination = new AbortController();
  resources.defer(() => termination.abort());
  signal?.throwIfAborted();
  const killsAllProcesses = finalJob !== undefined;
  program = startProgram({
    command,
    endpoint: server.endpoint,
    launcher: server.launcher,
    directory,
    loopback,
    isRemote,
    optimizesSdk: run.optimizesSdk,
    recordsFingerprints: run.recordsFingerprints || stagesExternalArtifacts,
    savesJobs: stagesExternalArtifacts,
    stdout,
    print,
    killsAllProcesses,
    printsReports: run.isTestRun,
    parent: run.parent,
  });
  run.onStart?.();
  function stop(): void {
    void server.registry.close();
    program.kill(typeof signal?.reason === "string" ? (signal.reason as NodeJS.Signals) : "SIGTERM");
    stopWithin(STOP_GRACE_MS, program.exited, () => program.kill("SIGKILL")).catch(() => {});
  }
  signal?.addEventListener("abort", stop, { signal: termination.signal });
  const status = await program.exited;
  // The Ctrl-C that starts a drain also ends the program.
  const orphanedJobs = server.registry.jobs.filter(({ state }) => state.state !== JobState.Enum.DRAINING);
  // An unbounded job that a test left running would keep the finished test run from exiting.
  for (const { handle } of orphanedJobs)
    if (status !== 0 || (run.isTestRun && handle?.isBounded === false)) handle?.cancel();
  const hasFailed = (await server.registry.waitForActiveJobs()).includes("FAILED");
  if (finalJob?.outcome) {
    if ("error" in finalJob.outcome) throw finalJob.outcome.error;
    const hasSucceeded = isSuccessState(finalJob.outcome.state);
    return { status: Number(!hasSucceeded), hasReachedFinalJob: true, noJobError: undefined, rejection: undefined };
  }
  if (finalJob?.submissionCount && status === 0) {
    const problem = `--job ${finalJob.jobNumber} was not reached: the program submitted only ${finalJob.submissionCount} job(s), which ran in full`;
    throw new BeamctlError("usage", { problem });
  }
  if (run.isTestRun) return { status, noJobError: undefined, rejection };
  return {
    status: status || Number(hasFailed),
    noJobError: hasJobs ? undefined : createNoJobError(command),
    rejection,
  };
}
