"""An agent that writes a Word report on a workbook. A script stands in for the language model."""

import asyncio
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import fuelbox


@dataclass
class Company:
    name: str
    currency: str


async def get_company() -> Company:
    """The company that the report is for."""
    await asyncio.sleep(0.3)
    return Company("Acme", "EUR")


async def get_exchange_rates() -> dict[str, float]:
    """What one unit of each currency is worth in the company's own."""
    await asyncio.sleep(0.3)
    return {"EUR": 1.0, "USD": 0.5}


async def get_targets(year: int) -> dict[str, float]:
    """Each region's target for revenue."""
    await asyncio.sleep(0.3)
    return {"north": 250_000, "south": 150_000}


async def get_managers() -> dict[str, str]:
    """The team that manages each region."""
    await asyncio.sleep(0.3)
    return {"north": "Retail", "south": "Export"}


async def get_cancelled_orders(year: int) -> list[int]:
    """The numbers of the orders that do not count."""
    await asyncio.sleep(0.3)
    return [0, 1]


GATHER = """
import asyncio
company, rates, targets, managers, cancelled = await asyncio.gather(
    get_company(), get_exchange_rates(), get_targets(2026), get_managers(), get_cancelled_orders(2026))
company
"""
LOAD = """
import pandas as pd
orders = pd.read_excel("orders.xlsx").query("order not in @cancelled")
orders["revenue"] = orders.amount * orders.currency.map(rates)
orders.shape
"""
TOO_GREEDY = "orders = orders.merge(orders, on='region')"
ANALYSE = """
totals = orders.groupby("region").revenue.sum().to_frame().assign(target=targets, manager=managers)
totals[["revenue", "target"]].plot.bar(rot=0).figure.savefig("/tmp/chart.png")
totals
"""
WRITE = """
from docx import Document
report = Document()
report.add_heading(f"{company.name}: revenue by region")
for region, row in totals.iterrows():
    report.add_paragraph(f"{region}: {row.revenue:,.0f} {company.currency}, {row.revenue / row.target:.0%} of target")
report.add_picture("/tmp/chart.png")
report.save("report.docx")
"""


def scripted_model(prompt: str) -> Generator[str, str, None]:
    """Yield each cell, and get back the text that a model would read. A real one would be given the prompt."""
    yield GATHER
    yield LOAD
    if "undone" in (yield TOO_GREEDY):
        yield ANALYSE
        yield WRITE


def make_workbook() -> bytes:
    """Stand in for the file that a user uploads."""
    code = """import pandas as pd
rows = [(n, *(("south", "USD") if n % 2 else ("north", "EUR")), 50) for n in range(10_000)]
pd.DataFrame(rows, columns=["order", "region", "currency", "amount"]).to_excel("orders.xlsx", index=False)"""
    return fuelbox.run(code, policy="agent").files["orders.xlsx"]


def main() -> None:
    tools = fuelbox.Tools([get_company, get_exchange_rates, get_targets, get_managers, get_cancelled_orders])
    model = scripted_model(f"Write report.docx on orders.xlsx. Your code can call these tools:\n{tools.stubs()}")
    with fuelbox.Session(policy="agent", notebook=True, tools=tools, preload=["pandas", "matplotlib"]) as session:
        session.write_file("orders.xlsx", make_workbook())
        cell = next(model)
        while True:
            print(text := session.run(cell).for_model().rstrip(), end="\n\n")
            try:
                cell = model.send(text)
            except StopIteration:
                break
        Path("report.docx").write_bytes(session.read_file("report.docx"))


if __name__ == "__main__":
    main()
