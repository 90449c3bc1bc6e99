import * as z from "zod";

export const Spend = z
  .object({
    tokens: z.number().describe("The input and output tokens together."),
    usd: z.number().describe("The cost of the requests whose price is known."),
    unpricedTokens: z.number().describe("The tokens of the requests whose price is unknown."),
  })
  .meta({ id: "Spend" });
export type Spend = z.infer<typeof Spend>;
