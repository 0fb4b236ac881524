package dev.onelock.spring;

import dev.onelock.LockClient;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.NameMatchMethodPointcutAdvisor;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.beans.factory.config.EmbeddedValueResolver;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.Ordered;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.scheduling.annotation.AsyncAnnotationAdvisor;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringValueResolver;
import org.springframework.util.function.SingletonSupplier;

/** Puts a guard around each {@link RunOnce} method, or fails the start-up where a guard would not hold. */
final class RunOncePostProcessor implements BeanPostProcessor, Ordered, SmartInitializingSingleton {
    private final StringValueResolver placeholders;
    /** Looked up late, because the client may be declared by the very bean that has the job. */
    private final Supplier<LockClient> locks;
    private final Map<String, String> methodsByJobName = new ConcurrentHashMap<>();
    private final Map<Class<?>, Map<Method, RunOnce>> annotationsByClass = new ConcurrentHashMap<>();

    RunOncePostProcessor(ConfigurableBeanFactory beans) {
        placeholders = new EmbeddedValueResolver(beans);
        locks = SingletonSupplier.of(() -> beans.getBean(LockClient.class));
    }

    /** After transactions have their proxy, and before the scheduler, which comes last, takes hold of the bean. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE - 1;
    }

    /** A bad or ambiguous client fails the start-up, not the first tick. */
    @Override
    public void afterSingletonsInstantiated() {
        if (!methodsByJobName.isEmpty()) {
            locks.get();
        }
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        Class<?> type = ClassUtils.getUserClass(AopProxyUtils.ultimateTargetClass(bean));
        if (bean instanceof AopInfrastructureBean || !AnnotationUtils.isCandidateClass(type, RunOnce.class)) {
            return bean;
        }
        Map<String, Job> jobs = new HashMap<>();
        annotationsByClass.computeIfAbsent(type, RunOncePostProcessor::annotations)
                .forEach((method, once) -> jobs.put(method.getName(), declare(beanName, type, method, once)));
        return jobs.isEmpty() ? bean : guard(bean, type, jobs);
    }

    private static Map<Method, RunOnce> annotations(Class<?> type) {
        return MethodIntrospector.selectMethods(type, (MethodIntrospector.MetadataLookup<RunOnce>) method ->
                AnnotatedElementUtils.findMergedAnnotation(method, RunOnce.class));
    }

    private Job declare(String beanName, Class<?> type, Method method, RunOnce once) {
        String where = type.getName() + "." + method.getName() + "() of bean '" + beanName + "'";
        try {
            checkGuardable(type, method);
            ResolvableType returnType = ResolvableType.forMethodReturnType(method, type);
            ReturnTypes.refuseLazy(returnType);
            Job job = new Job(method, returnType, once, placeholders);
            String first = methodsByJobName.computeIfAbsent(job.name(), name -> where);
            Assert.isTrue(first.equals(where),
                    () -> first + " is also named \"" + job.name() + "\", and one would take the other's ticks");
            return job;
        } catch (RuntimeException misuse) {
            throw new IllegalStateException("Cannot use @RunOnce on " + where + ": " + misuse.getMessage(), misuse);
        }
    }

    private static void checkGuardable(Class<?> type, Method method) {
        int modifiers = method.getModifiers();
        Assert.isTrue((modifiers & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) == 0,
                "a private, static or final method cannot be proxied");
        Assert.isTrue(!Modifier.isFinal(type.getModifiers()), "a final class cannot be proxied");
        Assert.isTrue(Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers)
                        || type.getPackage() == method.getDeclaringClass().getPackage(),
                "a package-private method from another package cannot be proxied; make it public");
        Assert.isTrue(method.getParameterCount() == 0, "it takes parameters, or is a suspending function");
    }

    private Object guard(Object bean, Class<?> type, Map<String, Job> jobs) {
        MethodInterceptor interceptor = call -> call.getArguments().length > 0
                ? call.proceed() // An overload of the job's name.
                : jobs.get(call.getMethod().getName()).run(locks.get(), call);
        NameMatchMethodPointcutAdvisor advisor = new NameMatchMethodPointcutAdvisor(interceptor);
        advisor.setMappedNames(jobs.keySet().toArray(new String[0]));

        if (bean instanceof Advised) {
            Advised proxy = (Advised) bean;
            proxy.addAdvisor(afterAsync(proxy.getAdvisors()), advisor);
            return bean;
        }
        ProxyFactory factory = new ProxyFactory(bean);
        factory.setProxyTargetClass(true);
        factory.addAdvisor(advisor);
        return factory.getProxy(type.getClassLoader());
    }

    /** The guard goes outside all other advice but {@code @Async}, which returns before the work is done. */
    private static int afterAsync(Advisor[] advisors) {
        int position = advisors.length;
        while (position > 0 && !(advisors[position - 1] instanceof AsyncAnnotationAdvisor)) {
            position--;
        }
        return position;
    }
}
