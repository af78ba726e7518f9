/** The shapes that Python writes into a page, and those that the runtime's files share. */

/** Evidence is JSON of any shape. */
// biome-ignore lint/suspicious/noExplicitAny: only the figure that reads a file knows its shape
type Json = any;
type State = Record<string, string>;
type Position = number | string;
type Attributes = Record<string, string | number | null | undefined>;

interface ManifestEntry {
  size: number;
  sha256: string;
  tag?: string;
  provenance?: string;
  tensors?: Record<string, { dtype: string; shape: number[]; sha256: string }>;
}

interface Tensor {
  shape: number[];
  /** In C order. */
  data: ArrayLike<number>;
}

interface Source {
  parts: { file: string; tensor: string | null; fields: Record<string, Json> }[];
  steps: { key: string; pattern: string | null; names: string[] }[];
}

/** A value that a source reached, with the fields that `{name}` captured on the way. */
interface Match {
  value: Json;
  ref: string;
  file: string;
  fields: Record<string, Json>;
  origin: string;
}

interface Cell {
  value: Json;
  ref: string;
}

/** A cell for each of a trace's fields, in their order. */
interface FieldRecord {
  cells: Cell[];
  origin: string;
}

interface Trace {
  key: string;
  mark: "line" | "dot" | "bar" | "rule" | "histogram" | "heatmap" | "table";
  source: number;
  where: { field: string; among: string[]; without: string[]; least: number | null; most: number | null }[];
  fields: string[];
  filters: string[];
  along: "x" | "y";
  x: string;
  y: string;
  value: string;
  low: string;
  high: string;
  name: string;
  series: string;
  over: string[] | null;
  spread: string;
  each: string;
  link: string;
  show: string[];
  labelled: boolean;
}

interface Datum {
  across: Json;
  along: Json;
  measure: Json;
  low: Json;
  high: Json;
  refs: string[];
  intervalRefs: string[];
  record: FieldRecord;
}

interface Group {
  key: string;
  trace: Trace;
  when: (string | null)[];
  panel: string | null;
  series: string;
  each: string;
  data: Datum[];
}

interface Series {
  key: string;
  label: string;
  color: string;
  shape: string;
  dash: string;
  size?: string;
  hollow?: boolean;
}

interface Control {
  name: string;
  kind: "radio" | "select" | "slider" | "button";
  label: string;
  options: string[];
  labels: string[];
  default: string;
  play: boolean;
}

interface AxisOptions {
  scale?: "linear" | "log" | "category" | "time";
  /** On a time axis, each date's seconds since 1970. */
  times?: Record<string, number>;
  label?: string;
  format?: string;
  domain?: number[];
  /** Widen the domain to round numbers. */
  nice?: boolean;
  /** Ticks only at whole numbers. */
  whole?: boolean;
  /** Where to put the ticks, if there is room. */
  ticks?: number[];
  /** Pixels left free before the least and after the greatest value. */
  inset?: number[];
  categories?: string[];
  labels?: string[];
  /** The least height of a category's row, in pixels. */
  row?: number;
}

interface Scale {
  at(value: Position): number;
  /** A category's width; 0 on a number axis. */
  band: number;
  times?: Record<string, number>;
  domain: number[];
  ticks: { at: number; text: string }[];
}

interface Spec {
  id: string;
  script: string | null;
  description: string;
  height: number | null;
  controls: Control[];
  axes: Record<"x" | "y" | "color", Required<Pick<AxisOptions, AxisKey>> & { free: boolean }>;
  facet: string;
  panels: { key: string; label: string }[];
  series: Series[];
  labels: Record<string, string>;
  formats: Record<string, string>;
  edges: number[];
  sources: Source[];
  traces: Trace[];
  reads: Record<string, Source>;
  loads: Record<string, Source>;
}
type AxisKey = "scale" | "label" | "format" | "domain" | "categories" | "labels" | "times";

/** What the tooltip and the inspector say about a mark. */
interface About {
  title?: string;
  series?: Series;
  lines: string[][];
  ev?: string;
  formula?: Json;
  link?: string;
}

/** A point, or a box around it, that the pointer and the arrow keys can reach. */
interface Target {
  x: number;
  y: number;
  width?: number;
  height?: number;
  about(): About;
}

interface MarkOptions {
  series?: Series;
  key?: string;
  ev?: string;
  link?: string;
  about?(): About;
  /** Pixels by which to move the mark within its category's band. */
  dx?: number;
  dy?: number;
}

interface View {
  /** Empty, and `width` pixels wide. */
  canvas: HTMLElement;
  width: number;
  state: State;
  /** What each of the declaration's `reads` matched. A tensor's value is a `Tensor`. */
  data: Record<string, Match[]>;
  /** The declared layers' data in this state. */
  groups: Group[];
  /** Kept from one drawing to the next. */
  memory: Record<string, Json>;
  series(key: string): Series;
  /** The text for a field or a control's option, from the declaration's `labels`. */
  label(key: string): string;
  /** A number that this browser computed, in the declaration's format for `name`. */
  computed(name: string, value: number): HTMLElement;
  load(name: string, fields?: Record<string, Json>): Promise<Match[]>;
  set(changes: State): void;
  redraw(): void;
  /** Draws the declared layers. */
  chart(): import("./panel.js").Panel[];
}
type Draw = (view: View) => void | Promise<void>;

declare var Nablaframe: typeof import("./main.js").api;
declare var nablaframeData: (src: string, base64: string) => void;
