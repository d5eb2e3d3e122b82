import { expect, test } from "vitest";
import { startsInTime } from "../src/deadline";

test("allows an early retry", () => {
  expect(startsInTime(100, 200, 1000)).toBe(true);
});

test("refuses a retry that would start too late", () => {
  expect(startsInTime(900, 400, 1000)).toBe(false);
});
