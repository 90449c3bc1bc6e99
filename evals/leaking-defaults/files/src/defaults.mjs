export const DEFAULTS = {
  locale: "en",
  theme: { mode: "light", accent: "blue" },
  plugins: ["search"],
  limits: { uploads: { megabytes: 10, files: 5 } },
};
