// Which of a project's files a source is about, and which folders have to be walked to find them.

import ignore from "ignore";
import type { Ignore } from "ignore";
import { readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import picomatch from "picomatch";
import { isKind, TillerError } from "../../../../../../shared/protocol/errors";
import type { Environment } from "../../../../../platform/environment/environment";
import { textOf } from "../../../../../platform/environment/text";

const OPTIONS = { dot: true };

/** A test for each segment of a glob's path. Null matches any segments from there on. */
type SegmentTests = (((name: string) => boolean) | null)[];

/** All paths here are relative to the project, with forward slashes. */
export class WatchScope {
  private readonly isIncluded: (path: string) => boolean;
  private readonly isExcluded: (path: string) => boolean;
  private readonly includedSegments: SegmentTests[];
  private readonly ignoreFiles = new Map<string, Ignore>();

  constructor(
    private readonly project: string,
    globs: string[],
  ) {
    const included = globs.filter((glob) => !glob.startsWith("!")).flatMap(expandGlob);
    if (!included.length) throw new TillerError("invalidSettings", "Give it `paths`, such as docs/**/*.md.");
    const excluded = globs.filter((glob) => glob.startsWith("!")).flatMap((glob) => expandGlob(glob.slice(1)));
    this.isIncluded = picomatch(included, OPTIONS);
    this.isExcluded = picomatch([...excluded, "**/.git/**"], OPTIONS);
    this.includedSegments = included.map(segmentTestsOf);
  }

  hasFile(path: string): boolean {
    return this.isIncluded(path) && !this.isExcluded(path);
  }

  needsFolder(path: string): boolean {
    const names = path.split("/");
    return (
      this.includedSegments.some((tests) => mayMatchBelow(tests, names)) &&
      !this.isExcluded(path) &&
      !this.isIgnored(names)
    );
  }

  /** Git makes the final decision, since it also knows the user's global ignore files and those above the project. */
  async withoutIgnored(environment: Environment, paths: string[]): Promise<string[]> {
    this.ignoreFiles.clear();
    const input = Buffer.from(paths.map((path) => `./${path}\0`).join(""));
    const args = ["check-ignore", "--no-index", "--stdin", "-z"];
    const output = await environment.git({ cwd: this.project, args, input }).catch((error: unknown) => {
      // The command fails when no path is ignored, and outside a repository.
      if (isKind(error, "gitFailed")) return new Uint8Array();
      throw error;
    });
    const ignored = new Set(textOf(output).split("\0"));
    return paths.filter((path) => !ignored.has(`./${path}`));
  }

  /**
   * The directory walk is synchronous and cannot wait for git, so this reads the .gitignore files itself. The nearest
   * one with a matching rule decides.
   */
  private isIgnored(names: string[]): boolean {
    for (let depth = names.length - 1; depth >= 0; depth--) {
      const rules = this.rulesIn(join(this.project, ...names.slice(0, depth)));
      const { ignored, unignored } = rules.test(`${names.slice(depth).join("/")}/`);
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  private rulesIn(folder: string): Ignore {
    let rules = this.ignoreFiles.get(folder);
    if (rules) return rules;
    rules = ignore({ ignorecase: false, allowRelativePaths: true });
    this.ignoreFiles.set(folder, rules);
    try {
      return rules.add(textOf(readFileSync(join(folder, ".gitignore"))));
    } catch {
      return rules;
    }
  }
}

/** A name without wildcards may be a folder, so it also matches everything beneath it. */
function expandGlob(given: string): string[] {
  const glob = given.replace(/^(\.\/)+|\/+$/g, "");
  if (isAbsolute(given) || glob.split("/").includes(".."))
    throw new TillerError("invalidSettings", `"${given}" is not relative to the project. Write it as in docs/**/*.md.`);
  if (glob === "" || glob === ".") return ["**"];
  return given.endsWith("/") || !picomatch.scan(glob).isGlob ? [glob, `${glob}/**`] : [glob];
}

function segmentTestsOf(glob: string): SegmentTests {
  const { parts = [] } = picomatch.scan(glob, { parts: true });
  return (parts.length ? parts : [glob]).map((part) => (/\*\*|\/|^$/.test(part) ? null : picomatch(part, OPTIONS)));
}

function mayMatchBelow(tests: SegmentTests, names: string[]): boolean {
  for (const [index, name] of names.entries()) {
    if (tests[index] === null) return true;
    if (!tests[index]?.(name)) return false;
  }
  return tests.length > names.length;
}
