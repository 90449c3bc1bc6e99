// The entry point of the process that environment.ts starts inside bubblewrap. It reads calls from standard input and
// writes answers to standard output, one line of JSON each.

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

// An empty line tells the parent that the sandbox has started.
process.stdout.write("\n");
createInterface(process.stdin)
  .on("line", (line) => callee.receive(decode(line) as ToCallee))
  .on("close", () => {
    callee.abortAll();
    void environment.close().finally(() => process.exit());
  });
