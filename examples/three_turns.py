"""An analysis in three turns: load a CSV, hit the timeout, go on and get a plot."""

from pathlib import Path

import fuelbox

regions = "north", "east", "south", "west"
csv = "region,amount\n" + "".join(f"{regions[row % 4]},{row % 1000}\n" for row in range(200_000))

with fuelbox.Session(policy="agent", preload=["pandas", "matplotlib"]) as session:
    loaded = session.run("import pandas as pd\ndf = pd.read_csv('sales.csv')\nlen(df)", files={"sales.csv": csv})
    print(loaded.status, loaded.result)

    stuck = session.run("del df\nwhile True: pass", timeout_s=1)
    print(stuck.status)  # The turn is undone, so df is still there.

    plotted = session.run("totals = df.groupby('region').amount.sum()\ntotals.plot.bar()\ntotals.to_dict()")
    print(plotted.status, plotted.result)
    Path("revenue.png").write_bytes(plotted.displays[0].data)
