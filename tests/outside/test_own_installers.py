"""Projects that their own installer fetches, on the real tools: Java, Ruby, PHP, and a language that we do not know."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import tools
from support.environments import outcome, review, review_of
from support.registry import PASSWORD

POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>org.example</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies>
<dependency><groupId>org.example</groupId><artifactId>helper</artifactId><version>1.0.0</version></dependency>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope></dependency>
</dependencies>
<build><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version>
<!-- This release idles for ten seconds after a forked JVM ends. --><configuration><forkCount>0</forkCount></configuration></plugin>
</plugins></build></project>"""
GRADLE = """apply plugin: 'java'
repositories { mavenCentral() }
dependencies { implementation 'org.example:helper:1.0.0'; testImplementation 'junit:junit:4.x' }
"""
JAVA = {
    "src/main/java/calc/Calc.java": "package calc;\nclass Calc { static int add(int a, int b) { return a + b; } }\n",
    "src/test/java/calc/CalcTest.java": """package calc;
import org.junit.*;
public class CalcTest {
  static { try { new java.net.URL("REGISTRY/from-a-test").openStream(); } catch (Exception offline) {} }
  @Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }
  @Test public void helper() throws Exception { Assert.assertEquals('1', getClass().getResourceAsStream("/answer").read()); }
}
""",
}
RUBY_TESTS = """require "minitest/autorun"
require "helper"
require_relative "../lib/calc"
class CalcTest < Minitest::Test
  def test_adds = assert_equal(5, add(2, 3))
  def test_helper = assert_equal(1, ANSWER)
end
"""
PHP_TESTS = """<?php
require 'vendor/autoload.php';
class CalcTest extends PHPUnit\\Framework\\TestCase {
    function testAdds() { $this->assertSame(5, Calc::add(2, 3)); }
    function testHelper() { $this->assertSame(1, ANSWER); }
}
"""
COMPOSER = {
    "require": {"example/helper": "1.0.0"},
    "autoload": {"classmap": ["src"]},
    "scripts": {"test": "phpunit tests"},
}
INSTALLS_HELPER = (
    '#!/bin/sh\nmkdir -p deps && curl -fsS -o deps/answer "https://downloads.example.org/helper-$(cat helper.txt)"\n'
)
REPORTS = """#!/bin/sh
check() { [ "$2" = "$3" ] && echo "<testcase name='$1'/>" || echo "<testcase name='$1'><failure/></testcase>"; }
echo "<testsuite name='calc'>$(check adds "$(sh out/calc)" 5)$(check helper "$(cat deps/answer)" 1)</testsuite>" >report.xml
! grep -q failure report.xml
"""


QUICK_START = {"MAVEN_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none"}


def workflow(*steps):
    job = {"runs-on": "ubuntu-latest", "steps": [each if isinstance(each, dict) else {"run": each} for each in steps]}
    return {".github/workflows/ci.yml": json.dumps({"on": "pull_request", "env": QUICK_START, "jobs": {"ci": job}})}


def unreachable_wrapper(name):
    return {name: "#!/bin/sh\necho 'its release cannot be downloaded'; exit 1\n"}


@dataclass
class Case:
    program: str
    files: dict  # the first is the code, which adds a and b
    adds: str  # the id of the test of that
    manifest: str  # asks for helper 1.0.0


CASES = {
    "maven": Case(
        "mvn",
        JAVA | {"pom.xml": POM} | unreachable_wrapper("mvnw") | workflow("./mvnw -B test"),
        "calc.CalcTest > adds",
        "pom.xml",
    ),
    "gradle": Case("gradle", JAVA | {"build.gradle": GRADLE}, "calc.CalcTest > adds", "build.gradle"),
    "bundler": Case(
        "bundle",
        {
            "lib/calc.rb": "def add(a, b) = a + b\n",
            "test/calc_test.rb": RUBY_TESTS,
            "Gemfile": 'source "https://gems.example.org"\ngem "helper", "1.0.0"\ngem "minitest"\n',
        }
        | workflow(
            {"uses": "ruby/setup-ruby@v1", "with": {"bundler-cache": True}}, "bundle exec ruby test/calc_test.rb"
        ),
        "CalcTest > test_adds",
        "Gemfile",
    ),
    "composer": Case(
        "composer",
        {
            "src/Calc.php": "<?php\nclass Calc { static function add($a, $b) { return $a + $b; } }\n",
            "tests/CalcTest.php": PHP_TESTS,
            "composer.json": json.dumps(COMPOSER),
        }
        | workflow({"uses": "ramsey/composer-install@v3"}, "composer test"),
        "tests/CalcTest.php > CalcTest > testAdds",
        "composer.json",
    ),
    "unknown": Case(
        "curl",
        {
            "calc.toy": "a=2 b=3; echo $((a + b))\n",
            "run-tests.sh": REPORTS,
            "get-helper.sh": INSTALLS_HELPER,
            "helper.txt": "1.0.0",
        }
        | workflow("sh get-helper.sh", "mkdir -p out && cp calc.toy out/calc", "sh run-tests.sh"),
        "calc > adds",
        "helper.txt",
    ),
}


def stock(registry, program):
    for number in (1, 2):
        version = f"{number}.0.0"
        registry.add_jar("helper", version, {"answer": "1"})
        registry.add_gem("helper", version, {"helper.rb": f"ANSWER = {number}\n"})
        code = {"helper.php": f"<?php const ANSWER = {number};"}
        registry.add_composer_package("example/helper", version, code, autoload={"files": [*code]})
        registry.pages[f"/helper-{version}"] = str(number)
    if program in ("mvn", "gradle"):
        registry.add_real_jars()
    if program == "bundle":
        found = subprocess.check_output(["ruby", "-e", 'print Gem.find_files("minitest.rb")[0]'], text=True)
        folder = Path(found).parent
        registry.add_gem(
            "minitest", "5.99.0", {str(each.relative_to(folder)): each.read_text() for each in folder.rglob("*.rb")}
        )


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_project_runs_with_no_configuration(make_project, registry, case):
    if case.program == "gradle" and not os.environ.get("PRJ_TEST_GRADLE"):
        pytest.skip("Gradle takes six minutes; set PRJ_TEST_GRADLE=1 to run this")
    tools.need(case.program)
    stock(registry, case.program)
    registry.needs_login = case.program != "curl"
    bench = make_project({path: text.replace("REGISTRY", registry.url) for path, text in case.files.items()})
    if case.program in ("curl", "mvn"):  # through the operator's proxy, which has its own certificate authority
        registry.play_public(bench)
        settings = Path(bench.env["HOME"], ".m2/settings.xml")
        settings.write_text(settings.read_text().replace(registry.url, "https://mirror.example.org"))
    path, code = next(iter(case.files.items()))

    status, why = outcome(bench, review_of(bench, {path: code.replace(" + ", " - ")}))
    assert status == "fail" and why.startswith(f"{case.adds} fails, and passes on the base") and "|" not in why, why
    assert [each["command"] for each in bench.log("suite") if not each["passed"]] == []  # the first recipe works
    assert not [each for each in registry.requests if "from-a-test" in each[0]]
    assert subprocess.run(["grep", "-rlF", PASSWORD, bench.root], capture_output=True).stdout == b""

    registry.requests.clear()
    harmless = review_of(bench, {path: code.replace(" + ", " + 0 + ")})
    assert (outcome(bench, harmless), harmless["tests"]["passed"]) == (("pass", ""), 2)

    update = {case.manifest: case.files[case.manifest].replace("1.0.0", "2.0.0")}
    status, why = outcome(bench, review_of(bench, update))
    assert status == "unknown" and f"it changes {case.manifest}" in why and registry.requests == [], why

    trusted = review(bench, bench.github.open_pull("Update", update, author="maintainer"))
    status, why = outcome(bench, trusted)
    if case.program in ("mvn", "gradle"):  # blame takes many slow runs, and these build only with the exact version
        assert (status, why) == ("pass", "") and any("helper-2.0.0.jar" in each[0] for each in registry.requests)
    else:
        assert status == "fail" and "helper fails, and passes on the base" in why.lower(), why


def test_an_exit_code_serves_where_there_is_no_report(make_project):
    tools.need("prove")
    code = "package Calc;\nsub add { $_[0] + $_[1] }\n1;\n"
    test = "use Test::More tests => 1;\nuse Calc;\nis(Calc::add(2, 3), 5);\n"
    bench = make_project({"lib/Calc.pm": code, "t/calc.t": test} | workflow("prove -l t"))

    assert outcome(bench, review_of(bench, {"lib/Calc.pm": code.replace(" + ", " + 0 + ")})) == ("pass", "")
    assert outcome(bench, review_of(bench, {"lib/Calc.pm": code.replace(" + ", " - ")}))[0] == "fail"
