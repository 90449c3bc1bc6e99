import * as z from "zod";
import { Graph, Router, Workflow } from "../../../../../shared/features/graphs/definitions";

const ignored = {
  $schema: z.string().optional(),
  name: z.string().optional().describe("Ignored. The file's name is used."),
};
export const FILE_SCHEMAS = {
  router: Router.partial({ kind: true }).extend(ignored),
  graph: Graph.partial({ kind: true }).extend(ignored),
  workflow: Workflow.partial({ kind: true }).extend(ignored),
};
export type FileKind = keyof typeof FILE_SCHEMAS;
