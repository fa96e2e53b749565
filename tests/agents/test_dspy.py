import dspy
import pytest
from dspy.primitives.code_interpreter import CodeExecutionError, CodeInterpreter, CodeInterpreterError, FinalOutput
from dspy.utils import DummyLM

from fuelbox.integrations.dspy import FuelboxInterpreter


async def rate(currency: str) -> float:
    """The exchange rate."""
    return 2.0


def test_a_recursive_language_model():
    steps = [
        "amounts = [int(n) for n in text.split()]\nprint(len(amounts))",
        "SUBMIT(wrong=1)",
        "print(llm_query('Hi'))",
    ]
    steps.append("SUBMIT(total=sum(amounts) * rate('EUR'), note='done')")
    model = DummyLM([{"plan": "Next.", "code": f"```python\n{code}\n```"} for code in steps])
    sub_model = DummyLM([{"answer": "Hello"}])
    module = dspy.RLM(
        "text -> total: float, note", tools=[rate], sub_lm=sub_model, interpreter_factory=FuelboxInterpreter
    )
    with dspy.context(lm=model):
        prediction = module(text="1 2 3")
    assert (prediction.total, prediction.note) == (12.0, "done")
    counted, mistake, asked, _ = (step["output"] for step in prediction.trajectory)
    assert counted.strip() == "3" and "missing a required argument: 'total'" in mistake and "Hello" in asked
    prompt = str(model.history[0]["messages"])
    assert "Python 3.15 in a sandbox" in prompt and "import dspy" not in prompt


def test_the_protocol():
    with FuelboxInterpreter(tools={"rate": rate}, fuel="1G") as interpreter:
        assert isinstance(interpreter, CodeInterpreter)
        assert interpreter.execute("y = x * rate('a')", {"x": 2}) is None
        assert [interpreter.execute(code) for code in ("y", "print(y)", "print(1); y")] == [4.0, "4.0\n", "1\n4.0"]
        with pytest.raises(SyntaxError):
            interpreter.execute("y = = 1")
        for code, words in ("1 / 0", "ZeroDivisionError"), ("del y\nwhile True: pass", "undone"):
            with pytest.raises(CodeExecutionError, match=words):
                interpreter.execute(code)
        assert interpreter.execute("SUBMIT(y)") == FinalOutput({"output": 4.0})
    with pytest.raises(CodeInterpreterError, match="closed"):
        interpreter.execute("1")
