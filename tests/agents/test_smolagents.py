from smolagents import ChatMessage, CodeAgent, Model, tool

from fuelbox.integrations.smolagents import FuelboxExecutor


class Scripted(Model):
    def __init__(self, *steps):
        super().__init__()
        self.steps = list(steps)

    def generate(self, messages, **keywords):
        return ChatMessage(role="assistant", content=f"Thought: next.\n<code>\n{self.steps.pop(0)}\n</code>")


@tool
def price(item: str, count: int = 1) -> float:
    """Look a price up.

    Args:
        item: What to price.
        count: How many.
    """
    return {"tea": 2.5}[item] * count


def test_an_agent_uses_tools_and_variables_and_recovers():
    model = Scripted(
        "import pandas as pd\ndf = pd.DataFrame({'item': items})\nprint(df.shape)\nprice('tea')",
        "print('before')\nprice(5)",
        "price('coffee')",
        "del df\nwhile True: pass",
        """df.to_csv('out.csv')
try:
    final_answer({'total': sum(price(item, count=2) for item in df.item)})
except Exception:
    pass
print('not reached')""",
    )
    executor = FuelboxExecutor(fuel="2G")
    with CodeAgent(tools=[price], model=model, executor=executor, verbosity_level=-1) as agent:
        assert agent.run("Total?", additional_args={"items": ["tea", "tea"]}) == {"total": 10.0}
        assert list(executor.session.list_files()) == ["out.csv"]
    first, mistake, failure, limit, last = agent.memory.steps[1:]
    assert first.observations == "Execution logs:\n(2, 1)\nLast output from code snippet:\n2.5"
    assert "before" in str(mistake.error) and "argument 'item' must be str" in str(mistake.error)
    assert "KeyError: 'coffee'" in str(failure.error) and "undone" in str(limit.error)
    assert "not reached" not in last.observations


def test_a_managed_agent_has_a_sandbox_of_its_own():
    def agent(*steps, **keywords):
        return CodeAgent(tools=[], model=Scripted(*steps), executor=FuelboxExecutor(), verbosity_level=-1, **keywords)

    helper = agent("final_answer('x' in globals())", name="helper", description="Helps.")
    manager = agent("x = 1\nfinal_answer(answer=helper(task='Look.'))", managed_agents=[helper])
    assert manager.run("Ask.").endswith("False")
