// The sample project of the main story: a cart whose total ignores quantities, and a test that says so.

import { callTool, callTools, say } from "./model/script";

export const SHOP = {
  "package.json": '{ "name": "shop", "type": "module", "scripts": { "test": "node --test" } }\n',
  "src/cart.js": `/** The price of a cart, in cents. */
export function total(items) {
  let sum = 0;
  for (const item of items) {
    sum += item.price;
  }
  return sum;
}
`,
  "test/cart.test.js": `import assert from "node:assert/strict";
import { test } from "node:test";
import { total } from "../src/cart.js";

test("counts each item by its quantity", () => {
  assert.equal(total([{ price: 250, quantity: 2 }]), 500);
});
`,
};

export const FIXED_CART = SHOP["src/cart.js"].replace("item.price", "item.price * item.quantity");

const todos = (...statuses: string[]) => ({
  todos: ["Find why the test fails", "Fix the total", "Run the tests"].map((content, index) => {
    return { content, status: statuses[index] };
  }),
});

/** The replies to "fix the failing test". The edit and the command each wait for approval. */
export const FIX_THE_TEST = [
  {
    reasoning: "I should see what the test expects before I change anything.",
    text: "I'll start with the test and the code it covers.",
    ...callTools(
      ["TodoWrite", todos("in_progress", "pending", "pending")],
      ["Grep", { pattern: "total" }],
      ["Read", { file_path: "src/cart.js" }],
    ),
  },
  {
    text: "`total` adds each price once, whatever the quantity.",
    ...callTools(
      ["TodoWrite", todos("completed", "in_progress", "pending")],
      ["Edit", { file_path: "src/cart.js", old_string: "item.price", new_string: "item.price * item.quantity" }],
    ),
  },
  callTools(["TodoWrite", todos("completed", "completed", "in_progress")], ["Bash", { command: "npm test" }]),
  callTool("TodoWrite", todos("completed", "completed", "completed")),
  say(`The test passes now. In \`src/cart.js:5\` the total ignored **quantities**:

\`\`\`js
sum += item.price * item.quantity;
\`\`\``),
];
