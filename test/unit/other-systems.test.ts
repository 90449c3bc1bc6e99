import assert from "node:assert/strict";
import { delimiter, join, sep, win32 } from "node:path";
import { findCaseAliases } from "../../app-server/platform/environment/letter-case";
import { findProgram, forThisSystem, nativePath } from "../../app-server/platform/environment/shell";
import { shortPath } from "../../shared/state/wording";
import { createWorld } from "../support/world";

describe("Windows", () => {
  it("has `nul` sent to /dev/null, and /c/ read as a drive", () => {
    assert.equal(
      forThisSystem("make 2>nul >NUL; cat > nullable", "win32"),
      "make 2>/dev/null >/dev/null; cat > nullable",
    );
    assert.deepEqual(
      [nativePath("/c/Users/a", "win32"), nativePath("/c/Users/a", "linux")],
      ["C:/Users/a", "/c/Users/a"],
    );
    assert.equal(win32.resolve(nativePath(win32.join("/c/Users", ".ssh"), "win32")), "C:\\Users\\.ssh");
  });

  it("has a project's paths shown short, with either slash", () => {
    assert.deepEqual(
      ["C:\\shop\\a.ts", "C:/shop/a.ts", "C:\\shops\\a.ts"].map((path) => shortPath("C:\\shop", path)),
      ["a.ts", "a.ts", "C:\\shops\\a.ts"],
    );
  });

  it("has programs taken from the PATH alone", async () => {
    await using world = await createWorld({ files: { "bin/git.exe": "", "bin/npx": "", "bin/npx.cmd": "" } });
    const find = (name, endings = undefined) =>
      findProgram(name, { Path: ["", ".", world.path("bin")].join(delimiter) }, { endings, platform: "win32" });
    assert.deepEqual(
      [find("git"), find("git.exe"), find("npx", [".exe", ".cmd"]), find("./server")],
      [world.path("bin/git.exe"), world.path("bin/git.exe"), world.path("bin/npx.cmd"), "./server"],
    );
    assert.equal(find("npx"), undefined);
  });
});

describe("names that differ only in letter case", () => {
  const [lower, upper, third] = [join(sep, "ui", "row.ts"), join(sep, "UI", "row.ts"), join(sep, "UI", "Row.ts")];

  function diskWith(files, fold) {
    const namesIn = (folder) => files.filter((file) => fold(file).startsWith(fold(join(folder, sep))));
    return {
      listFolder: async ({ path }) => namesIn(path).map((file) => file.slice(join(path, sep).length).split(sep)[0]),
      stamp: async ({ path }) => (files.map(fold).includes(fold(path)) ? "stamp" : null),
    };
  }

  it("are one file on a disk that ignores case, under the spelling that it lists", async () => {
    const disk = diskWith([upper], (path) => path.toLowerCase());
    assert.deepEqual([...(await findCaseAliases(disk, [lower, upper]))], [[lower, upper]]);
    assert.deepEqual([...(await findCaseAliases(disk, [lower, third])).keys()], [lower, third]);
    assert.equal((await findCaseAliases(disk, [lower])).size, 0);
  });

  it("are two on any other", async () => {
    for (const files of [[upper], [lower, upper]])
      assert.equal((await findCaseAliases(diskWith(files, String), [lower, upper])).size, 0);
  });
});
