package example;

import dev.onelock.InvalidArgumentException;
import java.util.Scanner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.scheduling.annotation.EnableScheduling;

/** Each line typed on standard input becomes the report's schedule, as if from an admin page. */
@SpringBootApplication
@EnableScheduling
public class ReportApplication {
    /** Runs one server until its input ends. */
    public static void main(String[] args) {
        try (ConfigurableApplicationContext context = SpringApplication.run(ReportApplication.class, args);
             Scanner input = new Scanner(System.in)) {
            while (input.hasNextLine()) {
                String cron = input.nextLine();
                try {
                    context.getBean(Report.class).reschedule(cron);
                    System.out.println("scheduled " + cron);
                } catch (InvalidArgumentException | IllegalArgumentException bad) {
                    System.out.println("refused " + bad.getMessage());
                }
            }
        }
    }
}
