package example;

import dev.onelock.Lease;
import dev.onelock.spring.RunOnce;
import java.time.Instant;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** Start it on as many servers as you like: each second's messages go out once. */
@SpringBootApplication
@EnableScheduling
public class SmsApplication {
    /** Starts one server. */
    public static void main(String[] args) {
        SpringApplication.run(SmsApplication.class, args);
    }

    /** The tick is the same on every server, so it can be the gateway's idempotency key. */
    @Scheduled(cron = "0/1 * * * * ?")
    @RunOnce("send-sms")
    public void sendSms() {
        Instant tick = Lease.current().tick().orElseThrow();
        System.out.println("sent " + tick.getEpochSecond());
    }
}
