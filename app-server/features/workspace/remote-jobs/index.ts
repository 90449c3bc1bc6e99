// A job is a session on another server. Its files live in its log, and any host makes a checkout from there.

import { jobMethods } from "../../../../shared/features/remote-jobs/protocol";
import type { Ability, Step } from "../../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { JobCheckout } from "./job-checkout";

export function jobHandlers(services: Services): Pick<Handlers, keyof typeof jobMethods> {
  return lazyHandlers(jobMethods, async () => ({
    ...(await import("./home-methods")).homeHandlers(services),
    ...(await import("./remote-methods")).remoteHandlers(services),
  }));
}

/** It comes before all other abilities, which expect the folder to be there. */
export const jobCheckouts: Ability = {
  async prepare(step) {
    return (await checkoutOf(step)?.then((checkout) => checkout.prepare())) ?? false;
  },
  aroundCall({ step, access }, run) {
    const mayWrite = access && ["write", "execute", "call"].includes(access.kind);
    return (mayWrite && checkoutOf(step)?.then((checkout) => checkout.around(run))) || run();
  },
  // A background command may have written since the last call.
  afterAnswer: async (step) => checkoutOf(step)?.then((checkout) => checkout.store()),
};

function checkoutOf(step: Step): Promise<JobCheckout> | undefined {
  const { job } = step.state;
  return job && import("./job-checkout").then(({ JobCheckout }) => new JobCheckout(step, job));
}
