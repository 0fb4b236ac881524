/** Redis locks, and scheduled jobs that run once per tick. Start at {@link dev.onelock.LockClient}. */
package dev.onelock;
