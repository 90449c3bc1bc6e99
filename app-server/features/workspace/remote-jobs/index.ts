// A job is a session on another server. Its files are stored in its log, from which any host can make a checkout.

import type { jobMethods } from "../../../../shared/features/remote-jobs/protocol";
import type { AgentHooks, Step } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { JobCheckout } from "./job-checkout";

export function remoteJobs(services: Services): Feature<keyof typeof jobMethods> {
  return {
    name: "remote-jobs",
    methods: {
      routes: ["job/*"],
      table: async () => (await import("../../../../shared/features/remote-jobs/protocol")).jobMethods,
      handlers: async () => ({
        ...(await import("./local-methods")).localHandlers(services),
        ...(await import("./remote-methods")).remoteHandlers(services),
      }),
    },
    hooks,
  };
}

const hooks: AgentHooks = {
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
