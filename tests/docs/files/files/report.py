from pathlib import Path

print(Path("/data/sales.csv").read_text())
