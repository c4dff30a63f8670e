"""Finding a project's test command, by reading its files and running nothing."""

import shutil
from collections.abc import Callable

from muster.cli.first_use import python
from muster.cli.first_use.make import make_tests
from muster.cli.first_use.node import node_tests
from muster.cli.first_use.project import Project, Tests, Unusable

# The files that show a toolchain, and its tests. After `make test`, the first that can work.
_TOOLCHAINS: tuple[tuple[str, Tests | Callable[[Project], Tests | None]], ...] = (
    ("Cargo.toml", Tests("cargo test", ("cargo",))),
    ("go.mod", Tests("go test ./...", ("go",))),
    ("uv.lock", python.uv_tests),
    ("pyproject.toml", python.poetry_tests),
    ("tox.ini", python.tox_tests),
    ("pyproject.toml setup.py requirements.txt", python.pip_tests),
    ("mvnw", Tests("sh mvnw -B test", ("java",))),
    ("pom.xml", Tests("mvn -B test", ("mvn",))),
    ("gradlew", Tests("sh gradlew --no-daemon test", ("java",))),
    ("build.gradle build.gradle.kts", Tests("gradle --no-daemon test", ("gradle",))),
    ("mix.exs", Tests("mix test", ("mix",), "mix deps.get", "deps")),
    ("spec/spec_helper.rb", Tests("bundle exec rspec", ("bundle",), "bundle install")),
    ("phpunit.xml*", Tests("php vendor/bin/phpunit", ("composer",), "composer install", "vendor")),
    ("*.sln", Tests("dotnet test", ("dotnet",))),
    ("Package.swift", Tests("swift test", ("swift",))),
    ("package.json", node_tests),
    ("deno.json deno.jsonc", Tests("deno test -A", ("deno",))),
    ("*.py test*/*.py test*/*/*.py", python.loose_tests),
)


def find_tests(project: Project) -> tuple[Tests | None, list[str]]:
    """The tests, and why any that would have come before them cannot work."""
    usable: list[Tests] = []
    passed_over: list[str] = []
    for patterns, tests in _TOOLCHAINS:
        signs = [
            path
            for pattern in patterns.split()
            for path in project.find(pattern)
            if path.count("/") == pattern.count("/")  # a project below is not this one
        ]
        try:
            if signs and (found := tests if isinstance(tests, Tests) else tests(project)):
                usable.append(_installed(found) if found.gate else found)
        except Unusable as cause:
            if not any(one.gate for one in usable):
                passed_over.append(f"{cause.path or signs[0]}: {cause}")
    for path in project.find("GNUmakefile", "makefile", "Makefile")[:1]:
        try:
            if found := make_tests(project.text(path), project.paths, usable):
                return _installed(found), []
        except Unusable as cause:
            passed_over.insert(0, f"{path}: {cause}")
    return next((one for one in usable if one.gate), None), list(dict.fromkeys(passed_over))


def _installed(tests: Tests) -> Tests:
    if missing := [program for program in tests.needs if not shutil.which(program)]:
        raise Unusable(f"{missing[0]} is not on PATH")
    return tests
