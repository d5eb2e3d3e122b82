import { expect, test } from "vitest";
import { delayAfter } from "../src/backoff";

const policy = { attempts: 9, firstDelayMs: 100, maxDelayMs: 1000 };

test("doubles the delay after each attempt", () => {
  expect([1, 2, 3, 4].map((attempt) => delayAfter(attempt, policy))).toEqual([100, 200, 400, 800]);
});

test("never waits longer than the maximum", () => {
  expect(delayAfter(8, policy)).toBe(1000);
});
