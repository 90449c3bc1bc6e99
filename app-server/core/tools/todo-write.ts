import * as z from "zod";
import { Todo } from "../../../shared/protocol/todo";
import description from "./todo-write.md";
import { defineTool } from "./tool";

export const todoWrite = defineTool({
  name: "TodoWrite",
  description,
  input: z.object({ todos: z.array(Todo).max(100) }),
  prepare: ({ todos }) => ({ run: async () => ({ output: "The list is updated.", todos }) }),
});
