"""pandas, with the modules that its everyday methods import."""

import importlib
import io

import pandas as pd

for name in (
    *("dateutil.relativedelta", "dateutil.rrule", "pandas.core.methods.to_dict", "pandas.core.reshape.reshape"),
    *("pandas.io.formats.html", "pandas.io.formats.string", "pandas.tseries.holiday", "tabulate"),
):
    importlib.import_module(name)

frame = pd.read_csv(io.StringIO("a,b,day\n1,x,2024-01-31\n2,y,2024-02-01\n"), parse_dates=["day"])
repr(frame.groupby("b").a.mean())
repr(frame.describe())
repr(frame.pivot_table("a", "b", "day"))
repr(frame.merge(frame, on="b").query("a_x > 1"))
repr(frame.resample("ME", on="day").a.sum().rolling(2).mean())
frame.info(buf=io.StringIO())
frame.to_csv()
frame.to_markdown()
pd.read_json(io.StringIO(frame.to_json(date_format="iso")))

# The interpreter specialises code that has run often. Doing that now saves a program the work, and keeps it from
# dirtying the code's pages.
for _ in range(70):
    str(pd.DataFrame({"a": range(9), "b": [0.5] * 9})["a"].mean())
