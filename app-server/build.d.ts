// What esbuild.mjs gives the bundle.

declare const TILLER_VERSION: string;
declare const TILLER_BUILT_AT: number;

declare module "*.md" {
  const text: string;
  export default text;
}
