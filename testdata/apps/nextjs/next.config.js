// Without this, a lock file in any folder above would be taken for the project's.
export default { outputFileTracingRoot: import.meta.dirname };
