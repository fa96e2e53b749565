"""pandas, with the modules that its everyday methods import."""

import io

import pandas as pd

frame = pd.read_csv(io.StringIO("a,b\n1,x\n2,y\n"))
repr(frame.groupby("b").a.mean())
repr(frame.describe())
frame.to_csv()
