import { delayAfter, type Policy } from "./backoff";
import { requestedDelay } from "./retry-after";

const RETRIED = new Set([429, 502, 503, 504]);

export async function withRetries(
  send: () => Promise<Response>,
  policy: Policy,
  pause: (ms: number) => Promise<void>,
): Promise<Response> {
  for (let attempt = 1; ; attempt++) {
    const response = await send();
    if (!RETRIED.has(response.status) || attempt >= policy.attempts) {
      return response;
    }
    const delay = requestedDelay(response) ?? delayAfter(attempt, policy);
    if (delay > policy.maxDelayMs) {
      return response;
    }
    await pause(delay);
  }
}
