"""The arguments, values and stubs of tools."""

from __future__ import annotations

import enum
import inspect
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, TypedDict

import pytest

import fuelbox
from fuelbox import Tools

if TYPE_CHECKING:
    from sqlite3 import Connection

ID = uuid.UUID(int=7)


class Role(enum.Enum):
    ADMIN = "admin"
    GUEST = "guest"


class Access(enum.Flag):
    READ = 1
    WRITE = 2


@dataclass
class User:
    """Someone who can sign in."""

    name: str
    id: uuid.UUID
    role: Role = Role.GUEST
    home: Path | None = None
    friends: list[User] = field(default_factory=list)


@dataclass(frozen=True)
class Order:
    items: list[str]
    keys: int | None = None


class Point(NamedTuple):
    x: float
    y: float


class Filter(TypedDict, total=False):
    since: date


ANN = User("Ann", ID, Role.ADMIN, Path("/home/ann"), [User("Bo", ID)])


def get_user(name: str) -> User:
    """Look a user up."""
    return ANN


def result(code, tools, **keywords):
    out = fuelbox.run(code, tools=tools, timeout_s=60, **keywords)
    assert out.success, out.for_model()
    return out.result


def received(annotation, argument, **keywords):
    """What a tool with this annotation gets for this expression, or the program's error."""
    got = []

    def take(value):
        got.append(value)

    take.__annotations__["value"] = annotation
    prelude = "" if keywords else "from datetime import *; from pathlib import Path; import uuid\n"
    out = fuelbox.run(f"{prelude}take({argument})", tools=[take, get_user], timeout_s=60, **keywords)
    assert out.success == bool(got), out.for_model()
    return got[0] if got else str(out.error)


def test_a_record_answers_to_attributes_and_keys():
    code = """import copy, dataclasses, json, pickle
u = get_user("ann")
assert isinstance(u, User) and u.role is Role.ADMIN and u.role == "admin" and f"{u.role}" == u.role.value
assert u.id.int == 7 and u.home.name == "ann" and u.friends[0].name == u["friends"][0]["name"] == "Bo"
assert dataclasses.asdict(u)["friends"][0]["name"] == u.model_dump()["friends"][0]["name"] == "Bo"
assert dataclasses.replace(u, name="X").name == "X" and vars(u)["name"] == u.get("name") == u.dict()["name"]
assert pickle.loads(pickle.dumps(u)) == copy.deepcopy(u) == u and type(copy.deepcopy(u)) is User
assert json.loads(json.dumps(u, default=str))["role"] == json.loads(u.model_dump_json())["role"] == "admin"
repr(u.friends[0])"""
    assert result(code, [get_user]).startswith("User(name='Bo', id=UUID(")
    assert "no field 'nmae'; it has name, id" in fuelbox.run("get_user('a').nmae", tools=[get_user]).error.message
    assert result("const u = get_user('a'); [u.name, u.role, u.id, u.home]", [get_user], runtime="javascript") == [
        "Ann",
        "admin",
        str(ID),
        "/home/ann",
    ]


def test_a_field_may_have_the_name_of_a_method():
    code = """import dataclasses, json
o = order()
o.items.append("b")
o.items, o.keys, list(o.items()), json.dumps(o), dict(o), dataclasses.asdict(o) == o"""
    assert result(code, {"order": lambda: Order(["a"])}) == (
        ["a", "b"],
        None,
        [("items", ["a", "b"]), ("keys", None)],
        '{"items": ["a", "b"], "keys": null}',
        {"items": ["a", "b"], "keys": None},
        True,
    )


def test_values_cross_without_annotations_too():
    got = []
    tools = {
        "give": lambda: (ANN, Point(1, 2), Access.READ | Access.WRITE, {"a": 1}.keys(), iter("ab")),
        "take": got.append,
    }
    code = """import dataclasses, pickle
user, point, access, keys, letters = pickle.loads(pickle.dumps(give()))
@dataclasses.dataclass
class Mine: size: int
take([user, Mine(3)])
user.role.name, user.role == "admin", point.y, tuple(point), access == 3, keys, letters"""
    assert result(code, tools) == ("ADMIN", True, 2, (1, 2), True, ["a"], ["a", "b"])
    ((user, mine),) = got
    assert (user.name, user["id"], user.role, user.home, mine.size) == ("Ann", ID, "admin", Path("/home/ann"), 3)


def test_records_make_a_table():
    code = """import pandas as pd
u = get_user('a')
u.score = 5
df = pd.DataFrame([u, *u.friends])
list(df.name), int((df.role == 'admin').sum()), df.score[0]"""
    assert result(code, [get_user]) == (["Ann", "Bo"], 1, 5)


@pytest.mark.parametrize(
    "annotation, argument, wanted",
    [
        (User, "get_user('a')", ANN),
        (User, "User('Cy', uuid.UUID(int=7))", User("Cy", ID)),
        (User, f"dict(name='Cy', id='{ID}', role='admin', home='/h')", User("Cy", ID, Role.ADMIN, Path("/h"))),
        (Role, "Role.ADMIN", Role.ADMIN),
        (Role, "'GUEST'", Role.GUEST),
        (Access, "Access.READ | Access.WRITE", Access.READ | Access.WRITE),
        (Point, "(1, 2)", Point(1.0, 2.0)),
        (Filter, "{'since': '2024-02-29'}", {"since": date(2024, 2, 29)}),
        (datetime, "'2024-02-29T10:00:00Z'", datetime(2024, 2, 29, 10, tzinfo=timezone.utc)),
        (Decimal, "1.1", Decimal("1.1")),
        (float, "1", 1.0),
        (float | int, "1", 1),
        (Sequence[int], "range(3)", [0, 1, 2]),
        (set[str], "['a']", {"a"}),
        (tuple[int, str], "[1, 'a']", (1, "a")),
        (dict[str, list[Role]], "{'a': ['guest']}", {"a": [Role.GUEST]}),
        (Annotated[int, "A count."], "3", 3),
        (Literal["a", 1] | None, "None", None),
    ],
)
def test_an_argument_is_converted_to_its_annotation(annotation, argument, wanted):
    got = received(annotation, argument)
    assert (got, type(got)) == (wanted, type(wanted))


@pytest.mark.parametrize(
    "annotation, argument, words",
    [
        (int, "", "missing a required argument: 'value'; its signature is take(value: int)"),
        (int, "1, 2", "too many positional arguments"),
        (int, "1, valeu=2", "unexpected keyword argument 'valeu'"),
        (int, "'1'", "argument 'value' must be int, not str"),
        (int, "True", "must be int, not bool"),
        (int, "1.5", "must be int, not float"),
        (str, "object()", "must be str, not object"),
        (str, "None", "must be str, not None"),
        (list[str], "'abc'", "must be list[str], not str"),
        (list[int] | None, "[1, 'x']", "argument 'value[1]' must be int, not str"),
        (Role, "'root'", "must be one of 'admin', 'guest', not 'root'"),
        (Literal["a"], "'b'", "must be one of 'a', not 'b'"),
        (date, "'yesterday'", "must be date, which 'yesterday' is not"),
        (User, "{'name': 'A'}", "lacks the field 'id' of User"),
        (User, "get_user('a') | {'nmae': 1}", "has the unknown field 'nmae'; User has name, id"),
        (User, "get_user('a') | {'friends': [{'name': 1, 'id': ''}]}", "'value['friends'][0]['name']' must be str"),
    ],
)
def test_a_mistake_is_a_type_error_and_the_tool_does_not_run(annotation, argument, words):
    error = received(annotation, argument)
    assert error.startswith("TypeError: take() ") and words in error


def test_javascript_may_name_its_arguments_in_an_object():
    assert received(int, "{ value: 3 }", runtime="javascript") == 3
    assert received(Filter, "{ since: '2024-02-29' }", runtime="javascript") == {"since": date(2024, 2, 29)}
    assert received(int, "'3'", runtime="javascript") == "TypeError: take() argument 'value' must be int, not str"


async def search(
    text: Annotated[str, "What to look for."],
    /,
    role: Role = Role.GUEST,
    *,
    db: Connection | None = None,
    clock=date.today,
) -> Iterator[User]:
    '''Find users by C:\\new or """quotes""".

    The newest come first.
    '''
    return iter([ANN])


STUBS = '''from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from uuid import UUID


class Role(str, Enum):
    ADMIN = 'admin'
    GUEST = 'guest'


@dataclass
class User:
    """Someone who can sign in."""

    name: str
    id: UUID
    role: Role = Role.GUEST
    home: Path | None = None
    friends: 'list[User]' = ...


async def search(text: str, /, role: Role = Role.GUEST, *, db: 'Connection | None' = None, clock=...) -> list[User]:
    """Find users by C:\\\\new or \\"\\"\\"quotes\\"\\"\\".

    The newest come first.

    Args:
        text: What to look for.
    """
'''


def test_the_stubs_are_python_and_help_agrees_with_them():
    tools = Tools([search])
    assert tools.stubs() == STUBS
    exec(STUBS, defined := {"__name__": __name__})
    assert inspect.getdoc(defined["search"]).startswith(inspect.getdoc(search))
    code = """import inspect
help(search); help(User)
signature = inspect.signature(search)
list(signature.parameters), signature.return_annotation == list[User], str(inspect.signature(User))"""
    out = fuelbox.run(code, tools=tools, timeout_s=60)
    assert out.result[:2] == (["text", "role", "db", "clock"], True) and out.result[2].startswith(
        "(name: str, id: uuid.UUID"
    )
    assert "async search(" in out.stdout and "The newest come first." in out.stdout and "Someone who" in out.stdout
    assert result("[u.name for u in await search('a')]", tools) == ["Ann"]


def test_local_classes_and_classes_of_one_name():
    first = dataclass(type("Item", (), {"__annotations__": {"a": int}}))

    @dataclass
    class Item:
        b: int

    def swap(item: first) -> Item:
        return Item(item.a)

    assert result("x = swap(Item(a=1))\nx.b, type(x) is Item_", Tools([swap])) == (1, True)


def test_pydantic_models():
    pydantic = pytest.importorskip("pydantic")

    class Line(pydantic.BaseModel):
        sku: str = pydantic.Field(alias="SKU", description="The stock number.")
        count: int = pydantic.Field(1, gt=0)

    class Cart(pydantic.BaseModel):
        lines: list[Line]
        site: pydantic.HttpUrl
        key: pydantic.SecretStr = pydantic.SecretStr("hunter2")
        margin: float = pydantic.Field(0.4, exclude=True)

        @pydantic.computed_field
        def size(self) -> int:
            return len(self.lines)

    got = []

    def cart() -> Cart:
        return Cart(lines=[Line(SKU="a")], site="https://example.com/")

    def buy(line: Line, times: Annotated[int, pydantic.Field(le=3)] = 1):
        got.append(line)

    tools = Tools([cart, buy])
    assert "sku: str  # The stock number." in tools.stubs() and "hunter2" not in tools.stubs()
    code = """c = cart()
buy(c.lines[0]); buy(Line('b', 2)); buy({'SKU': 'c'})
c.site, c.size, 'margin' in c, 'hunter2' in str(c)"""
    assert result(code, tools) == ("https://example.com/", 1, False, False)
    assert got == [Line(SKU="a"), Line(SKU="b", count=2), Line(SKU="c")]
    for call, words in [
        ("buy(Line('a', 0))", "argument 'line['count']' is not valid: Input should be greater than 0"),
        ("buy({'sku': 'a', 'cuont': 2})", "unknown field 'cuont'"),
        ("buy(Line('a'), 4)", "less than or equal to 3"),
    ]:
        error = fuelbox.run(call, tools=tools).error
        assert error.type == "TypeError" and words in error.message
    own = "import pydantic\nclass Mine(pydantic.BaseModel):\n  sku: str\nbuy(Mine(sku='m'))"
    assert result(own, tools) is None and got[-1] == Line(SKU="m")


def test_tables():
    pandas = pytest.importorskip("pandas")

    def total(table: pandas.DataFrame, weights: list[int]) -> pandas.Series:
        return table.a * weights

    tools = Tools([total])
    assert tools.stubs().startswith("import pandas\n")
    assert result("import pandas as pd\nt = pd.DataFrame({'a': [1, 2]})\ntotal(t, t.a).tolist()", tools) == [1, 4]


def test_functions_and_results_are_as_they_were():
    out = fuelbox.run("import uuid\nuser(), uuid.UUID(int=7)", functions={"user": lambda: ANN})
    assert [type(each) for each in out.result] == [fuelbox.Repr, fuelbox.Repr]
