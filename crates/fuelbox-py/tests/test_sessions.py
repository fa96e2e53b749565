from concurrent.futures import ThreadPoolExecutor

import pytest

import fuelbox


def test_a_turn_that_hits_a_limit_is_undone():
    with fuelbox.Session(fuel="100M") as session:
        session.run("x = 1\nopen('f', 'w').write('kept')")
        assert session.run("x = 2\nopen('f', 'w').write('lost')\nwhile True: pass").status == "CPU_LIMIT"
        assert (session.run("x").result, session.read_file("f")) == (1, b"kept")
        assert session.run("x", fuel="200M").limits["fuel"] == 200_000_000
        with pytest.raises(fuelbox.InvalidRequestError, match="missing"):
            session.read_file("missing")
    with pytest.raises(fuelbox.InvalidSessionError, match="closed"):
        session.run("x")
    session.close()


def test_a_fork_is_independent_and_keeps_the_functions():
    with fuelbox.Session(functions={"ten": lambda: 10}) as session:
        session.run("x = [1]")
        branch = session.fork()
        assert branch.run("x.append(ten())\nx").result == [1, 10]
        assert session.run("x").result == [1]
    assert branch.run("x").result == [1, 10]
    assert branch.id != session.id


def test_a_saved_session_carries_its_state_and_no_grants(tmp_path):
    with fuelbox.Session(policy="agent", functions={"ten": lambda: 10}) as session:
        session.run("numbers = iter(range(5))\nnext(numbers)\nkept = ten")
        session.save(tmp_path / "chat.fbs")
    bare = fuelbox.Session.load(tmp_path / "chat.fbs")
    out = bare.run("next(numbers)")
    assert (out.result, out.policy, bare.run("kept()").error.type) == (1, "default", "HostError")
    assert fuelbox.Session.load(str(tmp_path / "chat.fbs"), functions={"ten": lambda: 11}).run("ten()").result == 11


def test_a_foreign_file_is_refused(tmp_path):
    (tmp_path / "notes.fbs").write_text("not a session")
    with pytest.raises(fuelbox.InvalidSessionError, match=r"notes\.fbs"):
        fuelbox.Session.load(tmp_path / "notes.fbs")


def test_a_seed_fixes_the_whole_stream():
    def draws():
        with fuelbox.Session(seed=1) as session:
            return [session.run("import random\nrandom.random()").result for _ in range(2)]

    first, second = draws()
    assert first != second and draws() == [first, second]


def test_threads_take_turns():
    with fuelbox.Session(timeout_s=60) as session, ThreadPoolExecutor(4) as pool:
        session.run("n = 0")
        theirs = pool.map(lambda _: session.run("n += 1\nn").result, range(80))
        mine = [session.run("n += 1\nn").result for _ in range(20)]
        assert sorted([*theirs, *mine]) == list(range(1, 101))


def test_a_turn_cannot_wait_for_itself():
    with fuelbox.Session() as session, pytest.raises(fuelbox.InvalidSessionError, match="whose turn it interrupts"):
        session.run("print(1)", on_stdout=lambda _: session.close())


def test_a_session_has_a_runtime_and_says_what_it_undid():
    with fuelbox.Session(runtime="javascript") as session:
        assert not session.run("var x = [1, 2].length").undone
        assert session.run("x = 0; for (;;);", fuel="20M").undone
        assert session.fork().run("x").result == 2


def test_a_file_is_checked_against_the_limits_that_it_is_loaded_with(tmp_path):
    with fuelbox.Session(memory_mb=200, timeout_s=60) as session:
        assert session.run("block = bytes(120 << 20)").success
        session.save(tmp_path / "large")
    assert fuelbox.Session.load(tmp_path / "large", memory_mb=200).run("len(block) >> 20").result == 120
    with pytest.raises(fuelbox.InvalidSessionError, match="the limit is 110 MB"):
        fuelbox.Session.load(tmp_path / "large", memory_mb=110)
    # A limit below the policy's holds for the turns, as it does in a session that was never saved.
    lowered = fuelbox.Session.load(tmp_path / "large", policy="agent", memory_mb=10)
    assert lowered.run("more = bytes(5 << 20)").status == "MEMORY_LIMIT"


def test_a_refused_first_turn_chooses_nothing():
    session = fuelbox.Session()
    with pytest.raises(fuelbox.InvalidRequestError):
        session.run("1", runtime="javascript", files={"a": "x", "a/b": "y"})
    outcome = session.run("1", preload=["numpy"], start_time="2020-01-01T00:00:00Z")
    assert (outcome.runtime, outcome.image, outcome.start_time) == ("python", "numpy", "2020-01-01T00:00:00Z")


@pytest.mark.parametrize("use", ["run('y = 1')", "read_file('f')", "fork()", "close()", "run_async('y = 1')"])
def test_a_function_that_uses_its_own_session_gets_an_error_at_once(use, caplog):
    session = fuelbox.Session(functions={"use": lambda: eval(f"s.{use}", {"s": session})}, timeout_s=60)
    assert session.run("use()").error.type == "HostError"
    assert "cannot use the session whose turn waits for it" in caplog.text
    assert session.run("'y' in globals()").result is False


def test_a_function_may_use_another_session_unless_that_one_waits_too(caplog):
    inner = fuelbox.Session(functions={"back": lambda: outer.run("1")}, timeout_s=60)
    outer = fuelbox.Session(functions={"ask": lambda code: str(inner.run(code).status)}, timeout_s=60)
    assert outer.run("ask('1'), ask('back()')").result == ("SUCCESS", "FAILURE")
    assert "cannot use the session" in caplog.text


def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with open(tmp_path / "big", "wb") as big:
        big.truncate(1 << 40)
    session = fuelbox.Session(mounts=[f"{tmp_path}::/data"], disk_mb=2)
    session.run("import os; os.symlink('/data/big', 'link')", files={"small": "12345"})
    with pytest.raises(fuelbox.InvalidRequestError, match="the most is 2 MB"):
        session.read_file("link")
    with pytest.raises(fuelbox.InvalidRequestError, match="has 5 bytes"):
        session.read_file("small", max_bytes=4)
    for run, limit in (session.run, 2), (fuelbox.run, 64):
        with pytest.raises(fuelbox.InvalidRequestError, match=f"'a' does not fit the disk limit of {limit} MB"):
            run("", files={"a": tmp_path / "big"})


def test_files_go_in_and_out_before_and_between_turns(tmp_path):
    with fuelbox.Session(disk_mb=1) as session:
        session.write_file("data/a.txt", "é")
        session.write_file("gone", b"")
        session.remove_file("gone")
        session.fork().save(tmp_path / "saved")
        assert session.list_files() == {"data/a.txt": 2} and session.read_file("data/a.txt") == "é".encode()

        out = session.run("import pandas, os\nopen('b', 'w').write(open('data/a.txt').read() * 2)")
        assert (out.image, list(out.files)) == ("pandas", ["b"])
        session.write_file("module.py", b"x = 1")
        with pytest.raises(fuelbox.InvalidRequestError, match="disk limit"):
            session.write_file("b", bytes(2 << 20))
        session.remove_file("data/a.txt")
        assert session.run("open('c', 'w')\nwhile True: pass", fuel=50_000_000).undone
        assert session.list_files() == {"b": 4, "module.py": 5}
        assert session.run("import module\nmodule.x, os.listdir('data')").result == (1, [])
        for name in "../x", "/etc/passwd", "data":
            with pytest.raises(fuelbox.InvalidRequestError):
                session.write_file(name, "")
    assert fuelbox.Session.load(tmp_path / "saved").list_files() == {"data/a.txt": 2}


def test_a_mounted_workspace_gets_its_files_at_once(tmp_path):
    (tmp_path / "there").write_text("1")
    with fuelbox.Session(mounts=[fuelbox.Mount(tmp_path, "/workspace", writable=True)]) as session:
        session.write_file("new", "22")
        assert (tmp_path / "new").read_text() == "22" and session.list_files() == {"new": 2, "there": 1}
        (tmp_path / "new").write_text("333")
        assert session.run("open('new').read()").result == "333"


def test_a_notebook_tells_a_model_what_happened():
    with fuelbox.Session(notebook=True, policy="agent") as session:
        code = """import warnings
warnings.simplefilter('always')
for _ in range(50): warnings.warn('old')
open('a.csv', 'w').close()
6 * 7"""
        assert session.run(code).for_model() == (
            "42\nSTDERR:\n<turn 1>:3: UserWarning: old [repeated 50 times]\n"
            "  for _ in range(50): warnings.warn('old')\nFiles written in /workspace: a.csv (0 bytes)."
        )
        assert session.run("!rm a.csv").for_model() == "Files deleted: a.csv."
        text = session.run("_ + 1\nwhile True: pass", timeout_s=0.3).for_model()
        assert "larger timeout (at most 120)" in text and "This call was undone" in text
        assert session.run("echo $((1 + 1))", runtime="shell").for_model() == "2\n"
    for code in "print(1)", "x = 1", "1 / 0":
        assert fuelbox.run(code, policy="agent").for_model() == fuelbox.execute_code(code)


@pytest.mark.parametrize("rules", ["runtimes = ['python']", "[shell]\nallow = ['echo']\naction = 'refuse'"])
def test_a_policy_holds_for_the_shell_commands_of_a_cell(rules):
    out = fuelbox.run("x = 1\n!ls", notebook=True, policy=fuelbox.Policy.from_toml(rules))
    assert (out.status, out.error.line) == ("POLICY_VIOLATION", 2)
