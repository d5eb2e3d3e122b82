import { expect, test } from "vitest";
import { withRetries } from "../src/retry";

const policy = { attempts: 3, firstDelayMs: 100, maxDelayMs: 5000 };

async function play(...replies: ResponseInit[]) {
  const pauses: number[] = [];
  const send = async () => new Response(null, replies[pauses.length]);
  const pause = async (ms: number) => {
    await new Promise((resolve) => setImmediate(resolve));
    pauses.push(ms);
  };
  const { status } = await withRetries(send, policy, pause);
  return { status, pauses };
}

test("does not retry a client error", async () => {
  expect(await play({ status: 404 })).toEqual({ status: 404, pauses: [] });
});

test("retries until the server recovers", async () => {
  expect(await play({ status: 503 }, { status: 200 })).toEqual({ status: 200, pauses: [100] });
});

test("gives up after the last attempt", async () => {
  const down = { status: 502 };
  expect(await play(down, down, down)).toEqual({ status: 502, pauses: [100, 200] });
});

const limited = (wait: string) => ({ status: 429, headers: { "Retry-After": wait } });

test("waits as long as the server asks", async () => {
  expect(await play(limited("2"), { status: 200 })).toEqual({ status: 200, pauses: [2000] });
});

test("falls back to the policy when the header is no number", async () => {
  expect(await play(limited("soon"), { status: 200 })).toEqual({ status: 200, pauses: [100] });
});

test("gives up when the server asks for too long a wait", async () => {
  expect(await play(limited("3600"), { status: 200 })).toEqual({ status: 429, pauses: [] });
});
