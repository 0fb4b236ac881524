// The native library, which the Rust sources document. A method that takes an `id` replies through `deliver`.

import type { ClientOptions, LockOptions, LossReason, ScheduleOptions, Stats } from "./index.js";

export interface Failure {
  failure: "BusyError" | "LostError" | "UnavailableError" | "RejectedError" | "InvalidArgumentError" | "ClosedError";
  message: string;
  lockName?: string;
  reason?: LossReason;
}

export class EventLoop {
  constructor(deliver: (...replies: any[]) => void, poll: boolean, worker: boolean);
  client(url: string, options: ClientOptions): Client | Failure;
  cancel(id: number): boolean;
  held(slot: number): boolean;
  remainingMs(slot: number): number;
  tick(slot: number): Date | null;
  check(slot: number): Failure | null;
  lost(id: number, slot: number): void;
  extend(id: number, slot: number, ms: number): void;
  finish(id: number, slot: number, failed: boolean): void;
  undo(slot: number): void;
  abandon(slot: number): void;
}

export interface Client {
  acquire(
    id: number,
    wait: boolean,
    name: string,
    ttlMs?: number,
    waitMs?: number,
    attempts?: number,
    retryDelayMs?: number,
    renew?: boolean,
    maxHoldMs?: number,
    minHoldMs?: number,
    token?: string,
    awaitRelease?: boolean,
  ): void;
  claim(id: number, job: Job): void;
  isHeld(id: number, name: string, token: string): void;
  extend(id: number, name: string, token: string, ms: number): void;
  release(id: number, name: string, token: string): void;
  inspect(id: number, name: string): void;
  revoke(id: number, name: string, now: boolean): void;
  setCredentials(username: string | undefined, password: string): void;
  events(all: boolean): Events;
  stats(): Stats;
  close(): void;
}

export interface Events {
  next(id: number): void;
  close(): void;
}

export class Job {
  private constructor();
  private declared: unknown;
}

export function declare(name: string, schedule: ScheduleOptions, options: LockOptions): Job | Failure;
export function atExit(): void;
