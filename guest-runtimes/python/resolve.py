"""One step of resolving requirements. `guests/python/added/requirements.rs` runs it until it has a result.

A query is a package's name with its version specifiers. Its answer is the metadata of the newest pure-Python wheel that
fits, or None. Each step starts afresh from all the answers so far, and stops when it needs more.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from _fuelbox import hostcall, protocol

ARGUMENTS: dict[str, Any] = globals()["ARGUMENTS"]
ANSWERS: dict[str, str | None] = ARGUMENTS["answers"]
# The versions of the distributions that the guest has.
OWN: dict[str, str] = {canonicalize_name(name): version for name, version in ARGUMENTS["own"].items()}
# How often an older version of a package is tried, because the newest conflicts with another.
MAX_BACKTRACKS = 12
MAX_ROUNDS = 200


class Unanswered(Exception):
    """Its arguments are the queries that the host has to answer."""


class UnresolvableError(Exception):
    def __init__(self, message: str, culprit: Choice | None = None) -> None:
        """An older version of `culprit` might do."""
        super().__init__(message)
        self.culprit = culprit


@dataclass(frozen=True)
class Choice:
    name: str
    version: str
    # The query that it answers, unless it is the guest's own.
    query: str | None = None

    def requirements(self, extras: set[str]) -> list[str]:
        if self.query:
            return parse_email(ANSWERS[self.query] or "")[0].get("requires_dist", [])
        # The guest has the dependencies of its own, but not those of their extras.
        texts = (metadata.requires(self.name) or []) if extras else []
        return [text for text in texts if "extra" in text]


@dataclass
class Need:
    requirement: Requirement
    # The package that has it, unless the host does.
    needed_by: Choice | None

    def __str__(self) -> str:
        wanted = f"{self.requirement.name}{self.requirement.specifier}"
        return f"{wanted}, which {self.needed_by.name} {self.needed_by.version} needs" if self.needed_by else wanted


def parse(text: str, needed_by: Choice | None) -> Requirement:
    source = f", which {needed_by.name} needs," if needed_by else ""
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise UnresolvableError(f"{text!r}{source} is not a package's name, such as 'faker' or 'faker>=30'") from None


def gather(chosen: dict[str, Choice]) -> dict[str, list[Need]]:
    """Return what the host and the chosen packages that it leads to need of each package."""
    needs: dict[str, list[Need]] = defaultdict(list)
    extras: dict[str, set[str]] = {}
    pending: list[tuple[list[str], Choice | None]] = [(ARGUMENTS["requirements"], None)]
    for texts, owner in pending:
        for requirement in (parse(text, owner) for text in texts):
            asked = {"", *extras[owner.name]} if owner else {""}
            if requirement.marker and not any(requirement.marker.evaluate({"extra": extra}) for extra in asked):
                continue
            need, name = Need(requirement, owner), canonicalize_name(requirement.name)
            if requirement.url:
                raise UnresolvableError(f"{need}: a URL is not taken. Download its wheel, and add that as a package")
            needs[name].append(need)
            if name in chosen and (name not in extras or not requirement.extras <= extras[name]):
                extras[name] = extras.get(name, set()) | requirement.extras
                pending.append((chosen[name].requirements(extras[name]), chosen[name]))
    return needs


def choose(name: str, needs: list[Need], ceiling: SpecifierSet) -> Choice:
    versions = SpecifierSet(",".join(str(need.requirement.specifier) for need in needs)) & ceiling
    if name in OWN and versions.contains(OWN[name], prereleases=True):
        return Choice(name, OWN[name])
    query = f"{name}{versions}"
    if query not in ANSWERS:
        raise Unanswered(query)
    if answer := ANSWERS[query]:
        return Choice(name, parse_email(answer)[0]["version"], query)

    wanted = list(dict.fromkeys(map(str, needs)))
    message = f"there is no pure-Python wheel of {'; and also '.join(wanted)}. "
    if name in OWN:
        raise UnresolvableError(message + f"The sandbox has {name} {OWN[name]}")
    strict = [need for need in needs if need.requirement.specifier]
    if len({str(need.requirement.specifier) for need in strict}) > 1:
        if name not in ANSWERS:
            raise Unanswered(name)
        if ANSWERS[name]:
            raise UnresolvableError(message + "Ask for versions that go together", strict[-1].needed_by)
    hint = "" if any(need.needed_by for need in needs) else ", or its name or version is wrong"
    raise UnresolvableError(message + f"It has native code, which the sandbox cannot load, or only source{hint}")


def settle(ceilings: dict[str, SpecifierSet]) -> list[Choice]:
    """Choose a version of each package, until those choices need nothing else."""
    chosen: dict[str, Choice] = {}
    for _ in range(MAX_ROUNDS):
        now, unanswered = {}, list[str]()
        for name, needs in sorted(gather(chosen).items()):
            earlier = chosen.get(name)
            if earlier and all(
                need.requirement.specifier.contains(earlier.version, prereleases=True) for need in needs
            ):
                now[name] = earlier
                continue
            try:
                now[name] = choose(name, needs, ceilings[name])
            except Unanswered as queries:
                unanswered += queries.args
        if unanswered:
            raise Unanswered(*unanswered)
        if now == chosen:
            return list(chosen.values())
        chosen = now
    raise UnresolvableError("their versions never agree; ask for exact ones")


def resolve() -> list[Choice]:
    ceilings: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
    errors = []
    while len(errors) <= MAX_BACKTRACKS:
        try:
            return settle(ceilings)
        except UnresolvableError as error:
            errors.append(error)
            if not error.culprit:
                break
            ceilings[error.culprit.name] = SpecifierSet(f"<{error.culprit.version}")
    raise errors[0]


reply: dict[str, object]
try:
    reply = {"take": [choice.query for choice in resolve() if choice.query]}
except Unanswered as queries:
    reply = {"ask": queries.args}
except UnresolvableError as error:
    reply = {"error": str(error)}
hostcall.send(protocol.ATTACH, json.dumps(reply).encode())
