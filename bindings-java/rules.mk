.PHONY: build-java test-java lint-java soak-java dist-java dist-java-native dist-java-jar install-test-java
.PHONY: need-jdk17 need-jdk25

MVN := MAVEN_OPTS="-XX:TieredStopAtLevel=1 $${MAVEN_OPTS:-}" mvn -q -B -Dstyle.color=never
JAVA_BUILD := $(BUILD)/java
JDK17 := $(JAVA_BUILD)/jdk-17
JDK25 := $(JAVA_BUILD)/jdk-25
# `dist-java-jar` packs every platform's folder that it finds here.
JAVA_DIST_NATIVES ?= $(JAVA_BUILD)/dist-natives

# A Rust target's folder in the jar, as Library.java spells it, and the name of its library.
java-os = $(if $(findstring darwin,$1),macos,$(if $(findstring windows,$1),windows,linux))
java-platform = $(call java-os,$1)-$(firstword $(subst -, ,$1))$(if $(findstring musl,$1),-musl)
java-library = $(if $(findstring windows,$1),onelock_java.dll,libonelock_java.$(if $(findstring darwin,$1),dylib,so))
JAVA_HOST = $(shell rustc -vV | sed -n 's/^host: //p')
JAVA_TEST := ONELOCK_JDK25=$(JDK25) $(MVN) -f bindings-java -Donelock.target=$(JAVA_BUILD)/test-target test

need-jdk17 need-jdk25: need-jdk%:
	@bindings-java/tools/find-jdk $* $(JAVA_BUILD)/jdk-$*

build-java: | need-cargo need-cc need-javac need-mvn
	$(CARGO_BUILD) -p onelock-java
	@BUILD=$(BUILD) VERSION=$(VERSION) bindings-java/tools/install-jar \
		$(OUT)/$(call java-library,$(JAVA_HOST)) $(call java-platform,$(JAVA_HOST))

test-java: build-java testbed need-jdk25
	$(JAVA_TEST) $(JAVA_TEST_ARGS)

soak-java: build-java testbed need-jdk25
	$(JAVA_TEST) -Dtest=FootprintTest -Donelock.acquires=1000000

lint-java: | need-javac need-mvn
	$(MVN) -f bindings-java checkstyle:check

dist-java: dist-java-native dist-java-jar

dist-java-native: dist-tools
	$(DIST_BUILD) -p onelock-java
	mkdir -p $(JAVA_DIST_NATIVES)/$(call java-platform,$(DIST_TARGET))
	cp $(DIST_OUT)/$(call java-library,$(DIST_TARGET)) $(JAVA_DIST_NATIVES)/$(call java-platform,$(DIST_TARGET))/

dist-java-jar: | need-javac need-mvn
	rm -rf $(JAVA_BUILD)/dist-target
	$(MVN) -f bindings-java -Donelock.natives=$(JAVA_DIST_NATIVES) -Donelock.target=$(JAVA_BUILD)/dist-target \
		-Dmaven.test.skip package source:jar-no-fork javadoc:jar
	mkdir -p $(DIST)
	cp $(JAVA_BUILD)/dist-target/onelock-$(VERSION){,-sources,-javadoc}.jar $(DIST)/
	cp bindings-java/pom.xml $(DIST)/onelock-$(VERSION).pom

install-test-java: dist-java testbed need-jdk17 need-jdk25
	$(ONELOCK_TESTBED) single --run bindings-java/install-test/run $(JAVA_BUILD)/install-repository $(JDK17) $(JDK25)
