import { assistantMethods, definitionMethods } from "./definitions";
import { runMethods } from "./runs";

export const graphMethods = { ...definitionMethods, ...runMethods, ...assistantMethods };
export { runEvents as graphEvents } from "./runs";
