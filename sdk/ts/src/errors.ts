import type { Problem, RefusalCode } from "./generated/types.js";

export class SwitchproofError extends Error {}

/** The server said no. */
export class Refusal extends SwitchproofError {
  override readonly name = "Refusal";
  readonly code: RefusalCode;
  readonly status: number;
  readonly detail: string;
  readonly requestId: string;

  constructor(readonly problem: Problem) {
    const field = problem.field ? `${problem.field}: ` : "";
    const others = (problem.others ?? []).map((other) => `\nAlso: ${other.detail}`).join("");
    super(`${field}${problem.detail} (${problem.type}, ${problem.request_id})${others}`);
    this.code = problem.type;
    this.status = problem.status;
    this.detail = problem.detail;
    this.requestId = problem.request_id;
  }
}

/** No answer came from Switchproof, so a write may or may not have been carried out. */
export class Unanswered extends SwitchproofError {
  override readonly name = "Unanswered";
}
