package dev.onelock.spring;

import dev.onelock.LockClient;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;

/** Provides a {@code LockClient} unless the application has its own, and makes {@link RunOnce} work. */
@AutoConfiguration
public class OnelockAutoConfiguration {
    @Bean
    @ConditionalOnMissingBean
    LockClient lockClient(ApplicationContext context) {
        return new ClientFactory(context).create();
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static RunOncePostProcessor onelockRunOncePostProcessor(ConfigurableListableBeanFactory beans) {
        return new RunOncePostProcessor(beans);
    }
}
