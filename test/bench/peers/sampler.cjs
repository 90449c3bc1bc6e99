// Loaded into Tiller by profile.mjs. It samples the main thread, and on SIGUSR2 writes down what it has.

const { renameSync, writeFileSync } = process.getBuiltinModule("node:fs");
const { Session } = process.getBuiltinModule("node:inspector");

const SAMPLE_MICROSECONDS = 200;

const session = new Session();
session.connect();
session.post("Profiler.enable");
session.post("Profiler.setSamplingInterval", { interval: SAMPLE_MICROSECONDS });
session.post("Profiler.start");

process.on("SIGUSR2", () =>
  session.post("Profiler.stop", (_, { profile }) => {
    const file = `${process.env.TMPDIR}/profile.json`;
    writeFileSync(`${file}.partial`, JSON.stringify(profile));
    renameSync(`${file}.partial`, file);
  }),
);
