// Loaded into a server under measurement. On SIGUSR2 it collects the garbage, and writes down what is left.

const { renameSync, writeFileSync } = process.getBuiltinModule("node:fs");
const { setFlagsFromString } = process.getBuiltinModule("node:v8");
const { runInNewContext } = process.getBuiltinModule("node:vm");

process.on("SIGUSR2", () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  collect();
  collect(); // Buffers are let go one collection later.
  const { heapUsed, external } = process.memoryUsage();
  const file = `${process.env.TILLER_HOME}/probe`;
  writeFileSync(`${file}.partial`, String(heapUsed + external));
  renameSync(`${file}.partial`, file);
});
