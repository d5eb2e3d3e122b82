// jest 26 runs its tests with jasmine. This tells of them in the events of jest-circus.
"use strict";

function watchSpec(spec, test, tell) {
  const { beforeAndAfterFns, execute, onException } = spec;
  let phase = "before all";
  const enter = (next) => ({
    fn(done) {
      phase = next;
      done();
    },
  });

  spec.beforeAndAfterFns = () => {
    const { befores, afters } = beforeAndAfterFns();
    return { befores: [...befores, enter("body")], afters: [enter("hook"), ...afters] };
  };
  spec.onException = (error) => {
    const name = phase === "body" ? "test_fn_failure" : "hook_failure";
    tell({ name, error, ...(phase === "before all" ? { describeBlock: test.parent } : { test }) });
    onException.call(spec, error);
  };
  spec.execute = (onComplete, isEnabled) => {
    const started = performance.now();
    phase = "hook";
    tell({ name: "test_start", test });
    if (test.mode === "skip") spec.pend();
    const end = () => {
      const { status, failedExpectations } = spec.result;
      test.duration = performance.now() - started;
      test.errors = failedExpectations.map((one) => one.error ?? one);
      tell({ name: ["passed", "failed"].includes(status) ? "test_done" : "test_skip", test });
      onComplete?.();
    };
    execute.call(spec, end, isEnabled);
  };
}

function watch(node, parent, tell) {
  const own = { name: node.description, parent, errors: [] };
  if (node.children) node.children.forEach((child) => watch(child, own, tell));
  else watchSpec(node, own, tell);
}

// jasmine is made only once the runner has started, and then put on the test file's global.
function follow(global, tell) {
  const slot = { configurable: true, enumerable: true };
  Object.defineProperty(global, "jasmine", {
    ...slot,
    set(jasmine) {
      Object.defineProperty(global, "jasmine", { ...slot, writable: true, value: jasmine });
      const env = jasmine.getEnv();
      const { execute } = env;
      env.execute = (...rest) => {
        watch(env.topSuite(), undefined, tell);
        return execute.apply(env, rest);
      };
    },
  });
}

module.exports = { follow };
