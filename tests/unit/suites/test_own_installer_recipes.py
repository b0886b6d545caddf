"""Recipes for Java, Ruby, PHP and unknown languages. tests/outside/test_own_installers.py runs such recipes."""

import json

import pytest

from prj_core.environments.build_logs import not_fetched
from prj_core.formats.source import Source
from prj_core.languages.ci_steps import ANY_PR
from prj_core.languages.registry import ECOSYSTEMS
from prj_core.languages.runners import recipes
from prj_core.languages.suite_list import find_suites, main_suite
from prj_core.languages.suite_map import SuiteMap
from prj_core.model.recipes import Tool, Unavailable

MAVEN = {"pom.xml": "", "src/test/java/ATest.java": "", "mvnw": "#!/bin/sh\ncurl https://example.org/maven"}
GRADLE = {"build.gradle.kts": "", "src/test/java/ATest.java": ""}
RUBY = {"Gemfile": "", "spec/a_spec.rb": ""}
PHP = {"composer.json": "{}", "phpunit.xml.dist": "", "tests/ATest.php": ""}
INSTALLED = "/bin/mvn\n/bin/gradle\n/bin/bundle\n/bin/composer\n"


def source(files, *steps):
    job = {"steps": [{"run": step} for step in steps]}
    workflow = {".github/workflows/ci.yml": json.dumps({"on": "pull_request", "jobs": {"ci": job}})}
    files = files | (workflow if steps else {})
    return Source.of_texts(files, files.get)


def plan(base, revision=None, toolchain=INSTALLED):
    recipe = recipes(base)[0]
    return ECOSYSTEMS[recipe.ecosystem].install.plan(recipe, revision or base, base, toolchain, None)


@pytest.mark.parametrize(
    ("files", "steps", "command"),
    [
        (MAVEN, [], "mvn --batch-mode --fail-at-end test"),
        (MAVEN, ["./mvnw install -DskipTests", "./mvnw -B verify -Pall"], "./mvnw -B verify -Pall"),
        (MAVEN, ["mvn test -pl core"], "mvn --batch-mode --fail-at-end test"),  # the other modules need tests too
        (MAVEN, ["mvn package -DskipTests"], "mvn --batch-mode --fail-at-end test"),
        (GRADLE, [], "gradle --continue test"),
        (GRADLE, ["./gradlew build"], "./gradlew build"),
        (RUBY, [], "bundle exec rspec"),
        (RUBY, ["bundle install", "bundle exec rake"], "bundle exec rake"),
        (RUBY, ["bin/rails db:test:prepare test"], "bin/rails db:test:prepare test"),
        (RUBY | {"package.json": '{"scripts": {"build": "vite"}}'}, ["bundle exec rspec"], "bundle exec rspec"),
        (PHP, [], "vendor/bin/phpunit"),
        (PHP, ["composer require phpunit/phpunit", "php artisan test"], "php artisan test"),
        ({"a.lua": ""}, ["luarocks install busted", "luacheck spec", "busted -v"], "busted -v"),
        ({"lib/A.pm": ""}, ["cpanm --notest --installdeps .", "createdb test", "prove -l t"], "prove -l t"),
        ({"run-tests.sh": "#!/bin/sh\ntoy a"}, ["test -f a", "./run-tests.sh"], "./run-tests.sh"),
        ({"a.zig": ""}, ["zig build test"], "zig build test"),
        ({"mix.exs": "", "test/a_test.exs": ""}, ["mix deps.get", "mix test"], "mix test"),
        ({"build.sbt": "", "src/test/A.scala": ""}, ["sbt test"], "sbt test"),
    ],
)
def test_the_command_is_the_jobs_or_else_the_usual_one(files, steps, command):
    assert recipes(source(files, *steps))[0].command == command


def test_no_command_is_guessed_beside_one_that_we_know():
    assert recipes(source(RUBY, "./seed.sh test", "bundle exec rspec"))[0].prepare == ("./seed.sh test",)


def test_an_unknown_installer_serves_a_suite_in_a_folder():
    base = source({"api/mix.exs": "", "api/test/a_test.exs": ""} | RUBY, "cd api\nmix deps.get\nmix test")
    suites = SuiteMap(listed := find_suites(base), main_suite(listed, None), ANY_PR)
    recipe = recipes(base, None, suites.places_of(suites.seeing(["api/lib/a.ex"])[0], base)[0])[0]
    assert (recipe.command, recipe.needs) == ("cd api && mix test", ("run cd api && mix deps.get",))
    assert "api/mix.exs" in recipe.origin


@pytest.mark.parametrize(
    ("files", "steps", "fetched", "kept_offline"),
    [
        (MAVEN, ["mvn flyway:migrate", "mvn verify deploy sonar:sonar -Pall"], "verify -Pall", "deploy sonar: flyway:"),
        (GRADLE, ["gradle build publish -Pall"], "build -Pall", "publish"),
        (RUBY, ["bundle config set without a", "bin/setup", "rails db:migrate", "rspec"], "without a", "setup db:"),
        ({}, ["mix deps.get", "mix ecto.migrate", "curl localhost:9200", "mix test"], "deps.get", "ecto curl test"),
    ],
)
def test_the_fetch_neither_publishes_nor_reaches_for_a_server(files, steps, fetched, kept_offline):
    fetch = plan(source(files, *steps)).fetch
    assert fetched in fetch and [word for word in kept_offline.split() if word in fetch] == []


@pytest.mark.parametrize(
    ("files", "steps", "path"),
    [
        (MAVEN, [], "core/pom.xml"),
        (MAVEN, [], ".mvn/extensions.xml"),
        (GRADLE, [], "gradle/libs.versions.toml"),
        (GRADLE, [], "buildSrc/src/Versions.kt"),
        (RUBY, [], "a.gemspec"),
        (PHP, [], "composer.lock"),
        ({}, ["cpanm --installdeps .", "prove"], "cpanfile"),
    ],
)
def test_a_file_that_decides_the_fetch_gets_its_own(files, steps, path):
    base = source(files, *steps)
    changed, other = (plan(base, source(files | {each: "new"}, *steps)) for each in (path, "code.txt"))
    assert changed.runs_changed == (path,) and changed.key != other.key == plan(base).key


def test_a_wrapper_names_the_release_and_spares_the_tool():
    properties = ".mvn/wrapper/maven-wrapper.properties"
    wrapped = source(
        MAVEN | {properties: "distributionUrl=https://example.org/apache-maven/3.9.6/apache-maven-3.9.6.zip"}
    )
    assert recipes(wrapped)[0].tools == (Tool("maven", ("3.9", ""), properties),) and plan(wrapped, toolchain="").fetch
    with pytest.raises(Unavailable, match="composer is not on PATH"):
        plan(source(PHP), toolchain="")


def test_a_package_that_the_fetch_missed_is_told_from_a_failure():
    assert not_fetched("Cannot access central in offline mode and the artifact a:b:jar:1 has not been downloaded")
    assert not_fetched("> No cached version of a:b:1 available for offline mode.")
    assert not not_fetched("[ERROR] COMPILATION ERROR")
