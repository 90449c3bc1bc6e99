import * as z from "zod";
import { defineTool } from "../../../core/tools/tool";
import { recentActivityOf } from "./activity";

export const recentActivity = defineTool({
  name: "RecentActivity",
  description: "A worker's latest messages, calls and results, a line each.",
  input: z.object({ worker: z.string().describe("Its id.") }),
  prepare: ({ worker }, { services: { store, log } }) => ({
    run: async () => ({ output: await recentActivityOf(store, await log.state(worker.replace(/^worker:/, ""))) }),
  }),
});
