"""Invalid globs."""

import pytest

from gate.globs.syntax import InvalidGlobError, parse_glob


@pytest.mark.parametrize(
    "glob",
    ["", " ", "/", "!src", "../x", "a/{..,b}", "a, b", "src\\api", "a\nb", "{a,b}" * 9, "x" * 2000],
)
def test_malformed_glob_is_invalid(glob):
    with pytest.raises(InvalidGlobError):
        parse_glob(glob)


@pytest.mark.parametrize(
    "glob",
    [
        *("src/** - api/**", "src/** api/**", "src/ api/", "src/* api/*", "*.py *.js", "src **"),
        *("src/*.py Makefile", "src/**,api/**", "src/**;api/**", "*.py,*.js", "src/,api/", "src,"),
        *("src/**# note", "src/**#note", "src/** # note", "src/# note", "*.py#note", "src // note"),
        *(
            "\u201csrc/**\u201d",
            "\u2018src\u2019",
            "\u201esrc\u201c",
            "\u00absrc\u00bb",
            "\u201csrc/**",
        ),
        *(
            '"src/**"',
            "'src/**'",
            "`src/**`",
            'src/**"',
            "src/**'",
            "'src/**",
            "src`",
            "src/**\u2019",
        ),
        *("- src/**", "-src/**", "\u2022 src/**", "\u2013 src", "* src/**", "{src/** api/**,lib}"),
    ],
)
def test_list_comment_and_quote_syntax_is_invalid(glob):
    with pytest.raises(InvalidGlobError):
        parse_glob(glob)


def test_commands_reject_an_invalid_glob(repository):
    for arguments in (("init", "--protect"), ("init", "--exempt"), ("draft", "A", "--scope")):
        assert "bad glob" in repository.run(*arguments, "src/** api/**", status=2).err
