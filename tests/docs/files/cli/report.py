import csv
import sys
from pathlib import Path

with open("sales.csv") as sales:
    total = sum(int(row["amount"]) for row in csv.DictReader(sales) if row["year"] == sys.argv[2])
Path("total.txt").write_text(str(total))
