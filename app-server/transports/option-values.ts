// Parsers for the values of command-line options.

import { InvalidArgumentError } from "commander";

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function numberAtLeast(least: number, { isWhole = true } = {}): (typed: string) => number {
  return (typed) => {
    const value = typed.trim() ? Number(typed) : NaN;
    if (value >= least && (isWhole ? Number.isInteger(value) : Number.isFinite(value))) return value;
    throw new InvalidArgumentError(`Give a ${isWhole ? "whole " : ""}number of ${least} or more.`);
  };
}
