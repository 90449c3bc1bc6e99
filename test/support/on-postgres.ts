// With this loaded, each world of a protocol test has its store in PostgreSQL, and a worker takes its steps.

import { addDatabase, startWorker } from "./postgres";
import { additions } from "./world";

additions.push(async (world) => {
  await addDatabase(world);
  await startWorker(world);
});
