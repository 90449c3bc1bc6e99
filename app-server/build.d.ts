// What esbuild.mjs gives the bundle.

declare const TILLER_VERSION: string;
declare const TILLER_BUILT_AT: number;

declare module "*.md" {
  const text: string;
  export default text;
}

declare module "better-sqlite3-node20" {
  export { default } from "better-sqlite3";
}
