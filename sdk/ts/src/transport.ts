// Sends calls, and decides which of them may be sent again.

import { Refusal, SwitchproofError, Unanswered } from "./errors.js";
import type { Problem } from "./generated/types.js";

const PAUSES_MS = [250, 1000];
const SERVICE_UNAVAILABLE = 503;

/** The ids of an environment and of everything above it. */
export interface ComparisonScope {
  org: string;
  ws: string;
  app: string;
  gw: string;
  env: string;
}

export interface Envelope<T> {
  schema: "customer/v1";
  request_id: string;
  kind: string;
  data: T;
}

interface Call {
  method: string;
  path: string;
  query?: Record<string, string | number | boolean | null | undefined>;
  body?: object;
  file?: Blob;
  idempotencyKey?: string;
}

type Id = string | number | undefined;

function path(parts: TemplateStringsArray, ...ids: Id[]): string {
  const segments = ids.map((id) => {
    // Escaping leaves these as they are, and they would lead to another operation's path.
    if (["", ".", ".."].includes(String(id ?? ""))) throw new TypeError(`${JSON.stringify(id)} is not an id.`);
    return encodeURIComponent(String(id));
  });
  return String.raw(parts, ...segments);
}

/** A template tag for a path under the environment. */
export function scoped({ org, ws, app, gw, env }: ComparisonScope): typeof path {
  const scope = path`/organizations/${org}/workspaces/${ws}/applications/${app}/gateways/${gw}/environments/${env}`;
  return (parts, ...ids) => `/portal/api/v1/customer/v1${scope}${path(parts, ...ids)}`;
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

export async function* paginate<T>(
  read: (cursor?: number) => Promise<Envelope<{ items: T[]; next_cursor?: number | null }>>,
  cursor?: number | null,
): AsyncGenerator<T> {
  do {
    const { data } = await read(cursor ?? undefined);
    yield* data.items;
    cursor = data.next_cursor;
  } while (cursor != null);
}

export class Transport {
  // Private to the runtime too, so that logging a client does not print the key.
  readonly #apiKey: string;

  constructor(
    private readonly baseUrl: string,
    apiKey: string,
    private readonly timeoutMs: number,
    private readonly fetch: typeof globalThis.fetch,
  ) {
    this.#apiKey = apiKey;
  }

  json<T>(call: Call): Promise<Envelope<T>> {
    return this.send(call, async (response) => (await response.json()) as Envelope<T>);
  }

  download(call: Call): Promise<Blob> {
    return this.send(call, (response) => response.blob());
  }

  /** Only a read, or a call that carries its idempotency key, is ever sent again. */
  private async send<T>(call: Call, read: (response: Response) => Promise<T>): Promise<T> {
    const request = this.request(call);
    for (const pause of call.method === "GET" || call.idempotencyKey ? PAUSES_MS : []) {
      try {
        return await this.sendOnce(request.clone(), read);
      } catch (error) {
        if (error instanceof Refusal && error.status !== SERVICE_UNAVAILABLE) throw error;
      }
      await sleep(pause);
    }
    return this.sendOnce(request, read);
  }

  private request({ method, path, query = {}, body, file, idempotencyKey }: Call): Request {
    const url = new URL(this.baseUrl.replace(/\/+$/, "") + path);
    for (const [name, value] of Object.entries(query)) {
      if (value != null) url.searchParams.set(name, String(value));
    }
    const headers = new Headers({ authorization: `Bearer ${this.#apiKey}` });
    if (body) headers.set("content-type", "application/json");
    if (idempotencyKey) headers.set("idempotency-key", idempotencyKey);
    return new Request(url, { method, headers, body: file ?? JSON.stringify(body), redirect: "manual" });
  }

  private async sendOnce<T>(request: Request, read: (response: Response) => Promise<T>): Promise<T> {
    try {
      const response = await this.fetch.call(globalThis, request, { signal: AbortSignal.timeout(this.timeoutMs) });
      if (response.ok) return await read(response);
      if (response.headers.get("content-type")?.startsWith("application/problem+json")) {
        throw new Refusal((await response.json()) as Problem);
      }
      await response.body?.cancel();
      throw new Unanswered(`${this.baseUrl} answered HTTP ${response.status}, and not as Switchproof does.`);
    } catch (cause) {
      if (cause instanceof SwitchproofError) throw cause;
      throw new Unanswered(`No readable answer came from ${this.baseUrl}.`, { cause });
    }
  }
}
