package example;

import dev.onelock.Lease;
import dev.onelock.LockClient;
import dev.onelock.Schedule;
import java.util.concurrent.ScheduledFuture;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.stereotype.Component;

/** A job whose cron line changes while the application runs. */
@Component
public class Report {
    private final LockClient locks;
    private final TaskScheduler scheduler;
    private ScheduledFuture<?> scheduled;

    Report(LockClient locks, TaskScheduler scheduler) {
        this.locks = locks;
        this.scheduler = scheduler;
    }

    /** A bad line throws before anything changes. */
    public synchronized void reschedule(String cron) {
        Runnable job = locks.once("report", Schedule.cron(cron), this::write);
        CronTrigger trigger = new CronTrigger(cron);
        if (scheduled != null) {
            scheduled.cancel(false);
        }
        scheduled = scheduler.schedule(job, trigger);
    }

    private void write() {
        System.out.println("report " + Lease.current().tick().orElseThrow().getEpochSecond());
    }
}
