/** The shapes that the viewer's files share. Those of the evidence follow folders.py and examples.py. */

/** [position, unit], flat. */
type Rows = Float64Array;
type Role = "trained" | "twin";
/** Called with each hook point's name and value. The pass goes on with what it returns. */
type HookFunction = (name: string, value: Rows) => Rows;

interface Transformer {
  layers: number;
  heads: number;
  width: number;
  epsilon: number;
  /** By Hugging Face's names. */
  weights: Record<string, Rows>;
  /** Each linear layer's matrix as [output, input]. */
  transposed: Record<string, Rows>;
}

/** The value at `hook` becomes `keeps ? value : 0`, plus `adds`. Both take an index into the value. */
interface Intervention {
  hook: string;
  keeps?(index: number, value: number): boolean;
  adds?(index: number): number;
}

interface Pass {
  /** Each hook point, after its edits. */
  seen: Record<string, Rows>;
  /** At edited hook points: 0 where the value was dropped. */
  kept: Record<string, Uint8Array>;
  hook: HookFunction;
}

interface Sae {
  k: number;
  W_enc: Rows;
  b_enc: Rows;
  W_dec: Rows;
}

/** What the worker holds of one model. */
interface Equipment {
  model: Transformer;
  tools: Record<string, Rows>;
  saes: Record<number, Sae>;
}

interface Stream {
  state: string;
  increment: string;
}

interface Swap {
  units: string;
  variable: string;
  old: number;
  new: number;
  at: number;
}

interface Example {
  window: number[];
  position: number;
  source: number[];
  patch_at: number[];
  patch_block: number;
  freeze_block: number;
  head_block: number;
  head: number;
  mlp_block: number;
  draw: number;
  frozen: number | null;
  swap: Swap | null;
  planted: Record<string, number[]>;
}

interface RunFacts {
  task: string;
  config: { vocabulary: number; context: number; layers: number; heads: number };
  tokens: string[];
  saes: { block: number; k: number; fvu: Record<Role, number> }[];
  names: { variable: string; value: number }[];
  /** [draw][block] */
  draws: Stream[][];
  examples: Example[];
}

interface Settings extends Example {
  edit: string;
  example: number;
  tokens: number[];
  /** Whether `tokens` are the example's, so that its planted variables hold. */
  isPlanted: boolean;
  /** The token whose logit is attributed; null for each model's own prediction. */
  target: number | null;
  /** The block whose latent is opened up, and that latent's rank. */
  opened: number;
  rank: number;
  problems: string[];
}

/** A tensor from the trace has a ref. One that this browser computed has none. */
interface Shown {
  data: ArrayLike<number>;
  shape?: number[];
  ref?: string;
}

/** One model's side of a view. */
interface Side {
  role: Role;
  width: number;
  about: RunFacts;
  settings: Settings;
  view: View;
  read(name: string): Promise<Shown>;
  /** The same without the edit, if there is one. */
  unedited?(name: string): Promise<Shown>;
  tool(name: string): Promise<Shown>;
}
