import { createdWorlds } from "./world";

export const mochaHooks = {
  async afterEach() {
    const worlds = createdWorlds.splice(0);
    // A test that timed out never reached its own clean-up.
    for (const world of worlds) await world[Symbol.asyncDispose]();
    // After a failure the script is unfinished anyway, and saying so would hide the cause.
    if (this.currentTest.state === "passed") for (const { model } of worlds) model.verify();
  },
};
