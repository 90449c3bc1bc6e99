import * as z from "zod";

export const TaskName = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u, "use up to 64 letters, digits, dots, dashes and underscores");
