"""The usual names of files that need no contract: docs, tests, dependencies and the like."""

from dataclasses import dataclass, field

WEB_EXTENSIONS = "astro cjs js jsx mjs mts svelte ts tsx vue"
JVM_EXTENSIONS = "java kt scala"
TRANSLATION_DIRECTORIES = "locale locales i18n l10n lang langs translations Localization"


@dataclass(frozen=True)
class Category:
    """Space-separated file or directory names, at any depth, that form one glob."""

    always: str = ""
    # By the extensions of the project's code, because an agent may write the first such file.
    by_extension: dict[str, str] = field(default_factory=dict)
    if_present: str = ""
    # Only if no directory of that name is mostly code, as `app/docs` or `src/license` may be.
    unless_code: str = ""
    if_ignored: str = ""  # only where git ignores something of that name, and tracks nothing

    def list_names(self) -> list[str]:
        conditional = [self.if_present, self.unless_code, self.if_ignored]
        return " ".join([self.always, *self.by_extension.values(), *conditional]).split()

    def select_names(self, used_names: set[str], extensions: set[str]) -> list[str]:
        """Return the names that apply to a project with `used_names` and `extensions`."""
        selected = used_names | set(self.always.split())
        for language_extensions, names in self.by_extension.items():
            if extensions.intersection(language_extensions.split()):
                selected.update(names.split())
        return [name for name in self.list_names() if name in selected]


TEST_CATEGORIES = (
    # Test directories
    Category(
        always="tests __snapshots__",
        by_extension={
            WEB_EXTENSIONS: "__tests__ __mocks__",
            JVM_EXTENSIONS: "test",
            "go": "testdata",
            "cs": "*.Tests",
        },
        if_present="Tests e2e cypress __fixtures__ __testdata__ mocks test-utils testutil "
        "testutils __tests_dts__ benches androidTest commonTest jvmTest testFixtures "
        "src/test*/java src/test*/kotlin",
        unless_code="fixtures",
    ),
    # Test files
    Category(
        always="*.test.*",
        by_extension={
            WEB_EXTENSIONS: "*.spec.*",
            "py": "test_*.py conftest.py",
            "go": "*_test.go",
            "rb": "*_spec.rb",
            "swift": "*Tests.swift",
        },
        if_present="*_test.* tests.py tests.rs *.snap *.stories.* *.cy.* *.test-d.ts *.mock.* "
        "*_mock.go mock_*.go test-utils.* test_utils.* testutil.* setupTests.* jest.config.* "
        "vitest.config.* playwright.config.*",
    ),
)
CATEGORIES = (
    # Docs
    Category(
        always="*.md",
        if_present="*.mdx *.rst *.adoc README.txt LICENSE.txt LICENSE-MIT LICENSE-APACHE UNLICENSE "
        "*-licenses.txt examples/*.rs doc/*.1 man/*.1",
        unless_code="doc docs README LICENSE NOTICE COPYING",
    ),
    *TEST_CATEGORIES,
    # Dependencies
    Category(
        always="*.lock",
        by_extension={
            WEB_EXTENSIONS: "package.json package-lock.json pnpm-lock.yaml",
            "py": "pyproject.toml requirements*.txt",
            "go": "go.mod go.sum",
            "rs": "Cargo.toml",
        },
        if_present="bun.lockb pnpm-workspace.yaml requirements/*.txt requirements*.in Pipfile "
        "go.work Gemfile *.gemspec composer.json pom.xml build.gradle build.gradle.kts "
        "*.versions.toml *.lockfile dependencies/*.txt *.csproj packages.lock.json Package.swift "
        "Package.resolved Podfile pubspec.yaml mix.exs .terraform.lock.hcl third_party",
    ),
    # Translations
    Category(
        if_present="*.po *.pot *.xlf *.xliff *.arb messages_*.properties "
        + " ".join(
            f"{directory}/**/*.{extension}"
            for directory in TRANSLATION_DIRECTORIES.split()
            for extension in ("json", "yml", "yaml")
        ),
    ),
    # Generated files
    Category(
        if_present="generated __generated__ *.generated.* *.gen.* *.pb.go *_pb2.py *_pb2.pyi "
        "*.g.dart *.Designer.cs *.min.js *.min.css *.tsbuildinfo",
    ),
    # What git usually ignores
    Category(
        always=".env .env.* *.log",
        by_extension={WEB_EXTENSIONS: "node_modules", "py": ".venv __pycache__"},
        if_present=".gitignore",
        if_ignored="*.env *.local *.local.* *.log.* *.sqlite *.sqlite3 *.db log logs tmp venv "
        "coverage dist build target out bin obj _build .build .gradle .next .nuxt .svelte-kit",
    ),
)
ALL_NAMES = [name for category in CATEGORIES for name in category.list_names()]
TEST_NAMES = [name for category in TEST_CATEGORIES for name in category.list_names()]
UNLESS_CODE = [name for category in CATEGORIES for name in category.unless_code.split()]
IF_IGNORED = [name for category in CATEGORIES for name in category.if_ignored.split()]
UNAMBIGUOUS_NAMES = [name for name in ALL_NAMES if name not in UNLESS_CODE + IF_IGNORED]
