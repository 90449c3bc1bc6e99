// What the catalogue knows of a model.

import type { ModelRules } from "../rules";

/** US dollars for a million tokens. A tier applies to the whole of a request whose input is larger than its start. */
export type Rate = number | { base: number; tiers: { start: number; price: number }[] };

export interface Rates {
  input: Rate;
  output: Rate;
  cacheRead?: Rate;
  cacheWrite?: Rate;
}

/** Rates that hold from a date on, or between two times of each day, or else always. */
export interface TimedRates extends Rates {
  from?: string;
  hours?: { start: string; end: string };
}

/** The last entry that holds at the time applies. */
export type Price = TimedRates[];

/** A model as its provider lists it. Most lists leave out most fields. */
export interface ListedModel {
  id: string;
  aliases?: string[];
  name?: string;
  /** For a local server, this is the window that is in use, and not the one that the model was trained for. */
  contextWindow?: number;
  rules?: Pick<ModelRules, "outputLimit" | "efforts" | "adaptiveThinking">;
  takesImages?: boolean;
  callsTools?: boolean;
  price?: Price;
  /** The program that serves it, if the list names one that people run themselves. */
  servedBy?: "llamacpp" | "vllm";
}

/** A model as the price list has it. */
export interface PricedModel {
  name: string;
  contextWindow?: number;
  price: Price;
  /** The figures are those of a related model, or of the same model at another provider. */
  isEstimate: boolean;
  isWindowEstimate: boolean;
}

export interface Fact<T> {
  value: T;
  isEstimate: boolean;
}

/** The catalogue's answers for one model. They are functions, because most requests must not wait for them. */
export interface ModelFacts {
  /** How many tokens of input the model takes. */
  window(): Promise<Fact<number> | undefined>;
  price(): Promise<Fact<Price> | undefined>;
}
