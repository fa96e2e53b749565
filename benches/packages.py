"""What an added package costs a fresh run, against a fresh pandas mean. It needs an index, for SQLAlchemy."""

from pathlib import Path

from measure import by_turns, conduct, in_batch, report

PANDAS = "import pandas as pd\nprint(pd.DataFrame({'a': [1, 2, 3]}).a.mean())"
QUERY = """
import sqlalchemy as sa
with sa.create_engine("sqlite://").begin() as database:
    table = sa.Table("orders", sa.MetaData(), sa.Column("amount", sa.Integer))
    table.create(database)
    database.execute(table.insert(), [{"amount": amount} for amount in (1, 2, 3)])
    print(database.scalar(sa.select(sa.func.avg(table.c.amount))))
"""


def benchmark(scratch: Path) -> bool:
    policy = scratch / "preloaded.toml"
    policy.write_text('requirements = ["sqlalchemy"]\npreload = ["sqlalchemy.dialects.sqlite"]')
    mean, warm, cold = by_turns(
        in_batch([PANDAS] * 300, "2.0", "-j1"),
        in_batch([QUERY] * 300, "2.0", "-j1", "--policy", str(policy)),
        in_batch([QUERY] * 5, "2.0", "-j1", "--with", "sqlalchemy"),
    )
    report("SQLAlchemy, imported by each run", f"{cold:.0f} ms, {mean:.2f} ms", cold / mean, "x")
    return report("SQLAlchemy, preloaded", f"{warm:.2f} ms, {mean:.2f} ms", warm / mean, "x", most=5)


if __name__ == "__main__":
    conduct(benchmark)
