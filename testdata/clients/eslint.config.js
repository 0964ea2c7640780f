// For all JavaScript in the checkout; it lives here to find its imports.
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/node_modules/", ".tools/", "bin/"] },
  js.configs.recommended,
  {
    // Programs that drive a browser hold page code too, in their callbacks.
    languageOptions: { globals: { ...globals.node, ...globals.browser, ...globals.serviceworker } },
    rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" },
  },
  // The gate joins its page scripts into one, so they share names.
  { files: ["cdpgate/**/*.js"], languageOptions: { sourceType: "script" } },
  { files: ["**/*.jsx"], languageOptions: { parserOptions: { ecmaFeatures: { jsx: true } } } },
];
