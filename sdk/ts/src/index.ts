export { Client, type ClientOptions, type Cohort, type CompareOptions, type CompareResult, type Model } from "./client.js";
export { Refusal, SwitchproofError, Unanswered } from "./errors.js";
export type * as types from "./generated/types.js";
export type { ComparisonScope, Envelope } from "./transport.js";
