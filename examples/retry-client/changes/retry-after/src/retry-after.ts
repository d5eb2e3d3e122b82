/** The wait that a response asks for, in milliseconds, if it names one in seconds. */
export function requestedDelay(response: Response): number | undefined {
  const seconds = response.headers.get("Retry-After")?.match(/^\d+$/);
  return seconds ? Number(seconds[0]) * 1000 : undefined;
}
