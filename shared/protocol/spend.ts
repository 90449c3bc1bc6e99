import * as z from "zod";

export const Spend = z
  .object({
    tokens: z.number().describe("Input and output together."),
    usd: z.number().describe("Of the requests whose price is known."),
    unpricedTokens: z.number().describe("The tokens of the other requests."),
  })
  .meta({ id: "Spend" });
export type Spend = z.infer<typeof Spend>;
