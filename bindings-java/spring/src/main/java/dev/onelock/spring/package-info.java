/** Spring Boot support: a {@code LockClient} bean, {@link dev.onelock.spring.RunOnce}, meters and a health check. */
package dev.onelock.spring;
