// Terminates a program at one of its jobs. The submission of that job gets no response while the program is alive,
// so the code after `run()` never executes, even in a program that does not wait for its job.
import { BeamctlError } from "../base/errors.js";
import type { EndState } from "../events/types.js";
import { type JobHandle, wrapRun } from "../job/runner.js";
import type { RunningProgram } from "../workers/program.js";

export class FinalJob {
  submissionCount = 0;
  /** The final job's end state or rejection. Also FAILED if an earlier job failed while the program was blocked. */
  outcome: { state: EndState } | { error: unknown } | undefined;
  #hasUnobservedFailure = false;
  readonly #earlierJobs: Promise<void>[] = [];

  /** `jobNumber` counts submissions from 1. */
  constructor(readonly jobNumber: number) {}

  async acceptJob(program: RunningProgram, accept: (isFinal: boolean) => Promise<JobHandle>): Promise<JobHandle> {
    const jobNumber = ++this.submissionCount;
    if (jobNumber < this.jobNumber) return this.#acceptEarlierJob(accept(false));
    if (jobNumber === this.jobNumber) {
      this.outcome = await this.#runFinalJob(program, () => accept(true)).catch((error) => ({ error }));
      program.kill();
    }
    await program.exited;
    // Only a program that started beamctl itself is still alive to receive this error.
    throw new BeamctlError("job-failed", {
      problem: `--until or --replay ran only part of job ${this.jobNumber}, so the program must not continue`,
    });
  }

  async #runFinalJob(program: RunningProgram, accept: () => Promise<JobHandle>): Promise<{ state: EndState }> {
    const exit = Promise.allSettled([program.exited]).then(() => true);
    const hasExitedBefore = (event: Promise<unknown>) => Promise.race([exit, event.then(() => false)]);
    if (await hasExitedBefore(Promise.all(this.#earlierJobs))) return { state: "CANCELLED" };
    const job = await accept();
    const end = job.run();
    if (await hasExitedBefore(end)) job.cancel();
    const state = await end;
    return { state: this.#hasUnobservedFailure ? "FAILED" : state };
  }

  async #acceptEarlierJob(accepting: Promise<JobHandle>): Promise<JobHandle> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#earlierJobs.push(promise);
    const job = await accepting.catch((error) => {
      resolve();
      throw error;
    });
    // An unbounded job never completes, so it runs until the final job has ended.
    if (job.isBounded === false) resolve();
    return wrapRun(job, async () => {
      const state = await job.run();
      this.#hasUnobservedFailure ||= state === "FAILED" && this.submissionCount >= this.jobNumber;
      resolve();
      return state;
    });
  }
}
