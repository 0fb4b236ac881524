.PHONY: build-spring test-spring soak-spring lint-spring dist-spring install-test-spring spring-examples cron-ticks

STARTER := onelock-spring-boot-starter-$(VERSION)
STARTER_INSTALLED := $(HOME)/.m2/repository/dev/onelock/onelock-spring-boot-starter/$(VERSION)/$(STARTER).jar
STARTER_BUILT := $(BUILD)/spring/starter/$(STARTER).jar
STARTER_SOURCES := bindings-java/spring/pom.xml bindings-java/spring/src
SPRING_TEST = ONELOCK_CRON_TICKS=$(OUT)/examples/cron_ticks ONELOCK_EXAMPLES=$(ROOT)/examples \
	$(MVN) -f bindings-java/spring/tests test

# The installed jar is compared too, because another checkout may have replaced it.
build-spring: build-java
	@cmp -s $(STARTER_BUILT) $(STARTER_INSTALLED) && [ -z "$$(find $(STARTER_SOURCES) -type f -newer $(STARTER_BUILT))" ] \
		|| $(MVN) -f bindings-java/spring install

cron-ticks: | need-cargo
	$(CARGO_BUILD) -p onelock --example cron_ticks

# The jars go first, since Maven would keep one that holds an older onelock.
spring-examples: build-spring
	rm -f examples/spring-*/target/*.jar
	for example in examples/spring-*/; do $(MVN) -f $$example package; done

# Everything runs on Spring Boot 4; what depends on its version runs again on 3 and 2.7.
test-spring: spring-examples cron-ticks testbed need-faketime
	$(SPRING_TEST)
	$(SPRING_TEST) -Dboot.version=3.5.16 -DexcludedGroups=any-boot
	$(SPRING_TEST) -Dboot.version=2.7.18 -DexcludedGroups=any-boot,from-boot-3

soak-spring: build-spring cron-ticks
	for boot in 4.2.1 3.5.16; do \
		$(SPRING_TEST) -Dboot.version=$$boot -Dtest=CronAgreementTest -Dcron.cases=100000 -Dcron.seed=2; done

lint-spring: | need-javac need-mvn
	$(MVN) -f bindings-java/spring checkstyle:check

dist-spring: build-spring
	rm -rf $(BUILD)/spring/dist
	$(MVN) -f bindings-java/spring -Donelock.target=$(BUILD)/spring/dist package source:jar-no-fork javadoc:jar
	mkdir -p $(DIST)
	cp $(BUILD)/spring/dist/$(STARTER){,-sources,-javadoc}.jar $(DIST)/
	cp bindings-java/spring/pom.xml $(DIST)/$(STARTER).pom

install-test-spring: dist-java dist-spring testbed need-jdk25
	$(ONELOCK_TESTBED) sentinel --run bindings-java/spring/tests/install $(JAVA_BUILD)/install-repository $(JDK25)
