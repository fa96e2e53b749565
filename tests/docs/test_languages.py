"""The runner notices an example that is wrong."""

import pytest
from desk import Desk
from languages import LANGUAGES
from pages import PAGES


@pytest.mark.parametrize(
    ("language", "right", "wrong"),
    [
        ("console", "$ echo one two\none …\n", "$ echo one two\none\n"),
        ("console", "$ x=1\n$ echo $x \\\n  2\n1 2\n", "$ false\n$ true\n"),
        ("console", "$ cat <<END\n> a\n> END\na\n", "$ echo unshown\n"),
        ("sh", "true | true\n", "false | true\ntrue\n"),
        ("python", "if True:\n    1 + 1  # 2\n", "if True:\n    1 + 1  # 3\n"),
        ("python", "print('a')  # 'a'\n", "print(1)  # 2\n"),
        ("python", "fuelbox.run('1 / 0')  # FAILURE, of course\n", "fuelbox.run('1')  # TIMEOUT\n"),
        ("json", '{"code": "1"}', '{"code": "1 / 0"}'),
        ("toml", "seed = 1", "sead = 1"),
        ("toml", "[rules.near_limit]\npercent = 5", "[rules.near_limit]\npercnt = 5"),
    ],
)
def test_a_wrong_example_fails(language, right, wrong, tmp_path):
    desk = Desk(tmp_path, PAGES[0])
    LANGUAGES[language](desk, right)
    with pytest.raises(AssertionError):
        LANGUAGES[language](desk, wrong)
