import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** `SWITCHPROOF_BINARY`, or what `cargo build` made. */
export const binary = process.env.SWITCHPROOF_BINARY ?? join(import.meta.dirname, "../target/debug/switchproof");

export interface Server {
  url: string;
  dataDir: string;
  /** The first link that it printed with a token in it: the set-up link, or the demo's first sign-in link. */
  link: string;
  stop(): Promise<void>;
}

/** Runs `serve` or `demo` on a free port, with a data directory of its own. */
export async function start(command: "serve" | "demo", flags: string[] = []): Promise<Server> {
  const dataDir = await mkdtemp(join(tmpdir(), "switchproof-"));
  const child = spawn(binary, [command, "--listen", "127.0.0.1:0", "--data-dir", dataDir, ...flags]);
  const exited = once(child, "exit");
  const output: string[] = [];
  const link = await new Promise<string>((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        output.push(line);
        const found = /http\S+token=\S+/.exec(line);
        if (found) resolve(found[0]);
      });
    }
    exited.then(() => reject(new Error(`switchproof ${command} ended early:\n${output.join("\n")}`)), reject);
  });
  const stop = async (): Promise<void> => {
    child.kill();
    await exited;
    await rm(dataDir, { recursive: true });
  };
  return { url: new URL(link).origin, dataDir, link, stop };
}
