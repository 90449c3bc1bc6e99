// A program of its own, which confined.ts starts inside bubblewrap. It serves a line of JSON for each line.

import "../../platform/zod-setup";
import { createInterface } from "node:readline";
import { Callee } from "../relay/callee";
import { decode, encode, type ToCallee } from "../relay/messages";
import { Editors } from "../../platform/environment/editors";
import { localEnvironment } from "../../platform/environment/local";
import { servedEnvironment } from "../relay/environment";

const [, , home = ""] = process.argv;
const variables = { ...process.env };
const environment = localEnvironment(home, new Editors(), async () => variables);
const serve = servedEnvironment(environment);
const callee = new Callee(
  ({ method, args }, control) => serve(method, args, control),
  (message) => void process.stdout.write(`${encode(message)}\n`),
);

// Tells the parent that the sandbox has started.
process.stdout.write("\n");
createInterface(process.stdin)
  .on("line", (line) => callee.hear(decode(line) as ToCallee))
  .on("close", () => {
    callee.abortAll();
    void environment.close().finally(() => process.exit());
  });
