"""`chmod`. Files have no modes here: each can be read, written and run. So it takes only modes that say the same."""

import os
import re

from ..call import Call, Failure, command
from ..options import Options

_SYMBOLIC = re.compile(r"([ugoa]*)([-+=])([rwxXst]*)")


def _restricts_owner(mode: str) -> bool:
    if re.fullmatch("[0-7]{1,4}", mode):
        return int(mode, 8) & 0o600 != 0o600
    restricts = False
    for clause in mode.split(","):
        if not (match := _SYMBOLIC.fullmatch(clause)):
            raise Failure(f"invalid mode: '{mode}'")
        who, change, rights = match.groups()
        taken = {"-": set(rights), "=": {"r", "w"} - set(rights), "+": set()}[change]
        restricts |= bool(taken) and (not who or not {"u", "a"}.isdisjoint(who))
    return restricts


@command("chmod")
async def chmod(call: Call) -> None:
    # A mode such as `-w` looks like a flag.
    modes = [arg for arg in call.args if re.fullmatch("-[rwxX]+", arg)]
    call.args = [arg for arg in call.args if arg not in modes]
    operands = modes + Options(call, "R,recursive").operands
    if len(operands) < 2:
        raise Failure("missing operand")
    if _restricts_owner(operands[0]):
        call.refuse(f"the mode {operands[0]}", "files have no modes here, so none can be kept from its owner")
    for name in operands[1:]:
        try:
            os.stat(name)
        except OSError as error:
            call.warn(f"cannot access '{name}'", error)
