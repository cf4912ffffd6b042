// The execution graph: a plan as plain data, independent of protobuf and of any SDK.
import type { Time } from "../base/time.js";
import type { ElementEncoding } from "../coders/elements.js";
import type { CollectionReader } from "../storage/collection/reader.js";
import type { CollectionWriter } from "../storage/collection/writer.js";
import type { Characteristics } from "../variants/characteristics.js";
import type { ResolvedWindowingStrategy } from "../windowing/strategy.js";
import type { OperatorObserver } from "./operator-observer.js";

/** A PCollection that the runner materializes between two operators. */
export interface EdgeSpec {
  readonly id: string;
  readonly encoding: ElementEncoding;
  readonly strategy: ResolvedWindowingStrategy;
  readonly isBounded: boolean;
}

/** Workers that run the same environments. */
export interface PoolSpec {
  readonly workerCount: number;
  readonly bundlesPerWorker: number;
  /** How many bundles of a stateful stage share a slot, if the SDK needs other than the default. */
  readonly statefulBundlesPerSlot?: number | undefined;
  /** Whether the workers support bundle splitting. */
  readonly splits: boolean;
  /** Whether at most one bundle may run at a time, as when a debugger uses the terminal. */
  readonly isExclusive: boolean;
  /** Whether a short bounded job runs on the first worker alone, because starting another would take longer. */
  readonly defersScaleOut?: boolean;
}

interface BaseOperatorSpec {
  readonly id: string;
  /** The display name. */
  readonly name: string;
  readonly inputs: readonly EdgeSpec[];
  readonly outputs: readonly EdgeSpec[];
  readonly settings: Characteristics;
  /** Only a GroupByKey or a stateful stage has one. */
  readonly observer?: OperatorObserver | undefined;
}

export interface ImpulseSpec extends BaseOperatorSpec {
  readonly kind: "impulse";
  /** Encoded elements to emit instead of the single empty element. */
  readonly elements?: Buffer | undefined;
}

export interface CollectionSourceSpec extends BaseOperatorSpec {
  readonly kind: "collection-source";
  readonly source: Pick<CollectionReader, "readBlock" | "checksum" | "name" | "keyTypes">;
}

export interface CollectionSinkSpec extends BaseOperatorSpec {
  readonly kind: "collection-sink";
  /** The stage that runs `to_string`, for a sink that needs each element's text. */
  readonly renderer?: StageSpec | undefined;
  readonly sink: Pick<CollectionWriter, "write" | "commit"> & { readonly needsTexts?: boolean };
}

/** Flatten and Reshuffle. */
export interface PassThroughSpec extends BaseOperatorSpec {
  readonly kind: "forward";
  /** The maximum number of elements to emit. */
  readonly limit?: number | undefined;
}

/** Its first input is forwarded, and the others are signals. */
export interface BarrierSpec extends BaseOperatorSpec {
  readonly kind: "barrier";
}

/** Its inputs are a step's file patterns and matches, and its output is a signal for barriers. */
export interface MatchCheckSpec extends BaseOperatorSpec {
  readonly kind: "match-check";
  /** Takes the encoded patterns of a step that had no output. Throws to fail the job. */
  verifyPatterns(chunks: Iterable<Buffer>): void;
}

export interface GroupByKeySpec extends BaseOperatorSpec {
  readonly kind: "group";
  /** The stage that runs a custom window function's `merge_windows`. */
  readonly merger?: StageSpec | undefined;
}

export type TestStreamEvent =
  | { kind: "elements"; output: number; elements: readonly { timestamp: Time; value: Buffer }[] }
  | { kind: "watermark"; output: number; time: Time }
  | { kind: "clock"; advance: number };

export interface TestStreamSpec extends BaseOperatorSpec {
  readonly kind: "test-stream";
  readonly events: readonly TestStreamEvent[];
}

/** Materializes a PCollection for the stages that read it as a side input. */
export interface SideInputOperatorSpec extends BaseOperatorSpec {
  readonly kind: "side-input";
  readonly isMultimap: boolean;
  /** Whether a later pane replaces an earlier one. If false, a window is readable once it has ended. */
  readonly refreshes: boolean;
  /**
   * The ids of the GroupByKeys whose panes reach this side input. If there are none, a refreshing side input evaluates
   * the trigger itself.
   */
  readonly groupIds: readonly string[];
}

export interface SideInputSpec {
  readonly transformId: string;
  readonly tag: string;
  readonly operatorSpec: SideInputOperatorSpec;
  /** The stage that runs `map_windows`. Absent if no main window is ready before any other. */
  readonly mapper?: StageSpec | undefined;
  /** A best-effort copy of `mapper` for synthetic main windows, which a custom mapping may reject. */
  readonly prober?: StageSpec | undefined;
  /** Whether each main window is its own side window, so that no `mapper` is needed. */
  readonly hasIdentityMapping?: boolean;
}

export interface StatefulSpec {
  readonly timerFamilies: ReadonlyMap<string, "event" | "processing">;
  /** The ids of the DoFn's user states. */
  readonly stateIds?: readonly string[];
  /** The timer family that the runner sets for the window expiration callback. */
  readonly expiryFamily?: string | undefined;
  readonly sortsByTime: boolean;
  /** The declared allowed lateness, which delays sorted input even in the global window. */
  readonly sortDelay?: Time;
  /** This field and the next are documented in `TimingSemantics`. */
  readonly firesTimersAtWatermark?: boolean;
  readonly maxTimerResetsAfterExpiry?: number;
  /** Documented in `SdkProfile`. */
  readonly ordersTimersInBundle?: boolean;
}

export interface StageSpec extends BaseOperatorSpec {
  readonly kind: "stage";
  readonly pool: PoolSpec;
  readonly sideInputs: readonly SideInputSpec[];
  readonly keyed?: StatefulSpec | undefined;
  readonly splittable?:
    | {
        readonly isUnbounded: boolean;
        readonly truncates: boolean;
        /**
         * Whether the job requests streaming execution, so that a bounded source that reports a watermark is treated as
         * a stream.
         */
        readonly mayBeStream?: boolean;
      }
    | undefined;
  /** Whether all queued elements share one bundle, which is never split. */
  readonly keepsOrder?: boolean;
  /** The display name of the stage's splittable or stateful step. */
  readonly step?: string | undefined;
  /** Whether, in a job with checkpoints, an element is processed only after a durable snapshot contains it. */
  readonly requiresDurableInput?: boolean;
  /** Whether the output is optional, so that a bundle that raises an error counts as empty. */
  readonly isBestEffort?: boolean;
  /** Whether a residual runs before the remaining input, which keeps the output in the source's order. */
  readonly isSequential?: boolean;
  /** A worker may end a bundle once each of these outputs holds `count` elements. */
  readonly outputLimit?: { readonly count: number; readonly edgeIds: readonly string[] } | undefined;
}

/** A tapped element that has not been reported yet. */
export interface TappedElement {
  /** The encoded value, if part of it has a coder that only the SDK can decode. */
  readonly opaqueValue: Buffer | undefined;
  report(text: string | undefined): void;
}

export interface TapSpec extends BaseOperatorSpec {
  readonly kind: "tap";
  /** The stage that runs `to_string`. */
  readonly renderer?: StageSpec | undefined;
  /** Whether a resumed job first repeats the elements that were decoded before its snapshot. */
  readonly replaysOnRestore?: boolean | undefined;
  decodeElements(elements: Buffer): TappedElement[];
}

export type OperatorSpec =
  | ImpulseSpec
  | CollectionSourceSpec
  | CollectionSinkSpec
  | PassThroughSpec
  | BarrierSpec
  | MatchCheckSpec
  | GroupByKeySpec
  | TestStreamSpec
  | SideInputOperatorSpec
  | StageSpec
  | TapSpec;

export interface ExecutionGraph {
  /** In topological order. */
  readonly operators: readonly OperatorSpec[];
  readonly isAccelerated: boolean;
}

/** An unbounded source that is fused with all its consumers has no output edge. */
const isUnboundedSource = (spec: OperatorSpec): boolean => spec.kind === "stage" && !!spec.splittable?.isUnbounded;

export const isBounded = ({ operators }: ExecutionGraph): boolean =>
  operators.every((spec) => !isUnboundedSource(spec) && spec.outputs.every((edge) => edge.isBounded));
